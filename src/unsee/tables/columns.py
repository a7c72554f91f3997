"""Mergeable statistics of each column, gathered in one pass and used to parse any chunk."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from unsee.arrays import Floats, Ints
from unsee.errors import InputError, UnseeWarning
from unsee.labels import MISSING
from unsee.messages import option
from unsee.tables import limits
from unsee.tables.kinds import Kind, infer_kinds, plain_numbers
from unsee.tables.numerals import read_both_ways
from unsee.tables.spelling import MISSING_WORDS, as_text, tidy, value_key
from unsee.tables.table import CellChunk, Table

_LISTED_STRAYS = 3
_TRACKED_NUMBERS = 1000


@dataclass
class Numbers:
    """A column of numbers. `mean` and `std` leave out the missing ones.

    `distinct` holds the different values, or is None if there are many. `is_single` means float32.
    """

    name: str
    decimal: str
    is_single: bool
    n_known: int = 0
    n_missing: int = 0
    mean: float = 0.0
    std: float = 0.0
    low: float = math.inf
    high: float = -math.inf
    is_whole: bool = True
    distinct: Floats | None = field(default_factory=lambda: np.empty(0))
    n_strays: int = 0
    strays: list[str] = field(default_factory=list)

    def values(self, chunk: CellChunk) -> Floats:
        """A chunk's values, read-only: NaN where missing or invalid. float32 stays float32."""
        return self._parse(chunk.cells[self.name])[0]

    def to_series(self, chunk: CellChunk) -> pl.Series:
        """The values for writing, whole numbers without a decimal point."""
        cells = chunk.cells[self.name]
        if cells.dtype.is_integer():
            return cells.alias(self.name)
        series = pl.Series(self.name, self.values(chunk), nan_to_null=True)
        is_exact = self.is_whole and max(-self.low, self.high) < 2**53 and cells.dtype == pl.String
        return series.cast(pl.Int64) if is_exact else series

    def add(self, chunk: CellChunk) -> None:
        cells = chunk.cells[self.name]
        values, strays = self._parse(cells)
        self.n_strays += len(strays)
        for row in strays[: _LISTED_STRAYS - len(self.strays)].tolist():
            self.strays.append(f"{str(cells[row])!r} in {chunk.place(self.name, row)}")
        known = values[~np.isnan(values)].astype(np.float64, copy=False)
        self.n_missing += len(values) - len(known)
        if len(known):
            self._add_known(known)

    def _add_known(self, known: Floats) -> None:
        low, high = float(known.min()), float(known.max())
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.is_whole = self.is_whole and bool((known == np.round(known)).all())
        if self.distinct is not None:
            distinct = np.union1d(self.distinct, known)
            self.distinct = distinct if len(distinct) <= _TRACKED_NUMBERS else None
        # Dividing by the largest value first keeps the squares from overflowing.
        unit = max(-self.low, self.high) or 1.0
        scaled = known / unit
        self.n_known += len(known)
        new = len(known) / self.n_known
        shift = float(scaled.mean()) - self.mean / unit
        within = (1 - new) * (self.std / unit) ** 2 + new * float(scaled.var())
        self.std = math.sqrt(within + new * (1 - new) * shift**2) * unit
        self.mean = (self.mean / unit + new * shift) * unit

    def _parse(self, cells: pl.Series) -> tuple[Floats, Ints]:
        """The values, and the rows of the cells that are neither numbers nor missing."""
        if cells.dtype.is_numeric():
            values = (cells if cells.dtype.is_float() else cells.cast(pl.Float64)).to_numpy()
            is_infinite = np.isinf(values)
            strays = np.flatnonzero(is_infinite)
            return np.where(is_infinite, np.nan, values) if len(strays) else values, strays
        if self.decimal == "." and (plain := plain_numbers(cells)) is not None:
            return plain.to_numpy(), np.empty(0, int)
        distinct = cells.drop_nulls().unique()
        tidied = tidy(distinct)
        order = ("comma", "point") if self.decimal == "," else ("point", "comma")
        numbers = read_both_ways(tidied).select(pl.coalesce(order)).to_series()
        words = distinct.filter(numbers.is_null() & ~tidied.str.to_lowercase().is_in(MISSING_WORDS))
        parsed = cells.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64)
        is_stray = cells.is_in(words.implode())
        return parsed.cast(pl.Float64).to_numpy(), is_stray.arg_true().to_numpy()


@dataclass
class Categories:
    """A column of text, as the count of each value. Counting stops past `MAX_VALUES` values."""

    name: str
    tally: Counter[str | None] = field(default_factory=Counter)

    @property
    def is_overfull(self) -> bool:
        return len(self.tally) > limits.MAX_VALUES

    def add(self, chunk: CellChunk) -> None:
        if not self.is_overfull:
            counts = as_text(chunk.cells[self.name]).rename("cell").value_counts()
            self.tally.update(dict(counts.head(limits.MAX_VALUES + 1).iter_rows()))

    @cached_property
    def levels(self) -> tuple[str, ...]:
        """Each category in its commonest spelling."""
        return tuple(group[0] for group in self._spellings)

    @cached_property
    def counts(self) -> Ints:
        counts = np.zeros(len(self.levels) + 1, int)
        np.add.at(counts, list(self._code_of.values()), [self.tally[c] for c in self._code_of])
        return counts[:MISSING]

    @property
    def n_missing(self) -> int:
        return self.tally.total() - int(self.counts.sum())

    @property
    def has_variants(self) -> bool:
        """Whether several spellings were merged into one category."""
        return any(len(group) > 1 for group in self._spellings)

    def codes(self, chunk: CellChunk) -> Ints:
        """Indices of `levels`, or `MISSING`."""
        if not self.levels:
            return np.full(chunk.n_rows, MISSING)
        cells = as_text(chunk.cells[self.name])
        codes = cells.replace_strict(self._code_of, default=MISSING, return_dtype=pl.Int64)
        return codes.to_numpy()

    def to_series(self, chunk: CellChunk) -> pl.Series:
        """The values for writing, each in its usual spelling."""
        return pl.Series(self.name, [*self.levels, None], pl.String).gather(self.codes(chunk))

    @cached_property
    def _tidied(self) -> dict[str, str]:
        """The cells that are not missing, each mapped to its normalised form."""
        if self.is_overfull:
            raise InputError(
                f"Column {self.name!r} has more than the limit of {limits.MAX_VALUES:,} different "
                "values. Merge them, or leave the column out."
            )
        cells = [cell for cell in self.tally if cell is not None]
        pairs = zip(cells, tidy(pl.Series(cells, dtype=pl.String)), strict=True)
        return {cell: tidied for cell, tidied in pairs if tidied is not None}

    @cached_property
    def _spellings(self) -> list[list[str]]:
        counts = Counter[str]()
        for cell, tidied in self._tidied.items():
            counts[tidied] += self.tally[cell]
        spellings = defaultdict(list)
        for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
            spellings[value_key(cell)].append(cell)
        groups = [spellings[key] for key in sorted(spellings)]
        if len(groups) == 1 and len(groups[0][0]) <= 2:  # Case is the content, as in AA, Aa and aa.
            return [[cell] for cell in sorted(groups[0])]
        return groups

    @cached_property
    def _code_of(self) -> dict[str, int]:
        codes = {cell: code for code, group in enumerate(self._spellings) for cell in group}
        return {cell: codes[tidied] for cell, tidied in self._tidied.items()}


Column: TypeAlias = Numbers | Categories


def survey(table: Table, names: Sequence[str], kinds: Mapping[str, Kind]) -> dict[str, Column]:
    """The statistics of the named columns, each of the kind in `kinds` or else an inferred one.

    A stray word among numbers counts as missing, with a warning that names its row.
    """
    marks = infer_kinds(table, names, kinds)
    columns: dict[str, Column] = {
        name: Numbers(name, mark, table.types[name] == pl.Float32)
        if (mark := marks[name])
        else Categories(name)
        for name in names
    }
    for chunk in table.chunks():
        for column in columns.values():
            column.add(chunk)
    for column in columns.values():
        if isinstance(column, Numbers) and column.n_strays:
            rest = column.n_strays - len(column.strays)
            message = (
                f"Column {column.name!r} holds numbers, but also {', '.join(column.strays)}"
                f"{f' and {rest:,} more such cells' if rest else ''}. That counts as missing: "
                f"correct such cells, or name the column with {option('categories')}."
            )
            warnings.warn(message, UnseeWarning, stacklevel=1)
    return columns
