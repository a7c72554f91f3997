"""Spot the columns that describe no structure: constants, IDs, dates and free text."""

import re

import numpy as np

from unsee.labels import MISSING
from unsee.tables.columns import Categories, Column, Numbers
from unsee.tables.spelling import name_words

_ID_WORDS = {"id", "nbr", "no", "nr", "number", "index", "key", "row", "uuid"}
_MIN_IDS = 10
_SENTENCE_WORDS = 4
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}"
    rf"|\d\d?\.?[- ]{_MONTH}[- ](\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})([ T,].*)?",
    re.IGNORECASE,
)


def why_no_feature(column: Column) -> str | None:
    """A word or two on why the column is set aside, or None if it is a fair feature."""
    return _screen_numbers(column) if isinstance(column, Numbers) else _screen_text(column)


def _screen_numbers(column: Numbers) -> str | None:
    values = column.values[~np.isnan(column.values)]
    distinct = np.unique(values)
    if len(distinct) <= 1:
        return "constant" if len(distinct) else "empty"
    if len(distinct) < _MIN_IDS or (distinct != np.round(distinct)).any():
        return None
    counts_rows = len(distinct) == len(values) == distinct[-1] - distinct[0] + 1
    return "ID" if counts_rows or _is_named_id(column.name, len(distinct), len(values)) else None


def _screen_text(column: Categories) -> str | None:
    levels, counts = column.levels, column.counts
    if not levels:
        return "empty"
    if len(levels) == 1:  # One value beside blanks is a tick box.
        return None if (column.codes == MISSING).any() else "constant"
    if sum(bool(_DATE.fullmatch(level)) for level in levels) > len(levels) / 2:
        return "dates"
    is_wordy = np.mean([len(level.split()) for level in levels]) >= _SENTENCE_WORDS
    if is_wordy and (counts == 1).mean() >= 1 / 3:
        return "free text"
    rarely_repeats = len(levels) > counts.sum() / 2 and len(levels) >= _MIN_IDS
    never_repeats = len(levels) == len(column.codes)
    is_named = _is_named_id(column.name, len(levels), int(counts.sum()))
    return "ID" if rarely_repeats or never_repeats or is_named else None


def _is_named_id(name: str, n_distinct: int, n_known: int) -> bool:
    words = name_words(name)
    is_varied = n_distinct >= max(_MIN_IDS, n_known / 4)
    return bool(words) and words[-1] in _ID_WORDS and is_varied
