"""A result on its way into a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from unsee.arrays import Floats


@dataclass(frozen=True)
class Block:
    """Some rows of a result. Files of vectors leave out `copies`, and arrays also `ids`."""

    ids: pl.Series
    names: Sequence[str]
    values: Floats
    copies: Sequence[pl.Series] = ()

    def to_frame(self) -> pl.DataFrame:
        """All columns, in order. A name that is taken gets a number."""
        columns = [self.ids, *map(pl.Series, self.names, self.values.T), *self.copies]
        named: dict[str, pl.Series] = {}
        for column in columns:
            unique, count = column.name, 1
            while unique in named:
                count += 1
                unique = f"{column.name}_{count}"
            named[unique] = column
        return pl.DataFrame(named)


Blocks: TypeAlias = Iterable[Block]
