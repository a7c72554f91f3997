"""A file as the methods take it: chunk by chunk, or whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from unsee.arrays import Floats, Ints
from unsee.labels import Label, concatenate
from unsee.tables import (
    ROW,
    Block,
    CellChunk,
    Column,
    Encoding,
    LabelColumn,
    Recipe,
    Table,
    check_output,
    write_blocks,
)
from unsee.tables.limits import check_held, chunk_rows

_SMALL_BYTES = 2**27


@dataclass(frozen=True)
class Dataset:
    """Some or all of the rows of `scan`. `ids` and `copied` are what an output repeats of them."""

    X: Floats
    hidden: list[Label]
    kept: list[Label]
    shown: list[Label]
    within: list[Label]
    ids: pl.Series
    copied: list[pl.Series]
    scan: "Scan"

    @property
    def encoding(self) -> Encoding:
        return self.scan.recipe.encoding

    def take(self, rows: Ints) -> "Dataset":
        """Some of the rows. Their labels still name all classes."""
        roles = (self.hidden, self.kept, self.shown, self.within)
        hidden, kept, shown, within = ([label.select(rows) for label in role] for role in roles)
        ids, *copied = (column.gather(rows) for column in (self.ids, *self.copied))
        return Dataset(self.X[rows], hidden, kept, shown, within, ids, copied, self.scan)

    def write(self, path: Path, names: Sequence[str], result: Floats) -> None:
        """Write the IDs, the columns of `result`, and the kept and shown columns."""
        self.scan.write(path, names, [(self, result)])


@dataclass(frozen=True, kw_only=True)
class Scan:
    """A surveyed file. Each iteration is one pass, in chunks whose labels are coded alike.

    `notes` and `summary` were told of how it was read. Only the notes may quote its cells.
    """

    table: Table
    inputs: tuple[Path, ...]
    recipe: Recipe
    features: list[Column]
    id: str | None
    copied: list[Column]
    hidden: list[LabelColumn] = field(default_factory=list)
    kept: list[LabelColumn] = field(default_factory=list)
    shown: list[LabelColumn] = field(default_factory=list)
    within: list[LabelColumn] = field(default_factory=list)
    notes: Sequence[str] = ()
    summary: Sequence[str] = ()
    held: tuple[Dataset, ...] = ()

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def n_bytes(self) -> int:
        """The size of the features of all rows."""
        encoding = self.recipe.encoding
        return self.n_rows * len(encoding.feature_names) * encoding.dtype.itemsize

    def __iter__(self) -> Iterator[Dataset]:
        if self.held:
            return iter(self.held)
        n_rows = chunk_rows(len(self.recipe.encoding.feature_names))
        return (self._read(part) for chunk in self.table.chunks() for part in chunk.slices(n_rows))

    def held_if_small(self) -> "Scan":
        """A scan whose passes do not read the file again, if its chunks take little memory."""
        return replace(self, held=tuple(self)) if self.n_bytes <= _SMALL_BYTES else self

    def whole(self) -> Dataset:
        """All rows at once, if they are within the limit."""
        check_held(self.n_bytes, self.table.source)
        return self._joined(self, self.n_rows)

    def sample(self, size: int, rng: np.random.Generator) -> Dataset:
        """`size` rows in their order, or all. Those that have the first hidden label come first."""
        if size >= self.n_rows:
            return self.whole()
        n_known = self.n_rows - self.hidden[0].column.n_missing
        counts = {True: n_known, False: self.n_rows - n_known}
        wanted = {True: min(size, n_known), False: max(0, size - n_known)}
        ranks = {side: rng.choice(counts[side], wanted[side], replace=False) for side in counts}

        def parts() -> Iterator[Dataset]:
            seen = dict.fromkeys(counts, 0)
            for rows in self:
                chosen = np.zeros(len(rows.X), bool)
                for side, first in seen.items():
                    places = np.flatnonzero(rows.hidden[0].known == side)
                    chosen[places] = np.isin(first + np.arange(len(places)), ranks[side])
                    seen[side] += len(places)
                yield rows.take(np.flatnonzero(chosen))

        return self._joined(parts(), size)

    def _joined(self, chunks: Iterable[Dataset], n_rows: int) -> Dataset:
        encoding = self.recipe.encoding
        X = np.empty((n_rows, len(encoding.feature_names)), encoding.dtype)
        parts, stop = [], 0
        for part in chunks:
            start, stop = stop, stop + len(part.X)
            X[start:stop] = part.X
            parts.append(replace(part, X=X[start:stop]))
        return Dataset(
            X=X,
            hidden=_joined_labels(part.hidden for part in parts),
            kept=_joined_labels(part.kept for part in parts),
            shown=_joined_labels(part.shown for part in parts),
            within=_joined_labels(part.within for part in parts),
            ids=pl.concat(part.ids for part in parts),
            copied=[pl.concat(runs) for runs in zip(*(p.copied for p in parts), strict=True)],
            scan=self,
        )

    def write(
        self, path: Path, names: Sequence[str], results: Iterable[tuple[Dataset, Floats]]
    ) -> None:
        """Write each chunk of one pass with its result, whole or not at all."""
        check_output(path, *self.inputs)
        blocks = (Block(rows.ids, names, result, rows.copied) for rows, result in results)
        write_blocks(path, blocks, self.n_rows, self.table.shape)

    def _read(self, chunk: CellChunk) -> Dataset:
        if self.id is None:
            ids = pl.Series(ROW, np.arange(chunk.n_rows) + chunk.start + 1)
        else:
            ids = chunk.cells[self.id].alias(self.id)
        hidden, kept, shown, within = (
            [label.read(chunk) for label in role]
            for role in (self.hidden, self.kept, self.shown, self.within)
        )
        X = self.recipe.encoding.transform(self.features, chunk)
        copied = [column.to_series(chunk) for column in self.copied]
        return Dataset(X, hidden, kept, shown, within, ids, copied, self)


def _joined_labels(chunks: Iterable[list[Label]]) -> list[Label]:
    """Each label over all chunks, without the classes that none of their rows has."""
    labels = (concatenate(parts) for parts in zip(*chunks, strict=True))
    return [label.take(np.arange(len(label.known))) for label in labels]
