"""A file's cells as text, and finding a column by what a user calls it."""

from dataclasses import dataclass
from difflib import get_close_matches

import polars as pl

from unsee.arrays import Ints
from unsee.errors import InputError
from unsee.tables.spelling import name_words

_LISTED_NAMES = 20


@dataclass(frozen=True)
class Table:
    """Text cells under unique names, with the line of the file on which each row starts.

    `decimal` is the mark that settles a number such as 1,234, or None when the file does not
    show it. `notes` say what was skipped or guessed.
    """

    source: str
    cells: dict[str, pl.Series]
    lines: Ints
    decimal: str | None
    notes: tuple[str, ...]

    @property
    def n_rows(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str:
        """The column called `name`, if need be in another letter case or with other joints."""
        if name in self.cells:
            return name
        keys = {column: _key(column) for column in self.cells}
        matches = [column for column, key in keys.items() if key and key == _key(name)]
        if len(matches) == 1:
            return matches[0]
        raise InputError(f"{self.source} has no column {name!r}. {_suggest(name, keys)}")


def _key(name: str) -> str:
    return "".join(name_words(name))


def _suggest(name: str, keys: dict[str, str]) -> str:
    if "," in name and all(_key(part) in keys.values() for part in name.split(",")):
        return "Repeat the option for each column."
    wanted = _key(name)
    close = get_close_matches(wanted, set(keys.values()))
    close += [key for key in keys.values() if len(wanted) > 2 and wanted in key]
    nearest = dict.fromkeys(column for key in close[:3] for column in keys if keys[column] == key)
    if nearest:
        return f"Did you mean {' or '.join(map(repr, nearest))}?"
    listed = ", ".join(map(repr, list(keys)[:_LISTED_NAMES]))
    rest = len(keys) - _LISTED_NAMES
    return f"Its columns are {listed}{f' and {rest} more' if rest > 0 else ''}."
