"""Write a text file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unsee.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse a path that `write_text` would refuse, before any long work."""
    with _draft_for(path):
        pass


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, which takes the place of `path` once it is all on disk."""
    with _draft_for(path) as draft:
        with draft.open("w", encoding="utf-8", errors="replace") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(os.path.realpath(path))


@contextmanager
def _draft_for(path: Path) -> Iterator[Path]:
    try:
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(f"{path} is a folder, a device or read-only. Name another file.")
        draft = Path(os.path.realpath(path)).with_name(f".unsee-{secrets.token_hex(6)}.part")
        draft.touch(exist_ok=False)
        try:
            if path.exists():
                shutil.copymode(path, draft)
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Name a file in a folder that exists, "
            "is writable and has room."
        ) from None
