"""Read a column of text as numbers or as categories."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from unsee.arrays import Floats, Ints
from unsee.errors import InputError, UnseeWarning
from unsee.labels import MISSING, Classes, Label, Quantity, read_labels
from unsee.tables.numerals import are_numbers, evident_decimal, read_both_ways
from unsee.tables.spelling import NO_NUMBER, name_words, tidy, value_key
from unsee.tables.table import Table

Kind: TypeAlias = Literal["numbers", "categories"]

_STRAY_SHARE = 0.02
_MANY_NUMBERS = 20
_LETTER_CODE = r"^[A-Za-z]{1,3}-?[0-9][0-9.]*$|^[0-9]+[A-Za-z]$"
_ZERO_PADDED = r"^0[0-9]+$"
_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode"}
_LISTED_STRAYS = 3


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, NaN where one is missing."""

    name: str
    values: Floats

    def to_series(self) -> pl.Series:
        """The values for writing, whole numbers without a decimal point."""
        series = pl.Series(self.values, nan_to_null=True)
        is_whole = ((series == series.round()) & (series.abs() < 2**53)).all()
        return series.cast(pl.Int64) if is_whole else series


@dataclass(frozen=True)
class Categories:
    """A column of text. `codes` index `levels`, or are `MISSING`.

    `merged` holds the spellings that were taken for another one.
    """

    name: str
    codes: Ints
    levels: tuple[str, ...]
    merged: tuple[str, ...] = ()

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes != MISSING], minlength=len(self.levels))

    def to_series(self) -> pl.Series:
        """The values for writing, each in its usual spelling."""
        return pl.Series([*self.levels, None], dtype=pl.String).gather(self.codes)


Column: TypeAlias = Numbers | Categories


def read_column(table: Table, name: str, kind: Kind | None = None) -> Column:
    """The column as `kind`, or else as what most of its cells are.

    A stray word among numbers counts as missing, with a warning that names its line.
    """
    raw = table.cells[name]
    plain = raw.replace("", None).cast(pl.Float64, strict=False)
    is_plain = plain.count() == (raw != "").sum() and plain.is_finite().all()
    if kind is None and _are_codes(name, raw):
        kind = "categories"
    if kind != "categories" and is_plain and table.decimal == ".":
        return Numbers(name, plain.to_numpy())
    cells = tidy(raw)
    if kind == "categories" or (kind is None and not _are_mostly_numbers(cells)):
        return _read_categories(name, cells)
    return _read_numbers(table, name, cells)


def as_label(column: Column, *, is_quantity: bool = False) -> Label:
    """The column as a label. Numbers that repeat like codes are classes, unless `is_quantity`."""
    if isinstance(column, Categories):
        return Classes(column.name, column.codes, column.levels)
    if is_quantity:
        return Quantity(column.name, column.values)
    return read_labels({column.name: column.values}, len(column.values), column.name)[0]


def _are_codes(name: str, cells: pl.Series) -> bool:
    """Whether any digits in the column name things, and do not measure them."""
    words = name_words(name)
    is_called_code = bool(words) and words[-1] in _CODE_WORDS
    could_be = is_called_code or cells.str.contains(_ZERO_PADDED).any()
    return could_be and not cells.str.contains(r"[.,][0-9]*[1-9]").any()


def _are_mostly_numbers(cells: pl.Series) -> bool:
    tally = cells.drop_nulls().rename("cell").value_counts()
    tally = tally.filter(~pl.col("cell").str.to_lowercase().is_in(NO_NUMBER))
    is_number = are_numbers(read_both_ways(tally["cell"]))
    numbers, words = tally.filter(is_number), tally.filter(~is_number)
    n_numbers, n_words = int(numbers["count"].sum()), int(words["count"].sum())
    if n_numbers <= n_words or words["cell"].str.contains(_LETTER_CODE).sum() > 1:
        return False
    # A common word beside a few numbers is one more answer, as in 0, 1, 2, "3 or more".
    return n_words <= max(1, _STRAY_SHARE * n_numbers) or len(numbers) > _MANY_NUMBERS


def _read_numbers(table: Table, name: str, cells: pl.Series) -> Numbers:
    distinct = cells.drop_nulls().unique(maintain_order=True)
    readings = read_both_ways(distinct)
    decimal = evident_decimal(readings) or table.decimal
    unsettled = distinct.filter(readings["point"] != readings["comma"])
    if decimal is None and len(unsettled):
        raise InputError(
            f"Column {name!r} holds {_locate(table, cells, unsettled[0])}, whose mark could be a "
            "decimal mark or a thousands mark. Settle it with --decimal . or --decimal ,"
        )
    order = ("comma", "point") if decimal == "," else ("point", "comma")
    numbers = readings.select(pl.coalesce(order)).to_series()
    strays = distinct.filter(numbers.is_null() & ~distinct.str.to_lowercase().is_in(NO_NUMBER))
    if len(strays):
        _warn_of_strays(table, name, cells, strays)
    values = cells.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64)
    return Numbers(name, values.cast(pl.Float64).to_numpy())


def _warn_of_strays(table: Table, name: str, cells: pl.Series, strays: pl.Series) -> None:
    listed = [_locate(table, cells, stray) for stray in strays.head(_LISTED_STRAYS)]
    rest = int(cells.is_in(strays.to_list()).sum()) - len(listed)
    warnings.warn(
        f"Column {name!r} holds numbers, but also {', '.join(listed)}"
        f"{f' and {rest:,} more such cells' if rest else ''}. That counts as missing: "
        "correct the file, or name the column with --categories.",
        UnseeWarning,
        stacklevel=2,
    )


def _locate(table: Table, cells: pl.Series, value: str) -> str:
    row = (cells == value).arg_true()[0]
    return f"{value!r} in row {row + 1} (line {table.lines[row]})"


def _read_categories(name: str, cells: pl.Series) -> Categories:
    tally = cells.drop_nulls().rename("cell").value_counts()
    spellings = defaultdict(list)
    for cell in tally.sort("count", "cell", descending=[True, False])["cell"]:
        spellings[value_key(cell)].append(cell)
    groups = [spellings[key] for key in sorted(spellings)]
    if len(groups) == 1 and len(groups[0][0]) <= 2:  # Case is the content, as in AA, Aa and aa.
        groups = [[cell] for cell in sorted(groups[0])]
    code_of = {cell: code for code, group in enumerate(groups) for cell in group}
    codes = np.full(len(cells), MISSING)
    if code_of:
        codes[:] = cells.replace_strict(code_of, default=MISSING, return_dtype=pl.Int64).to_numpy()
    merged = tuple(cell for group in groups for cell in group[1:])
    return Categories(name, codes, tuple(group[0] for group in groups), merged)
