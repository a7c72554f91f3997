"""A result on its way into a file."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

import polars as pl

from unsee.arrays import Floats
from unsee.errors import UnseeWarning


@dataclass(frozen=True)
class Block:
    """Some rows of a result. Files of vectors leave out `copies`, and arrays also `ids`."""

    ids: pl.Series
    names: Sequence[str]
    values: Floats
    copies: Sequence[pl.Series] = ()

    def to_frame(self) -> pl.DataFrame:
        """All columns, in order. The result keeps its names, since programs look for them."""
        result = list(map(pl.Series, self.names, self.values.T))
        *named, ids = _named_apart([*result, *self.copies, self.ids])
        return pl.DataFrame([ids, *named])


Blocks: TypeAlias = Iterable[Block]


def _named_apart(columns: Sequence[pl.Series]) -> Iterator[pl.Series]:
    """A name that an earlier column has gets the first number that makes it new."""
    taken, seen = {column.name for column in columns}, set()
    for column in columns:
        name = column.name
        if name in seen:
            name = next(new for n in count(2) if (new := f"{column.name}_{n}") not in taken)
            taken.add(name)
            warnings.warn(
                f"The output already has a column {column.name!r}, so the other of that name is "
                f"written as {name!r}.",
                UnseeWarning,
                stacklevel=2,
            )
        seen.add(name)
        yield column.alias(name)
