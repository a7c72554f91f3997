"""Labelled rows, and sources that can go through them any number of times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from unsee.arrays import Bools, Floats, Ints
from unsee.errors import InputError
from unsee.labels import Classes, Label, Quantity, as_classes, combine
from unsee.streaming.blocks import blocks, check_finite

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


class Part(Protocol):
    """Consecutive rows, with the labels to hide, to keep, and to hide within."""

    @property
    def X(self) -> Floats: ...
    @property
    def hidden(self) -> Sequence[Label]: ...
    @property
    def kept(self) -> Sequence[Label]: ...
    @property
    def within(self) -> Sequence[Label]: ...


class Stream:
    """Parts that can be iterated over again, as from a file. `first` is the first row.

    Each label has the same name and classes in every part.
    """

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = parts
        self._n_rows: int | None = None
        head = next(iter(parts))
        self.first = head.X[:1]
        # Ranges of a quantity, and the combinations that occur, depend on all rows.
        columns = zip(*(part.within for part in self._pass()), strict=True) if head.within else ()
        self._within = subgroups([joined_label(pieces) for pieces in columns])
        self.labels = Labels(tuple(head.hidden), tuple(head.kept), self._within).take(np.arange(0))

    def reduce(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return reduce(merge, map(summarise, self))

    def __iter__(self) -> Iterator[Batch]:
        start = 0
        for part in self._pass():
            rows = slice(start, start + len(part.X))
            within = self._within and label_part(self._within, rows)
            yield from InMemory(part.X, Labels(tuple(part.hidden), tuple(part.kept), within), start)
            start = rows.stop

    def _pass(self) -> Iterator[Part]:
        n_rows = 0
        for part in self._parts:
            n_rows += len(part.X)
            if self._n_rows is not None and n_rows > self._n_rows:
                break
            yield part
        if self._n_rows not in (None, n_rows):
            raise InputError(
                f"The input held {self._n_rows} rows at first, and another number when read "
                "again. Run this when nothing writes to it."
            )
        self._n_rows = n_rows


def subgroups(labels: Sequence[Label]) -> Classes | None:
    """A class for each combination of the labels that occurs. Quantities are cut into ranges."""
    for label in labels:
        if not label.known.any():
            raise InputError(f"{label.name!r} is missing in every row. Name a column with values.")
    return combine([as_classes(label) for label in labels]) if labels else None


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
