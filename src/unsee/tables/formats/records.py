"""Find the separator, and split text into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

import polars as pl

from unsee.errors import InputError
from unsee.messages import option
from unsee.tables.formats.text import Text

SAMPLE_ROWS = 200

# In order of preference: where two fit equally well, the commas are decimal commas.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,; ]*(?=\n)', re.IGNORECASE)
_SAMPLE_CHARACTERS = 2**20
_CELL_BREAK = "\0"  # No cell holds it, because `Text` drops it.
_reader = partial(csv.reader, skipinitialspace=True)


def find_separator(text: Text, given: str | None) -> str:
    """The separator that is given, or that Excel noted in the file, or else that fits best."""
    if given is not None:
        return _check_separator(given)
    sample = ""
    for _, piece in text.pieces():
        sample += piece
        if len(sample) >= _SAMPLE_CHARACTERS:
            break
    hint = _EXCEL_HINT.match(sample)
    return _check_separator(hint[1]) if hint else _sniff(sample)


def split_records(text: Text, separator: str) -> Iterator[pl.DataFrame]:
    """Frames of the rows that are not blank, each as its first `line` and its `cells`."""
    unfinished = ""
    for line, piece in text.pieces():
        if line == 1 and (hint := _EXCEL_HINT.match(piece)):
            piece = piece[hint.end() :]
        line, piece = line - unfinished.count("\n"), unfinished + piece
        if separator == " ":
            piece = re.sub(r"(?m)^ +|(?<! ) +$", "", piece.replace("\t", " "))
        if '"' in piece or separator == " ":
            rows, unfinished, open_line = _parse(piece, separator, line)
            frame = pl.DataFrame(rows, schema={"line": pl.Int64, "row": pl.String}, orient="row")
            yield _split(frame, _CELL_BREAK)
        else:
            frame = pl.DataFrame({"row": piece.split("\n")})
            yield _split(frame.with_columns(line=pl.int_range(pl.len()) + line), separator)
    if unfinished:
        raise _open_quote(open_line)


def _split(frame: pl.DataFrame, separator: str) -> pl.DataFrame:
    filled = pl.col("row").str.contains(rf"[^\s\x{{{ord(separator):x}}}]")
    return frame.filter(filled).select("line", cells=pl.col("row").str.split(separator))


def _check_separator(separator: str) -> str:
    separator = _NAMED_SEPARATORS.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\n\r':
        raise InputError(
            f"Give {option('separator')} one character, tab or space, not {separator!r}."
        )
    return separator


def _sniff(text: str) -> str:
    """The separator that cuts most lines into the same number of cells."""
    sample = text[:_SAMPLE_CHARACTERS]
    shapes = {separator: _consistency(sample, separator) for separator in _SEPARATORS}
    widest = max(width for _, width in shapes.values())
    if shapes[" "][1] + 1 < widest:  # The spaces are inside cells, as in a date and its time.
        del shapes[" "]
    best = max(shapes, key=lambda separator: shapes[separator][0])
    return best if shapes[best][0] else ","


def _consistency(sample: str, separator: str) -> tuple[float, int]:
    """The share of rows that have the usual number of cells, and that number."""
    lines = islice(io.StringIO(sample), SAMPLE_ROWS)
    spaced = (line.replace("\t", " ").strip() for line in lines)
    rows = _reader(spaced if separator == " " else lines, delimiter=separator)
    try:
        widths = Counter(len(row) for row in rows if "".join(row).strip())
    except csv.Error:
        return 0, 0
    n_rows = widths.total()
    count, width = max(((n, width) for width, n in widths.items() if width > 1), default=(0, 0))
    return (count / n_rows, width) if count > n_rows / 4 else (0, 0)


def _parse(text: str, separator: str, first: int) -> tuple[list[tuple[int, str]], str, int]:
    """The finished rows with their lines; the text of a row that ends inside quotes; its line."""
    # The added blank line comes out as an empty row, unless an open quote swallows it.
    reader = _reader(io.StringIO(text + "\n"), delimiter=separator)
    rows, line = [], first
    try:
        for cells in reader:
            rows.append((line, _CELL_BREAK.join(cells)))
            line = first + reader.line_num
    except csv.Error:
        raise _open_quote(line) from None
    line, _ = rows.pop()
    return rows, text.split("\n", line - first)[-1], line


def _open_quote(line: int) -> InputError:
    return InputError(
        f'Line {line} opens a quote (") that is not closed within '
        f"{csv.field_size_limit():,} characters. Close it or remove it."
    )
