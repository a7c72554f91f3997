"""Labelled rows, and sources that can go through them any number of times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from unsee.arrays import Bools, Floats, Ints
from unsee.errors import InputError
from unsee.labels import Label, concatenate, cross
from unsee.roles import Labels, Roles, concatenate_labels
from unsee.streaming.blocks import blocks, check_finite

Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Chunk:
    """Dense rows, their numbers in the whole table, and their labels."""

    X: Floats
    numbers: Ints
    labels: Labels

    def checked(self) -> "Chunk":
        """A chunk as its source gave it, unless it holds NaN or infinity. One pass must ask."""
        check_finite(self.X, int(self.numbers[0]))
        return self

    def take(self, rows: Ints | Bools) -> "Chunk":
        return Chunk(self.X[rows], self.numbers[rows], self.labels.select(rows))

    @classmethod
    def join(cls, parts: Sequence["Chunk"]) -> "Chunk":
        """One chunk, in float64 and row by row in memory, whatever its parts were."""
        numbers = np.concatenate([part.numbers for part in parts])
        X = np.empty((len(numbers), parts[0].X.shape[1]))
        np.concatenate([part.X for part in parts], out=X)
        return cls(X, numbers, concatenate_labels([part.labels for part in parts]))


class Source(Protocol):
    """A table that can be read again and again. `labels` gives their names and classes."""

    @property
    def labels(self) -> Labels: ...

    def reduce(
        self, summarise: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        """One pass: summarise each chunk, and merge the summaries of neighbours, in order."""


@dataclass(frozen=True)
class InMemory:
    """An array, data frame or sparse matrix, as `as_rows` returns it, with its labels."""

    X: Any
    labels: Labels
    first_row: int = 0

    def __iter__(self) -> Iterator[Chunk]:
        for rows, block in blocks(self.X, self.first_row):
            numbers = np.arange(self.first_row + rows.start, self.first_row + rows.stop)
            yield Chunk(block, numbers, self.labels.select(rows))

    def reduce(
        self, summarise: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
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
        self._within = [cross(list(map(concatenate, columns)))] if head.within else []
        self.labels = Roles(head.hidden, head.kept, within=self._within).select(slice(0))

    def reduce(
        self, summarise: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        return reduce(merge, map(summarise, self))

    def __iter__(self) -> Iterator[Chunk]:
        start = 0
        for part in self._pass():
            rows = slice(start, start + len(part.X))
            within = [label.select(rows) for label in self._within]
            yield from InMemory(part.X, Roles(part.hidden, part.kept, within=within), start)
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
