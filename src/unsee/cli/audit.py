"""`unsee audit`: how well the hidden columns can be read from a file as it stands."""

from unsee.cli import options
from unsee.cli.terminal import showing_progress


def audit(
    file: options.File,
    /,
    *,
    columns: options.ColumnOptions = options.NO_COLUMNS,
    within: options.Within = None,
    max_leakage: options.MaxLeakage = 0.55,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    outputs: options.AuditOutputs = options.PRINT_ONLY,
    reading: options.ReadingOptions = options.SNIFFED,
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
