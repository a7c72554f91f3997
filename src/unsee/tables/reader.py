"""Open a file as a table. Its content, not its name, shows the format."""

import re
from pathlib import Path

from unsee.errors import InputError
from unsee.tables.formats import delimited, jsonl, npy, vectors
from unsee.tables.formats.text import open_text, peek
from unsee.tables.input import Input
from unsee.tables.table import ReadOptions, Table

_DEFAULTS = ReadOptions()
# A comment or a Markdown code fence may come first. The JSON Lines reader reports that line.
_JSON_LINES = re.compile(r'\s*(?:(?:#|//|```).*\n\s*){0,5}\{\s*["}]')
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected Excel workbook",
    b"%PDF-": "a PDF document",
    b"ARROW1\0": "an Arrow file",
}


def open_table(path: Path, options: ReadOptions = _DEFAULTS) -> Table:
    """The table in a file, gzipped or not, or in standard input for `-`."""
    source = Input(path)
    for signature, kind in _UNSUPPORTED.items():
        if source.head.startswith(signature):
            raise InputError(f"{source.name} is {kind}. Save it as .xlsx, Parquet or CSV.")
    # The libraries for Excel and Parquet take time and memory, so they load on demand.
    if source.head.startswith(b"PK\x03\x04"):
        from unsee.tables.formats import excel

        return excel.read(source, options)
    if re.match(rb"PAR1[\x00-\x08\x15-\x1f]", source.head):
        from unsee.tables.formats import parquet

        if source.is_gzipped:
            raise InputError(f"{source.name} is a gzipped Parquet file. Unpack it first.")
        return parquet.read(source, options)
    if source.head.startswith(b"\x93NUMPY"):
        return npy.read(source, options)
    is_delimited = options.names or options.spare_names or options.separator or options.header_line
    if not is_delimited and (table := vectors.read_binary(source, options)):
        return table
    text = open_text(source, options.encoding)
    start = peek(source, text.encoding)
    if _JSON_LINES.match(start):
        return jsonl.read(text, options)
    if re.match(r'\s*\[\s*\{\s*"', start):
        raise InputError(f"{source.name} is one JSON list. Save it as JSON Lines: a row per line.")
    return (None if is_delimited else vectors.read_text(text)) or delimited.read(text, options)
