"""Read delimited text into a `Table`, or say which line is at fault."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from unsee.errors import InputError
from unsee.tables.layout import Layout, find_layout
from unsee.tables.numerals import are_numbers, evident_decimal, read_both_ways
from unsee.tables.records import SAMPLE_ROWS, split_records
from unsee.tables.source import read_text, source_name
from unsee.tables.spelling import tidy
from unsee.tables.table import Table

MAX_COLUMNS = 20_000

_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_MAX_ROWS_BELOW = 10
_QUOTED_CHARACTERS = 40
_ROWS_SHOWING_DECIMAL = 2000
_COLUMNS_SHOWING_DECIMAL = 100


def read_table(
    path: Path,
    *,
    names: Sequence[str] | None = None,
    header_line: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a file, gzipped or not, or standard input for `-`. Options left out are sniffed."""
    source = source_name(path)
    text, notes = read_text(path, encoding)
    records, separator = split_records(text, separator)
    if records.is_empty():
        raise InputError(f"{source} is empty. Give a table with a row for each case.")
    _check_width(records, source)
    layout = _layout(records, names, header_line)
    end = _end_of_data(records, layout.start)
    body = records[layout.start : end]
    if body.is_empty():
        raise InputError(f"{source} has no rows of data. Give a table with a row for each case.")
    header = _header(records, layout, names, source)
    cells = _split_columns(body, header, source, named_by_user=names is not None)
    skipped = [i for i in (*range(layout.start), *range(end, len(records))) if i != layout.header]
    if skipped:
        notes.append(_skipped_note(records[skipped]))
    if names is not None and layout.header is not None:
        notes.append(f"--names replaces the names on line {records['line'][layout.header]}.")
    decimal = decimal or _decimal_mark(cells, separator)
    return Table(source, cells, body["line"].to_numpy(), decimal, tuple(notes))


def _check_width(records: pl.DataFrame, source: str) -> None:
    width = records.select(pl.col("cells").list.len().max()).item()
    if width == 1:
        raise InputError(
            f"{source} seems to have one column only. If it has more, name the character "
            "between them with --separator."
        )
    if width > MAX_COLUMNS:
        raise InputError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Reduce them first, for example to principal components."
        )


def _layout(records: pl.DataFrame, names: Sequence[str] | None, header_line: int | None) -> Layout:
    if header_line is None:
        return find_layout(records["cells"].head(SAMPLE_ROWS).to_list(), names)
    found = (records["line"].cast(pl.String) == str(header_line)).arg_true()
    if found.is_empty():
        raise InputError(f"No row starts on line {header_line}. Correct --header-line.")
    return Layout(found[0], found[0] + 1)


def _end_of_data(records: pl.DataFrame, start: int) -> int:
    """Where the footnotes and totals under the table begin."""
    end = len(records)
    first_cells = records["cells"].list.first().str.strip_chars()
    while end > max(start + 1, len(records) - _MAX_ROWS_BELOW):
        first = first_cells[end - 1]
        is_footnote = len(records["cells"][end - 1]) == 1
        is_total = _TOTAL.fullmatch(first) and (first_cells == first).sum() == 1
        if not (is_footnote or is_total):
            break
        end -= 1
    return end


def _header(
    records: pl.DataFrame, layout: Layout, names: Sequence[str] | None, source: str
) -> list[str]:
    if names is not None:
        return list(names)
    line, first_row = records.row(layout.start)
    if layout.header is None:
        raise InputError(
            f"{source} seems to have no header: line {line} ({_quote(first_row)}) looks like "
            f"data. Name its {len(first_row)} columns with --names a,b,c, or pass "
            f"--header-line {line} if that line does hold the names."
        )
    header = records["cells"][layout.header].to_list()
    # R leaves out the name of the column that holds its row names.
    widths = records["cells"][layout.start :].head(SAMPLE_ROWS).list.len()
    lacks_first = (widths == len(header) + 1).all() and first_row[-1].strip()
    return ["", *header] if lacks_first else header


def _split_columns(
    body: pl.DataFrame, header: list[str], source: str, *, named_by_user: bool
) -> dict[str, pl.Series]:
    header = [" ".join(name.split()) for name in header]
    n_named = max((i + 1 for i, name in enumerate(header) if name), default=0)
    cells = pl.col("cells")
    is_long = cells.list.slice(len(header)).list.join("").str.strip_chars() != ""
    ragged = body.filter((cells.list.len() < n_named) | is_long)
    if not ragged.is_empty():
        line, row = ragged.row(0)
        raise InputError(
            f"Line {line} of {source} ({_quote(row)}) has {len(row)} cells, but "
            f"{'--names' if named_by_user else 'the header'} has {len(header)} names. "
            + (
                "Give one name for each column, or correct --separator."
                if len(ragged) == len(body)
                else "Complete that line, or put quotes around cells that hold the separator."
            )
        )
    frame = body.select(
        cells.list.get(i, null_on_oob=True).str.strip_chars().fill_null("").alias(str(i))
        for i in range(len(header))
    )
    columns: dict[str, pl.Series] = {}
    for position, (name, column) in enumerate(zip(header, frame, strict=True), start=1):
        if name or (column != "").any():
            name = name or f"column {position}"
            while name in columns:
                name = f"{name} (column {position})"
            columns[name] = column
    return columns


def _decimal_mark(cells: dict[str, pl.Series], separator: str) -> str | None:
    """The mark that the file's numbers show, or else the one that its separator implies."""
    marks = set()
    for column in list(cells.values())[:_COLUMNS_SHOWING_DECIMAL]:
        readings = read_both_ways(tidy(column.head(_ROWS_SHOWING_DECIMAL)).drop_nulls())
        if are_numbers(readings).all():
            marks.add(evident_decimal(readings))
    marks.discard(None)
    if len(marks) == 1:
        return marks.pop()
    return "." if separator == "," else None


def _skipped_note(skipped: pl.DataFrame) -> str:
    line, row = skipped.row(0)
    others = ", ".join(map(str, skipped["line"][1:]))
    return (
        f"Skipped as not data: line {line} ({_quote(row)}){f', also {others}' if others else ''}."
    )


def _quote(row: list[str]) -> str:
    text = ", ".join(cell.strip() for cell in row if cell.strip())
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")
