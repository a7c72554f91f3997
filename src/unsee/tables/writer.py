"""Write a table whole or not at all, in a form that is safe to open in a spreadsheet."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import polars as pl

from unsee.errors import InputError
from unsee.tables.source import STANDARD_INPUT

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".npy", ".html", ".png"}
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_SIGNED_NUMBER = r"^[+-][0-9.,]*([eE][+-]?[0-9]+)?$"
_BATCH_CELLS = 2_000_000


def check_output(path: Path, source: Path) -> None:
    """Refuse a path that cannot take a table, or that is the input under any name."""
    if str(path) == STANDARD_INPUT:
        raise InputError("Standard output is for the summary. Give --out the name of a file.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"Cannot write {path}: the output is delimited text. Use .csv or .tsv.")
    with _explained(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device. Give --out the name of a file.")
        if _is_same_file(path, source):
            raise InputError(f"{path} is the input. Give --out another name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Give --out another name.")
        trial = _draft_beside(path)
        trial.touch(exist_ok=False)
        trial.unlink()


def write_table(path: Path, columns: Sequence[tuple[str, pl.Series]]) -> None:
    """Write named columns as UTF-8: with tabs for `.tsv`, gzipped for `.gz`.

    Floats get the digits that read back exactly. A name that is taken gets a number.
    """
    names = _defuse(pl.Series([name for name, _ in columns]))
    named: dict[str, pl.Series] = {}
    for name, (_, values) in zip(names, columns, strict=True):
        unique, count = name, 1
        while unique in named:
            count += 1
            unique = f"{name}_{count}"
        named[unique] = _defuse(values) if values.dtype == pl.String else values
    frame = pl.DataFrame(named)
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    separator = "\t" if ".tsv" in suffixes else ","
    with _explained(path), _replacing(path) as stream:
        for index, batch in enumerate(frame.iter_slices(max(1, _BATCH_CELLS // frame.width))):
            data = batch.write_csv(separator=separator, include_header=index == 0).encode()
            stream.write(gzip.compress(data, 6, mtime=0) if suffixes[-1:] == [".gz"] else data)


def _defuse(texts: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run."""
    runs = texts.str.contains(_FORMULA) & ~texts.str.contains(_SIGNED_NUMBER)
    return ("'" + texts).zip_with(runs.fill_null(False), texts)


def _is_same_file(path: Path, source: Path) -> bool:
    with suppress(OSError):
        is_piped = str(source) == STANDARD_INPUT
        status = os.fstat(sys.stdin.fileno()) if is_piped else source.stat()
        return os.path.samestat(path.stat(), status)
    return False


def _draft_beside(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".unsee-{secrets.token_hex(6)}.part")


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once it is all on disk."""
    draft = _draft_beside(path)
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(os.path.realpath(path))
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Give --out a file in a folder that exists, "
            "is writable and has room."
        ) from None
