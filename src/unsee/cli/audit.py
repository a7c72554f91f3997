"""`unsee audit`: how well the hidden columns can be read from a file as it stands."""

from unsee.cli.audit_options import PRINT_ONLY, MaxLeakage, Outlets, Within
from unsee.cli.options import SNIFFED, File, Format, Jobs, Roles, Seed
from unsee.cli.terminal import showing_progress
from unsee.progress import report


def audit(
    file: File,
    /,
    *,
    roles: Roles,
    within: Within = None,
    max_leakage: MaxLeakage = 0.55,
    seed: Seed = 0,
    jobs: Jobs = None,
    outlets: Outlets = PRINT_ONLY,
    form: Format = SNIFFED,
) -> int:
    """Measure how well the hidden columns can be read from the rest of a table or a map.

    Parameters
    ----------
    within
        Also probe inside each subgroup of this column.
    """
    with showing_progress():
        report("Reading", 0, 1)
        from unsee.cli.delivery import audit_dataset, check_outputs, deliver
        from unsee.cli.loading import scan_file

        check_outputs(outlets, file, roles.labels)
        data = scan_file(file, roles, form, within or ()).whole()
        result = audit_dataset(data, seed, jobs, max_leakage=max_leakage)
    return deliver(result, outlets, scan=data.scan)
