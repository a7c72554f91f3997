"""Open a file as a table. Its content, not its name, shows the format."""

import re
from collections.abc import Callable
from pathlib import Path

from unsee.errors import InputError
from unsee.tables.formats import delimited, jsonl, npy, vectors
from unsee.tables.formats.text import open_text, peek
from unsee.tables.input import Input
from unsee.tables.table import ReadOptions, Table

_SNIFFED = ReadOptions()
# A comment or a fence may come first, which the reader of JSON Lines then names.
_JSON_LINES = re.compile(r'\s*(?:(?:#|//|```).*\n\s*){0,5}\{\s*["}]')
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected Excel workbook",
    b"%PDF-": "a PDF document",
    b"ARROW1\0": "an Arrow file",
}


def open_table(path: Path, options: ReadOptions = _SNIFFED) -> Table:
    """A file, gzipped or not, or standard input for `-`."""
    source = Input(path)
    for signature, kind in _UNREAD.items():
        if source.head.startswith(signature):
            raise InputError(f"{source.name} is {kind}. Save it as .xlsx, Parquet or CSV.")
    if read := _binary_reader(source):
        return read(source, options)
    is_delimited = options.names or options.spare_names or options.separator or options.header_line
    if not is_delimited and (table := vectors.read_binary(source, options)):
        return table
    text = open_text(source, options.encoding)
    start = peek(source, text.encoding)
    if _JSON_LINES.match(start):
        return jsonl.read(text, options)
    if re.match(r'\s*\[\s*\{\s*"', start):
        raise InputError(f"{source.name} is one JSON list. Save it as JSON Lines, a row a line.")
    return (None if is_delimited else vectors.read_text(text)) or delimited.read(text, options)


def _binary_reader(source: Input) -> Callable[[Input, ReadOptions], Table] | None:
    """The libraries for Excel and Parquet take time and memory, so they load on demand."""
    if source.head.startswith(b"PK\x03\x04"):
        from unsee.tables.formats import excel

        return excel.read
    if re.match(rb"PAR1[\x00-\x08\x15-\x1f]", source.head):
        from unsee.tables.formats import parquet

        if source.is_gzipped:
            raise InputError(f"{source.name} is a gzipped Parquet file. Unpack it first.")
        return parquet.read
    return npy.read if source.head.startswith(b"\x93NUMPY") else None
