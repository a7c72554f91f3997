"""The options of every command that ends with an audit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Group, Parameter, validators

from unsee.cli.options import COLUMNS, METHOD

_AUC = validators.Number(gte=0.5, lte=1)

MaxLeakage: TypeAlias = Annotated[
    float,
    Parameter(
        help="How readable a hidden column may stay, as an AUC: 0.5 is chance, 1 is certain.",
        group=METHOD,
        metavar="AUC",
        validator=_AUC,
    ),
]
Within: TypeAlias = Annotated[list[str] | None, Parameter(group=COLUMNS, metavar="COL")]


@Parameter(name="*", group=Group("The audit", sort_key=2.5))
@dataclass(frozen=True, kw_only=True)
class AuditOutputs:
    """Where the audit goes, besides standard output."""

    report: Path | None = None
    """Write the audit as one offline HTML file. It contains the hidden values."""
    no_rows: Annotated[bool, Parameter(show_default=False)] = False
    """Leave the maps, and so all row-level data, out of the report."""
    json: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None
    """Write the audit as JSON, or with - print that in place of the text."""
    fail_above: Annotated[float | None, Parameter(metavar="AUC", validator=_AUC)] = None
    """Exit with status 1 if a hidden column is read at an AUC above this, or cannot be measured."""


PRINT_ONLY = AuditOutputs()
