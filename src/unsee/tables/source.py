"""From a file or standard input to text: unpacking, encodings and line ends."""

import codecs
import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from unsee.errors import InputError

STANDARD_INPUT = "-"
MAX_BYTES = 2**31
"""The most that is read into memory, after unpacking."""

_CHUNK_BYTES = 2**24
_SNIFFED_BYTES = 4096
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x93NUMPY": "a NumPy array",
    b"%PDF-": "a PDF document",
    b'{"': "JSON",
    b"[{": "JSON",
}
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def source_name(path: Path) -> str:
    """What messages call the input."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def read_text(path: Path, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text with plain line feeds, and notes on what had to be guessed."""
    name = source_name(path)
    data = _read_bytes(path)
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"{name} is {kind}, not delimited text. Save it as CSV.")
    text, notes = _decode(data, encoding or _evident_encoding(data), name)
    start = text[:_SNIFFED_BYTES]
    if sum(char < "\t" for char in start) > max(len(start) / 20, 1):
        raise InputError(f"{name} holds binary data, not delimited text. Save it as CSV.")
    text = text.replace("\ufeff", "").replace("\0", "").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n"), notes


def _read_bytes(path: Path) -> bytes:
    name = source_name(path)
    try:
        if str(path) == STANDARD_INPUT:
            data = _read_within_limit(sys.stdin.buffer, name)
        else:
            with path.open("rb") as stream:
                data = _read_within_limit(stream, name)
        if data.startswith(_GZIP):
            return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged or cut-off gzip file. Fetch it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    return data


def _read_within_limit(stream: io.BufferedIOBase | BinaryIO, name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK_BYTES):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_BYTES:
            raise InputError(
                f"{name} is larger than the limit of {MAX_BYTES / 2**30:g} GiB, unpacked. "
                "Take a sample of its rows."
            )
    return b"".join(chunks)


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte that goes with each ASCII character.
    start = data[:_SNIFFED_BYTES]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decode(data: bytes, encoding: str | None, name: str) -> tuple[str, list[str]]:
    try:
        return data.decode(encoding or "utf-8"), []
    except LookupError:
        raise InputError(
            f"--encoding {encoding!r} is unknown. Use a name such as utf-8, cp1251 or shift_jis."
        ) from None
    except UnicodeError:
        if encoding:
            raise InputError(
                f"{name} is not valid {encoding}. Name its encoding with --encoding."
            ) from None
    note = "The text is not UTF-8 and was read as cp1252. If letters look wrong, use --encoding."
    # The five bytes that cp1252 leaves undefined stay distinct, as \x81 and the like.
    return data.decode("cp1252", errors="backslashreplace"), [note]
