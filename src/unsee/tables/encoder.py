"""Turn typed columns into a matrix of features, and features back into their own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats
from unsee.errors import InputError
from unsee.labels import MISSING
from unsee.tables.columns import Categories, Column, Numbers
from unsee.tables.spelling import value_key

MAX_CATEGORIES = 50
"""The most categories of one column that get a feature each. Rarer ones share one."""


@dataclass(frozen=True)
class Scaling:
    """One feature, `(value - centre) / scale`, where a missing value counts as `fill`."""

    column: str
    fill: float
    centre: float
    scale: float

    @classmethod
    def fit(cls, column: Numbers, standardise: bool) -> "Scaling":
        known = column.values[~np.isnan(column.values)]
        # Dividing by the largest value first keeps the squares from overflowing.
        unit = float(np.abs(known).max(initial=0)) or 1.0
        mean = float((known / unit).mean()) * unit if len(known) else 0.0
        if not standardise:
            return cls(column.name, mean, 0.0, 1.0)
        filled = np.where(np.isnan(column.values), mean, column.values)
        return cls(column.name, mean, mean, float((filled / unit).std()) * unit or 1.0)

    @property
    def feature_names(self) -> list[str]:
        return [self.column]

    def encode(self, column: Column | None, out: Floats) -> None:
        if not isinstance(column, Numbers):
            raise InputError(f"The table needs a column {self.column!r} that holds numbers.")
        filled = np.where(np.isnan(column.values), self.fill, column.values)
        out[:, 0] = (filled - self.centre) / self.scale


@dataclass(frozen=True)
class OneHot:
    """A feature for each level, then one for all other values and one for missing, if needed."""

    column: str
    levels: tuple[str, ...]
    has_other: bool
    has_missing: bool

    @classmethod
    def fit(cls, column: Categories) -> "OneHot":
        commonest = np.sort(np.argsort(-column.counts, kind="stable")[:MAX_CATEGORIES])
        levels = tuple(column.levels[code] for code in commonest)
        has_missing = bool((column.codes == MISSING).any())
        return cls(column.name, levels, len(levels) < len(column.levels), has_missing)

    @property
    def feature_names(self) -> list[str]:
        values = [*self.levels, *["(other)"] * self.has_other, *["(missing)"] * self.has_missing]
        return [f"{self.column}={value}" for value in values]

    def encode(self, column: Column | None, out: Floats) -> None:
        """A value that has no feature leaves its row at zero."""
        if not isinstance(column, Categories):
            raise InputError(f"The table needs a column {self.column!r} that holds categories.")
        exact = {level: index for index, level in enumerate(self.levels)}
        loose = {value_key(level): index for level, index in exact.items()}
        other = len(self.levels) if self.has_other else MISSING
        targets = [exact.get(level, loose.get(value_key(level), other)) for level in column.levels]
        targets.append(out.shape[1] - 1 if self.has_missing else MISSING)
        features = np.array(targets)[column.codes]
        rows = np.flatnonzero(features != MISSING)
        out[rows, features[rows]] = 1


@dataclass(frozen=True)
class TableEncoder:
    """How each column becomes features. Its state is text, numbers and flags only."""

    parts: tuple[Scaling | OneHot, ...]

    @classmethod
    def fit(cls, columns: Sequence[Column], *, scale: bool = True) -> "TableEncoder":
        """Numbers get mean 0 and variance 1 if `scale`, and their mean where they are missing."""
        return cls(
            tuple(
                Scaling.fit(column, scale) if isinstance(column, Numbers) else OneHot.fit(column)
                for column in columns
            )
        )

    @property
    def feature_names(self) -> list[str]:
        return [name for part in self.parts for name in part.feature_names]

    def transform(self, columns: Sequence[Column]) -> Floats:
        """The features of `columns`, which are matched by name."""
        by_name = {column.name: column for column in columns}
        n_rows = len(columns[0].values if isinstance(columns[0], Numbers) else columns[0].codes)
        X = np.zeros((n_rows, len(self.feature_names)))
        for part, span in self._spans():
            part.encode(by_name.get(part.column), X[:, span])
        return X

    def to_own_units(self, X: Floats) -> Floats:
        """A copy of `X` with the scaling of its numbers undone. One-hot features stay as given."""
        restored = np.array(X, dtype=np.float64)
        for part, span in self._spans():
            if isinstance(part, Scaling):
                restored[:, span] = restored[:, span] * part.scale + part.centre
        return restored

    def _spans(self) -> list[tuple[Scaling | OneHot, slice]]:
        spans, start = [], 0
        for part in self.parts:
            stop = start + len(part.feature_names)
            spans.append((part, slice(start, stop)))
            start = stop
        return spans
