"""JSON Lines: an object for each row. Nested values become the columns `a.b` and `a[0]`."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import polars as pl

from unsee.errors import InputError
from unsee.tables.formats.text import Text
from unsee.tables.limits import check_width, chunk_rows
from unsee.tables.output import Blocks
from unsee.tables.table import CellChunk, ReadOptions, Table, unique_names

# Numbers stay as they are written, so that no digit of a long ID is lost.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_CELL_COST = 8  # A cell as a Python object takes the room of this many numbers.


def read(text: Text, options: ReadOptions) -> Table:
    keys: dict[str, object] = {}
    for _, row in _rows(text):
        keys |= row
        check_width(len(keys), text.source.name)
    names = unique_names(list(map(_encodable, keys)))
    step = chunk_rows(_CELL_COST * len(names))

    def read_chunks(_: object) -> Iterator[CellChunk]:
        numbered_rows = _rows(text)
        while rows := dict(islice(numbered_rows, step)):
            columns = ([row.get(key) for row in rows.values()] for key in keys)
            series = (pl.Series(column, dtype=pl.String) for column in columns)
            yield CellChunk(dict(zip(names, series, strict=True)), np.array(list(rows)))

    return Table(text.source.name, read_chunks, decimal=options.decimal or ".", notes=text.notes)


def _rows(text: Text) -> Iterator[tuple[int, dict[str, str]]]:
    for first, piece in text.pieces():
        for line, content in enumerate(piece.split("\n"), first):
            if content := content.strip():
                yield line, _row(content, f"Line {line} of {text.source.name}")


def _row(content: str, place: str) -> dict[str, str]:
    try:
        row = _DECODER.decode(content)
        if isinstance(row, dict):
            return {name: cell for key in row for name, cell in _cells(key, row[key])}
    except (ValueError, RecursionError):
        pass
    raise InputError(f"{place} is not one whole JSON object. Give one object on each line.")


def _cells(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, _encodable(value)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _cells(f"{name}.{key}", inner)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _cells(f"{name}[{index}]", inner)
    else:
        yield name, "" if value is None else str(value).lower()


def _encodable(text: str) -> str:
    """The text with ? for each lone surrogate, which JSON allows and UTF-8 does not."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def write(stream: IO[bytes], blocks: Blocks) -> None:
    for block in blocks:
        frame = block.to_frame()
        for rows in frame.iter_slices(chunk_rows(_CELL_COST * frame.width)):
            stream.write(rows.write_ndjson().encode())
