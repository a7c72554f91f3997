"""Counts, lists and users' text, for messages."""

from collections.abc import Sequence

_MAX_LISTED = 10


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(32561, "row")
    ('1 row', '32,561 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many follow."""
    rest = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that no cell can steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
