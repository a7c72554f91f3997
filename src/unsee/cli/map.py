"""`unsee map`: a map of the rows on which the hidden columns cannot be made out."""

from typing import Annotated, Any

from cyclopts import Parameter, validators

from unsee.cli.audit_options import PRINT_ONLY, AuditOutputs, MaxLeakage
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


def map_file(
    file: File,
    /,
    *,
    out: Out,
    columns: ColumnOptions = NO_COLUMNS,
    model: Model = None,
    max_leakage: MaxLeakage = 0.55,
    perplexity: Annotated[float, Parameter(group=METHOD, validator=validators.Number(gt=1))] = 20,
    dimensions: Annotated[int, Parameter(group=METHOD, validator=validators.Number(gte=1))] = 2,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    outputs: AuditOutputs = PRINT_ONLY,
    reading: ReadingOptions = SNIFFED,
) -> int:
    """Map the rows so that similar ones are close and the hidden groups are mixed.

    Parameters
    ----------
    perplexity
        About how many neighbours each row has.
    dimensions
        How many coordinates each row gets.
    """
    from unsee import FairMap
    from unsee.cli.running import run_method

    method = FairMap(dimensions, perplexity, max_leakage, seed, jobs or -1)
    shared: dict[str, Any] = {
        "out": out,
        "model": model,
        "seed": seed,
        "jobs": jobs,
        "scheduler": scheduler,
    }
    return run_method(method, file, columns, reading, outputs, max_leakage=max_leakage, **shared)
