"""Find the separator, and split text into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from unsee.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

SAMPLE_ROWS = 200

# In order of preference: where two fit equally well, the commas are decimal commas.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,; ]*(?=\n)', re.IGNORECASE)
_SAMPLE_CHARACTERS = 2**20
_JOINT = "\0"  # Free to use, because `read_text` drops it.


def split_records(text: str, separator: str | None = None) -> tuple[pl.DataFrame, str]:
    """Each row that is not blank, as its first `line` and its `cells`, and the separator."""
    if hint := _EXCEL_HINT.match(text):
        text, separator = text[hint.end() :], separator or hint[1]
    separator = _sniff(text) if separator is None else _checked(separator)
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text.replace("\t", " "))
    if '"' in text or separator == " ":
        rows = [(line, _JOINT.join(cells)) for line, cells in _parse_whole(text, separator)]
        frame = pl.DataFrame(rows, schema={"line": pl.UInt32, "row": pl.String}, orient="row")
        joint = _JOINT
    else:
        frame = pl.DataFrame({"row": text.split("\n")}).with_row_index("line", offset=1)
        joint = separator
    filled = pl.col("row").str.contains(rf"[^\s\x{{{ord(joint):x}}}]")
    return frame.filter(filled).select("line", cells=pl.col("row").str.split(joint)), separator


def _checked(separator: str) -> str:
    separator = _NAMED_SEPARATORS.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\n\r':
        raise InputError(f"--separator must be one character, tab or space, not {separator!r}.")
    return separator


def _sniff(text: str) -> str:
    """The separator that cuts most lines into the same number of cells."""
    sample = text[:_SAMPLE_CHARACTERS]
    shapes = {separator: _shape(sample, separator) for separator in _SEPARATORS}
    widest = max(width for _, width in shapes.values())
    if shapes[" "][1] + 1 < widest:  # The spaces are inside cells, as in a date and its time.
        del shapes[" "]
    best = max(shapes, key=lambda separator: shapes[separator][0])
    return best if shapes[best][0] else ","


def _shape(sample: str, separator: str) -> tuple[float, int]:
    """The share of rows that have the usual number of cells, and that number."""
    lines = islice(io.StringIO(sample), SAMPLE_ROWS)
    if separator == " ":
        rows = _reader((line.replace("\t", " ").strip() for line in lines), separator)
    else:
        rows = _reader(lines, separator)
    try:
        widths = Counter(len(row) for row in rows if "".join(row).strip())
    except csv.Error:
        return 0, 0
    n_rows = widths.total()
    count, width = max(((n, width) for width, n in widths.items() if width > 1), default=(0, 0))
    return (count / n_rows, width) if count > n_rows / 4 else (0, 0)


def _reader(lines: Iterator[str], separator: str) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _parse_whole(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # The added blank line comes out as an empty row, unless an open quote swallows it.
    rows = _reader(io.StringIO(text + "\n\n"), separator)
    line, next_line, cells = 1, 1, list[str]()
    try:
        for cells in rows:
            line, next_line = next_line, rows.line_num + 1
            yield line, cells
    except csv.Error:
        raise _open_quote(next_line) from None
    if cells:
        raise _open_quote(line)


def _open_quote(line: int) -> InputError:
    return InputError(
        f'Line {line} opens a quote (") that is not closed within '
        f"{csv.field_size_limit():,} characters. Close it or remove it."
    )
