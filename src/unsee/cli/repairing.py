"""Where a repair's path through a command differs: its rows stay a table of their own types."""

from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from unsee.arrays import Floats
from unsee.auditing.reading import read_data
from unsee.estimators.fair_repair import FairRepair
from unsee.loading.scan import Scan
from unsee.messages import counted
from unsee.probing.features import Features
from unsee.streaming.chunks import ChunkFunction
from unsee.tables.codes import Codes, to_columns
from unsee.tables.encoding import MAX_CATEGORIES
from unsee.tables.writer import check_holds_text


def check_format(scan: Scan, out: Path) -> None:
    """Refuse an output that could hold only the codes of the categories."""
    if any(isinstance(part, Codes) for part in scan.recipe.encoding.parts):
        check_holds_text(out)


def write_repaired(method: FairRepair, scan: Scan, function: ChunkFunction, out: Path) -> str:
    """Returns a line on what was written."""
    check_format(scan, out)
    names = scan.recipe.encoding.columns
    if method.kind_ == "table":
        scan.write(out, names, function, partial(_typed, scan))
    else:
        scan.write(out, names, function)
    return f"Wrote {counted(scan.n_rows, 'row')} of {counted(len(names), 'column')} to {out}."


def audited_width(scan: Scan) -> int:
    """How many features the probes make of the columns."""
    parts = scan.recipe.encoding.parts
    return sum(min(len(p.levels), MAX_CATEGORIES) if isinstance(p, Codes) else 1 for p in parts)


def as_table(scan: Scan, X: Floats) -> tuple[Any, Features]:
    """Coded rows as a data frame, and as the probes see that."""
    frame = pl.DataFrame(_typed(scan, X)).cast({pl.String: pl.Categorical})
    read = read_data(frame, scan.table.source, [], by_type=True)
    return frame, read if isinstance(read, Features) else Features.of(read, frame.columns)


def _typed(scan: Scan, X: Floats) -> list[pl.Series]:
    types = [scan.table.types[column.name] for column in scan.features]
    return to_columns(scan.recipe.encoding, scan.features, types, X)
