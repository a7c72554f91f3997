"""`unsee separable`: whether a hyperplane parts the hidden groups, and if a projection can help."""

from typing import Annotated

from cyclopts import Parameter, validators

from unsee.cli.options import METHOD, SNIFFED, File, Format, Roles
from unsee.cli.terminal import showing_progress
from unsee.progress import report


def separable(
    file: File,
    /,
    *,
    roles: Roles,
    full: Annotated[bool, Parameter(group=METHOD, show_default=False)] = False,
    time_limit: Annotated[
        float, Parameter(group=METHOD, metavar="SECONDS", validator=validators.Number(gte=0))
    ] = 60,
    form: Format = SNIFFED,
) -> None:
    """Prove whether a hyperplane parts the hidden groups, and say whether they can be hidden.

    Parameters
    ----------
    full
        Print each proof whole and with all its digits, so that it can be checked.
    time_limit
        How long to search for other hyperplanes for the kept columns, if the first do not serve.
    """
    with showing_progress():
        report("Reading", 0, 1)
        from unsee.cli.loading import scan_file
        from unsee.cli.separable_summary import print_hiding, print_separability

        data = scan_file(file, roles, form).whole()
    print_separability(data, full=full)
    print_hiding(data, time_limit)
