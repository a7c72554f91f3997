"""`unsee repair`: a table or vectors in which every group has about the same distribution."""

from typing import Annotated, Literal

from cyclopts import Parameter

from unsee.cli import options
from unsee.cli.options import METHOD


def repair(
    file: options.File,
    /,
    *,
    fit: options.FitOptions,
    columns: options.ColumnOptions = options.NO_COLUMNS,
    within: options.Within = None,
    target: options.Target = None,
    blind: Annotated[bool, Parameter(group=METHOD, show_default=False)] = False,
    max_leakage: options.OptionalLeakage = None,
    kind: Annotated[Literal["auto", "table", "vectors"], Parameter(group=METHOD)] = "auto",
    outputs: options.AuditOutputs = options.PRINT_ONLY,
    reading: options.ReadingOptions = options.SNIFFED,
) -> int:
    """Write the table with its own columns and real values, changed so that the groups are alike.

    A --target guides the repair, so that a model of it loses as little as possible.

    Parameters
    ----------
    within
        Hide inside each subgroup of this column, which itself stays as it is.
    blind
        Never use a row's own group to repair it. More cells change.
    kind
        A table's cells change to other values of their column. Vectors move by optimal transport.
        auto takes continuous numbers without gaps for vectors, if they are an array or wide.
    """
    from unsee import FairRepair
    from unsee.cli.running import run_method

    method = FairRepair(bool(columns.keep), blind, max_leakage, fit.seed, fit.jobs or -1, kind=kind)
    limit = max_leakage or 0.55
    return run_method(
        method,
        file,
        fit,
        columns,
        reading,
        outputs,
        within=within,
        target=target,
        max_leakage=limit,
    )
