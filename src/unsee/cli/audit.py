"""`unsee audit`: how well the hidden columns can be read from a file as it stands."""

from unsee.cli.audit_options import PRINT_ONLY, AuditOutputs, MaxLeakage, Within
from unsee.cli.options import NO_COLUMNS, SNIFFED, ColumnOptions, File, Jobs, ReadingOptions, Seed
from unsee.cli.terminal import showing_progress


def audit(
    file: File,
    /,
    *,
    columns: ColumnOptions = NO_COLUMNS,
    within: Within = None,
    max_leakage: MaxLeakage = 0.55,
    seed: Seed = 0,
    jobs: Jobs = None,
    outputs: AuditOutputs = PRINT_ONLY,
    reading: ReadingOptions = SNIFFED,
) -> int:
    """Measure how well the hidden columns can be read from the rest of a table or a map.

    Parameters
    ----------
    within
        Also probe inside each subgroup of this column.
    """
    from threadpoolctl import threadpool_limits

    from unsee.auditing.run import audit_result
    from unsee.cli.audit_output import check_outputs, write_audit
    from unsee.cli.running import audit_data, load

    check_outputs(outputs, file, columns.labels)
    with showing_progress(), threadpool_limits(jobs):
        scan = load(file, columns, reading, within)
        result = audit_result(audit_data(scan, scan.whole, seed, max_leakage), None)
    return write_audit(result, outputs, scan=scan)
