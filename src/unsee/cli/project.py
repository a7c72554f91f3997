"""`unsee project`: features from which linear models cannot read the hidden columns."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

from unsee.cli.audit_options import PRINT_ONLY, AuditOutputs, Within
from unsee.cli.options import (
    METHOD,
    NO_COLUMNS,
    SNIFFED,
    ColumnOptions,
    File,
    Jobs,
    Model,
    Out,
    ReadingOptions,
    Scheduler,
    Seed,
)


def project(
    file: File,
    /,
    *,
    out: Out,
    columns: ColumnOptions = NO_COLUMNS,
    within: Within = None,
    model: Model = None,
    method: Annotated[
        Literal["balanced", "kirchberger", "max_overlap"], Parameter(group=METHOD)
    ] = "balanced",
    orthogonal: Annotated[bool, Parameter(group=METHOD, show_default=False)] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    outputs: AuditOutputs = PRINT_ONLY,
    reading: ReadingOptions = SNIFFED,
) -> int:
    """Write numeric features from which linear models cannot read the hidden columns.

    Parameters
    ----------
    within
        Also hide inside each subgroup of this column.
    method
        How the directions to remove are chosen. balanced leaves a linear model nothing but what the
        kept columns reveal. The others are the paper's, and promise no hiding: kirchberger makes
        the groups' convex hulls touch, and max_overlap maximises their SVM overlap.
    orthogonal
        Project at right angles, as the paper does. It hides as much and moves the rows further.
    """
    from unsee import FairProjection
    from unsee.cli.running import run_method

    projection = FairProjection(method=method, oblique=not orthogonal)
    shared: dict[str, Any] = {
        "out": out,
        "model": model,
        "seed": seed,
        "jobs": jobs,
        "scheduler": scheduler,
    }
    return run_method(projection, file, columns, reading, outputs, within=within, **shared)
