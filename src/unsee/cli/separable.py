"""`unsee separable`: whether a hyperplane parts the hidden groups, and if a projection can help."""

from typing import Annotated

from cyclopts import Parameter, validators

from unsee.cli.options import METHOD, NO_COLUMNS, SNIFFED, ColumnOptions, File, ReadingOptions
from unsee.cli.terminal import showing_progress


def separable(
    file: File,
    /,
    *,
    columns: ColumnOptions = NO_COLUMNS,
    full: Annotated[bool, Parameter(group=METHOD, show_default=False)] = False,
    time_limit: Annotated[
        float, Parameter(group=METHOD, metavar="SECONDS", validator=validators.Number(gte=0))
    ] = 60,
    reading: ReadingOptions = SNIFFED,
) -> None:
    """Prove whether a hyperplane parts the hidden groups, and say whether they can be hidden.

    Parameters
    ----------
    full
        Print each proof whole and with all its digits, so that it can be checked.
    time_limit
        How long to search for other hyperplanes for the kept columns, if the first do not serve.
    """
    from unsee.cli.running import load
    from unsee.cli.separable_summary import print_hiding, print_separability

    with showing_progress():
        scan = load(file, columns, reading)
        rows = scan.whole
    print_separability(scan, full=full)
    print_hiding(rows, time_limit)
