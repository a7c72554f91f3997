"""Labelled rows, and sources that can go through them any number of times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from unsee.arrays import Bools, Floats, Ints
from unsee.errors import InputError
from unsee.labels import Classes, Label, Quantity, as_classes, combine
from unsee.streaming.blocks import as_rows, blocks, check_finite

Summary = TypeVar("Summary")
_Label = TypeVar("_Label", bound=Label)


@dataclass(frozen=True)
class Labels:
    """The labels of some rows. A class keeps its code in every part, present there or not."""

    hidden: tuple[Label, ...] = ()
    kept: tuple[Label, ...] = ()
    within: Classes | None = None

    def take(self, rows: slice | Ints | Bools) -> "Labels":
        return Labels(
            tuple(label_part(label, rows) for label in self.hidden),
            tuple(label_part(label, rows) for label in self.kept),
            self.within and label_part(self.within, rows),
        )

    @classmethod
    def join(cls, parts: Sequence["Labels"]) -> "Labels":
        subgroups = [part.within for part in parts if part.within]
        return cls(
            tuple(map(joined_label, zip(*(part.hidden for part in parts), strict=True))),
            tuple(map(joined_label, zip(*(part.kept for part in parts), strict=True))),
            joined_label(subgroups) if subgroups else None,
        )


@dataclass(frozen=True)
class Batch:
    """Dense rows, their numbers in the whole table, and their labels."""

    X: Floats
    numbers: Ints
    labels: Labels

    def checked(self) -> "Batch":
        """A batch as its source gave it, unless it holds NaN or infinity. One pass must ask."""
        check_finite(self.X, int(self.numbers[0]))
        return self

    def take(self, rows: Ints | Bools) -> "Batch":
        return Batch(self.X[rows], self.numbers[rows], self.labels.take(rows))

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        """One batch, in float64 and row by row in memory, whatever its parts were."""
        numbers = np.concatenate([part.numbers for part in parts])
        X = np.empty((len(numbers), parts[0].X.shape[1]))
        np.concatenate([part.X for part in parts], out=X)
        return cls(X, numbers, Labels.join([part.labels for part in parts]))


class Source(Protocol):
    """A table that can be read again and again. `labels` gives their names and classes."""

    @property
    def labels(self) -> Labels: ...

    def reduce(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        """One pass: summarise each batch, and merge the summaries of neighbours, in order."""


@dataclass(frozen=True)
class InMemory:
    """An array, data frame or sparse matrix, as `as_rows` returns it, with its labels."""

    X: Any
    labels: Labels
    first_row: int = 0

    def __iter__(self) -> Iterator[Batch]:
        for rows, block in blocks(self.X, self.first_row):
            numbers = np.arange(self.first_row + rows.start, self.first_row + rows.stop)
            yield Batch(block, numbers, self.labels.take(rows))

    def reduce(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return reduce(merge, map(summarise, self))


class Stream:
    """Tuples `(X, hidden, kept, within)` that can be iterated over again, as from a file.

    The last three are lists of `Label`s or None. Each label has the same name and classes in
    every tuple. `first` is the first row, as it was given.
    """

    def __init__(self, batches: Iterable[Sequence[Any]]) -> None:
        if isinstance(batches, Iterator):
            raise InputError(
                "The batches are read several times, but an iterator runs only once. "
                "Give a list, or an object whose __iter__ starts afresh."
            )
        self._batches = batches
        self._n_rows: int | None = None
        head = next(self._filled(), None)
        if head is None:
            raise InputError("The batches hold no rows. Give at least one with rows.")
        X, roles = head
        self.first = getattr(X, "iloc", X)[:1]
        self._layout = _layout(X, roles)
        # Ranges of a quantity, and the combinations that occur, depend on all rows.
        columns = zip(*(roles[2] for _, roles in self._checked()), strict=True) if roles[2] else ()
        self._within = subgroups([joined_label(parts) for parts in columns])
        self.labels = Labels(roles[0], roles[1], self._within).take(np.arange(0))

    def reduce(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return reduce(merge, map(summarise, self))

    def __iter__(self) -> Iterator[Batch]:
        start = 0
        for X, (hidden, kept, _) in self._checked():
            rows = slice(start, start + X.shape[0])
            within = self._within and label_part(self._within, rows)
            yield from InMemory(X, Labels(hidden, kept, within), start)
            start = rows.stop

    def _filled(self) -> Iterator[tuple[Any, list[tuple[Label, ...]]]]:
        for batch in self._batches:
            if not isinstance(batch, tuple | list) or len(batch) != 4:
                raise InputError("Each batch must be a tuple (X, hidden, kept, within).")
            X, *roles = batch
            if np.shape(X)[:1] != (0,):
                X = as_rows(X)
                yield X, [_read_already(labels, X.shape[0]) for labels in roles]

    def _checked(self) -> Iterator[tuple[Any, list[tuple[Label, ...]]]]:
        n_rows = 0
        for X, roles in self._filled():
            if _layout(X, roles) != self._layout:
                raise InputError(
                    f"The batch that starts at row {n_rows} differs from the first in its columns, "
                    "labels or classes. Give every batch the same ones, in the same order."
                )
            n_rows += X.shape[0]
            if self._n_rows is not None and n_rows > self._n_rows:
                break
            yield X, roles
        if self._n_rows not in (None, n_rows):
            raise InputError(
                f"The batches held {self._n_rows} rows at first, and another number when read "
                "again. Give the same rows each time."
            )
        self._n_rows = n_rows


def subgroups(labels: Sequence[Label]) -> Classes | None:
    """A class for each combination of the labels that occurs. Quantities are cut into ranges."""
    for label in labels:
        if not label.known.any():
            raise InputError(f"{label.name!r} is missing in every row. Name a column with values.")
    return combine([as_classes(label) for label in labels]) if labels else None


def _read_already(labels: Any, n_rows: int) -> tuple[Label, ...]:
    labels = () if labels is None else labels
    if not isinstance(labels, tuple | list) or not all(
        isinstance(label, Label) and len(label.known) == n_rows for label in labels
    ):
        raise InputError(
            "The labels of a batch must be lists of unsee.labels.Classes or Quantity, "
            "with a value for each of its rows."
        )
    return tuple(labels)


def _layout(X: Any, roles: list[tuple[Label, ...]]) -> tuple[Any, ...]:
    kinds = [[(label.name, getattr(label, "names", None)) for label in role] for role in roles]
    return X.shape[1], list(getattr(X, "columns", ())), kinds


def _field(label: Label) -> str:
    return "values" if isinstance(label, Quantity) else "codes"


def label_part(label: _Label, rows: slice | Ints | Bools) -> _Label:
    """The label of some rows, with every class and its code as before."""
    return replace(label, **{_field(label): getattr(label, _field(label))[rows]})


def joined_label(parts: Sequence[_Label]) -> _Label:
    """The reverse of `label_part`, for parts in order."""
    field = _field(parts[0])
    cells: Any = np.concatenate([getattr(part, field) for part in parts])
    return replace(parts[0], **{field: cells})
