"""A file or standard input as bytes that can be read again and again, unpacked if gzipped."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from unsee.errors import InputError
from unsee.tables import limits

STANDARD_INPUT = "-"

_GZIP = b"\x1f\x8b"
_HEAD_BYTES = 2**20


class Input:
    """`head` is the start of the content, and `size` its length before any unpacking."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = "standard input" if str(path) == STANDARD_INPUT else str(path)
        with self._explained():
            self._piped = self._drain()
            self.size = path.stat().st_size if self._piped is None else len(self._piped)
            with self._open_packed() as stream:
                self.is_gzipped = stream.read(len(_GZIP)) == _GZIP
        with self.open() as stream:
            self.head = stream.read(_HEAD_BYTES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content from its start."""
        with self._explained(), self._open_packed() as stream:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.is_gzipped else stream

    def chunks(self, n_bytes: int | None = None) -> Iterator[bytes]:
        """The content in pieces, as far as the limit on unpacking allows."""
        with self.open() as stream:
            while chunk := stream.read(n_bytes or limits.CHUNK_BYTES):
                limits.check_unpacked(stream.tell(), self.size, self.name)
                yield chunk

    def unpacked_size(self) -> int:
        return sum(map(len, self.chunks())) if self.is_gzipped else self.size

    def _open_packed(self) -> IO[bytes]:
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    def _drain(self) -> bytes | None:
        """The whole of a pipe, which can be read once only. None for a file."""
        if str(self.path) == STANDARD_INPUT:
            return self._read_whole(sys.stdin.buffer)
        if self.path.is_file():
            return None
        with self.path.open("rb") as stream:
            return self._read_whole(stream)

    def _read_whole(self, stream: IO[bytes]) -> bytes:
        held = io.BytesIO()
        while chunk := stream.read(limits.CHUNK_BYTES):
            held.write(chunk)
            limits.check_held(held.tell(), self.name)
        return held.getvalue()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise damaged(self, "gzip") from None
        except OSError as error:
            raise InputError(
                f"Cannot read {self.name}: {error.strerror}. Check the path."
            ) from None


def damaged(source: Input, kind: str) -> InputError:
    return InputError(f"{source.name} is a damaged or cut-off {kind} file. Save or fetch it again.")
