"""A file as the methods take it: batch by batch, or whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from unsee.arrays import Floats
from unsee.labels import Classes, Label, Quantity
from unsee.tables import (
    Batch,
    Block,
    Column,
    Encoding,
    LabelColumn,
    Recipe,
    Table,
    check_output,
    write_blocks,
)
from unsee.tables.limits import batch_rows, check_held


@dataclass(frozen=True)
class Dataset:
    """Some or all of a stream's rows. `ids` and `copied` are what an output repeats of them."""

    X: Floats
    hidden: list[Label]
    kept: list[Label]
    shown: list[Label]
    within: list[Label]
    ids: tuple[str, pl.Series]
    copied: list[pl.Series]
    stream: "Stream"

    @property
    def encoder(self) -> Encoding:
        return self.stream.recipe.encoding

    def write(self, path: Path, names: Sequence[str], result: Floats) -> None:
        """Write the IDs, the columns of `result`, and the kept and shown columns."""
        self.stream.write(path, names, [(self, result)])


@dataclass(frozen=True, kw_only=True)
class Stream:
    """A surveyed file. Each iteration is one pass, in batches whose labels are coded alike."""

    table: Table
    inputs: tuple[Path, ...]
    recipe: Recipe
    n_rows: int
    features: list[Column]
    id: str | None
    copied: list[Column]
    hidden: list[LabelColumn] = field(default_factory=list)
    kept: list[LabelColumn] = field(default_factory=list)
    shown: list[LabelColumn] = field(default_factory=list)
    within: list[LabelColumn] = field(default_factory=list)

    @property
    def n_bytes(self) -> int:
        """The size of the features of all rows."""
        encoding = self.recipe.encoding
        return self.n_rows * len(encoding.feature_names) * encoding.dtype.itemsize

    def __iter__(self) -> Iterator[Dataset]:
        n_rows = batch_rows(len(self.recipe.encoding.feature_names))
        for batch in self.table.batches():
            yield from map(self._read, batch.slices(n_rows))

    def whole(self) -> Dataset:
        """All rows at once, if they are within the limit."""
        check_held(self.n_bytes, self.table.source)
        encoding = self.recipe.encoding
        X = np.empty((self.n_rows, len(encoding.feature_names)), encoding.dtype)
        parts, stop = [], 0
        for part in self:
            start, stop = stop, stop + len(part.X)
            X[start:stop] = part.X
            parts.append(replace(part, X=X[start:stop]))
        return Dataset(
            X=X,
            hidden=_joined(part.hidden for part in parts),
            kept=_joined(part.kept for part in parts),
            shown=_joined(part.shown for part in parts),
            within=_joined(part.within for part in parts),
            ids=(parts[0].ids[0], pl.concat(part.ids[1] for part in parts)),
            copied=[pl.concat(runs) for runs in zip(*(p.copied for p in parts), strict=True)],
            stream=self,
        )

    def write(
        self, path: Path, names: Sequence[str], results: Iterable[tuple[Dataset, Floats]]
    ) -> None:
        """Write each batch of one pass with its result, whole or not at all."""
        check_output(path, *self.inputs)
        blocks = (Block(rows.ids[1], names, result, rows.copied) for rows, result in results)
        write_blocks(path, blocks, self.n_rows, self.table.shape)

    def _read(self, batch: Batch) -> Dataset:
        if self.id is None:
            ids = pl.Series("row", np.arange(batch.n_rows) + batch.start + 1)
        else:
            ids = batch.cells[self.id].alias(self.id)
        hidden, kept, shown, within = (
            [label.read(batch) for label in role]
            for role in (self.hidden, self.kept, self.shown, self.within)
        )
        X = self.recipe.encoding.transform(self.features, batch)
        copied = [column.to_series(batch) for column in self.copied]
        return Dataset(X, hidden, kept, shown, within, (ids.name, ids), copied, self)


def _joined(batches: Iterable[list[Label]]) -> list[Label]:
    labels: list[Label] = []
    for runs in zip(*batches, strict=True):
        whole = np.concatenate([r.codes if isinstance(r, Classes) else r.values for r in runs])
        first = runs[0]
        if isinstance(first, Classes):
            labels.append(Classes(first.name, whole, first.names))
        else:
            labels.append(Quantity(first.name, whole.astype(float)))
    return labels
