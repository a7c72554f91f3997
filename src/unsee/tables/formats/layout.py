"""Find the header and the first row of data, among title rows and rows of units."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from unsee.tables.numerals import are_numbers, read_both_ways
from unsee.tables.spelling import MISSING_WORDS, tidy, value_key

_MAX_ROWS_ABOVE = 50
_JUDGED_COLUMNS = 100


@dataclass(frozen=True)
class Layout:
    """The index of the header row, if there is one, and that of the first row of data."""

    header: int | None
    start: int


@dataclass(frozen=True)
class _RowEvidence:
    """How the cells of one row compare with the columns they stand in."""

    fits: bool  # It has as many cells as most rows.
    is_full: bool  # Over half of the columns in use are filled.
    n_distinct: int
    usual: int  # Numbers among numbers, and values that recur.
    words: int  # Words among numbers.
    novel: int  # Values seen once only, in a column whose values recur.

    @property
    def is_data(self) -> bool:
        return self.fits and self.usual > 0 and self.usual >= self.words + self.novel / 2


def find_layout(rows: Sequence[list[str]], names: Sequence[str] | None) -> Layout:
    """The layout of a file's first rows. With `names` given, a doubtful header counts as data."""
    evidence = list(_row_evidence(rows))
    first = next((i for i, row in enumerate(evidence) if row.is_data and row.is_full), None)
    if names is None and first is not None and _counts_columns(rows[first], evidence[first]):
        return Layout(first, first + 1)
    above = range(len(evidence) if first is None else first)
    candidates = [i for i in above if evidence[i].is_full and not evidence[i].is_data]
    if names is not None:
        candidates = [i for i in candidates if _is_surely_header(rows[i], evidence[i], names)]
    if not candidates:
        starts = (i for i, row in enumerate(evidence) if row.is_data or (row.is_full and row.fits))
        return Layout(None, next(starts, 0))
    if first is None:  # Nothing tells the rows apart, so the first one is the header.
        return Layout(candidates[0], candidates[0] + 1)
    header = max(candidates, key=lambda i: (evidence[i].n_distinct, i))
    return Layout(header, header + 1 + _are_units(rows[header + 1], evidence[header + 1]))


def _are_units(cells: list[str], row: _RowEvidence) -> bool:
    """Whether the row under the names holds their units, or dashes for the lack of them."""
    return (row.words > 0 and row.usual == 0) or not "".join(cells).strip("-–— ")


def _is_surely_header(cells: list[str], row: _RowEvidence, names: Sequence[str]) -> bool:
    repeats_names = [value_key(cell.strip()) for cell in cells] == list(map(value_key, names))
    return repeats_names or (row.words > 0 and row.usual == 0)


def _counts_columns(cells: list[str], row: _RowEvidence) -> bool:
    """Whether a row names its columns 0, 1, 2 or 2019, 2020, 2021, beside any words."""
    numbers = [int(cell) for cell in map(str.strip, cells) if cell.isdecimal() and len(cell) < 6]
    counts_up = len(numbers) > 1 and all(b == a + 1 for a, b in pairwise(numbers))
    is_telling = row.words + row.novel > 0 or (len(numbers) > 3 and numbers[0] == 0)
    return counts_up and is_telling and row.usual <= len(numbers)


def _row_evidence(rows: Sequence[list[str]]) -> Iterator[_RowEvidence]:
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    judged = min(width, _JUDGED_COLUMNS)
    padded = [(row + [""] * judged)[:judged] for row in rows]
    columns = [tidy(pl.Series(cells, dtype=pl.String)) for cells in zip(*padded, strict=True)]
    n_used = sum(column.count() > 0 for column in columns)
    verdicts = map(Counter, zip(*map(_judge_cells, columns), strict=True))
    for row, counts in zip(rows[:_MAX_ROWS_ABOVE], verdicts, strict=False):
        filled = [cell.strip() for cell in row[:judged] if cell.strip()]
        yield _RowEvidence(
            fits=len(row) == width,
            is_full=len(filled) > n_used / 2,
            n_distinct=len(set(filled)),
            usual=counts["usual"],
            words=counts["word"],
            novel=counts["novel"],
        )


def _judge_cells(column: pl.Series) -> list[str | None]:
    keys = [cell and value_key(cell) for cell in column]
    is_number = are_numbers(read_both_ways(column)).to_list()
    # Titles are at the top, so the lower half shows what the column holds.
    lower = [is_number[i] for i in range(len(keys) // 2, len(keys)) if keys[i]]
    if sum(lower) > len(lower) / 2:
        return [
            None if not key or key in MISSING_WORDS else "usual" if number else "word"
            for key, number in zip(keys, is_number, strict=True)
        ]
    counts = Counter(filter(None, keys))
    lone = "novel" if len(counts) <= counts.total() / 2 + 1 else None
    return [None if not key else "usual" if counts[key] > 1 else lone for key in keys]
