"""Data as the probes see it: a matrix, and what else its input columns hold."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from unsee.arrays import Floats, Ints
from unsee.probing.rounding import is_rounded, precision
from unsee.probing.tokens import Codes, Tokens
from unsee.tables.vector_cells import vector_of

AXES = ("x", "y", "z")
N_NEAREST = 64
"""How many neighbours of a row the probes of a map look at."""

_MANY_VALUES = 64
_MAX_CODED_COLUMNS = 32
_SCREENED_ROWS = 1000
_CACHED_ROWS = 100_000
_UNLIKE_UNITS = 10


@dataclass(frozen=True)
class InputColumn:
    """One column of the input, whose `features` are columns of the matrix.

    `details` are further numbers about each cell, such as whether it is blank or how finely it is
    rounded. `tokens` are its values as categories or as text, if its features merge some.
    """

    name: str
    features: Sequence[int] = ()
    details: Sequence[Any] = ()
    tokens: Tokens | None = None


@dataclass(frozen=True, eq=False)
class Features:
    """A finite matrix `X` with its input columns. Some of those may have no features in `X`.

    `blanks` counts each row's missing cells. If `is_table`, the columns are in their own units.
    """

    X: Floats
    columns: Sequence[InputColumn] = field(default_factory=list)
    blanks: Ints | None = None
    is_table: bool = False

    @classmethod
    def of(cls, X: Floats, owners: Sequence[str] | None = None) -> "Features":
        """A matrix, with the name of the input column of each feature; by default x0, x1 and so on.

        Rounded numbers get their precision as a detail. Whole numbers that repeat may be codes.
        """
        places: dict[str, list[int]] = {}
        for place, name in enumerate(owners or (f"x{place}" for place in range(X.shape[1]))):
            places.setdefault(name, []).append(place)
        few = X[:: -(-len(X) // _SCREENED_ROWS)]
        rounded, coded = is_rounded(few), _codes(X, few)
        columns = [
            InputColumn(
                name,
                features,
                [precision(X[:, place]) for place in features if rounded[place]],
                coded.get(features[0]) if len(features) == 1 else None,
            )
            for name, features in places.items()
        ]
        return cls(X, columns)

    @property
    def is_low_dimensional(self) -> bool:
        """Whether it is probed and drawn on its own axes, as a map is."""
        return self.X.shape[1] <= len(AXES)

    def adding(self, columns: Sequence[InputColumn]) -> "Features":
        """With more columns, which have no features."""
        return replace(self, columns=[*self.columns, *columns]) if columns else self

    def without(self, names: Collection[str]) -> "Features":
        """Without some input columns. Their blanks are no longer counted, and nor are others'."""
        left = [column for column in self.columns if column.name not in names]
        places = [place for column in left for place in column.features]
        renumbered = iter(range(len(places)))
        columns = [replace(c, features=[next(renumbered) for _ in c.features]) for c in left]
        X = self.X[:, places] if places else np.zeros((len(self.X), 1))
        return Features(X, columns, None, self.is_table)

    @cached_property
    def positions(self) -> Floats:
        """Low-dimensional rows as points: axes of unlike units scaled, and equal rows jittered.

        Equal rows would share one list of neighbours, in which a row's own absence tells its group.
        """
        low, middle, high = np.quantile(self.X, [0.05, 0.5, 0.95], axis=0, method="lower")
        spread = np.where(high > low, high - low, np.ptp(self.X, axis=0)).astype(np.float64)
        spread[spread == 0] = spread.max() or 1
        is_alike = spread.max() <= _UNLIKE_UNITS * spread.min()
        points = (self.X - middle.astype(np.float64)) / (spread.max() if is_alike else spread)
        points = np.clip(points, -1e6, 1e6)
        order = np.lexsort(points.T)
        copies = (np.diff(points[order], axis=0) == 0).all(axis=1)
        tied = order[np.r_[copies, False] | np.r_[False, copies]]
        points[tied] += np.random.default_rng(0).normal(0, 1e-8, (len(tied), points.shape[1]))
        return points

    def nearest(self, rows: Ints) -> tuple[Floats, Ints]:
        """The distances to the nearest other rows among all `positions`, and those rows."""
        if len(self.X) > _CACHED_ROWS:
            return self._search(rows)
        distances, neighbors = self._all_nearest
        return distances[rows], neighbors[rows]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.positions)

    @cached_property
    def _all_nearest(self) -> tuple[Floats, Ints]:
        return self._search(np.arange(len(self.X)))

    def _search(self, rows: Ints) -> tuple[Floats, Ints]:
        ranks = range(2, min(N_NEAREST + 1, len(self.X)) + 1)
        distances, neighbors = self._tree.query(self.positions[rows], ranks)
        return distances.astype(np.float32), neighbors.astype(np.int32)


def owner_of(feature_name: str) -> str:
    """The input column behind a feature, by the names that an encoder gives.

    >>> owner_of("town=Oslo"), owner_of("embedding[12]"), owner_of("age")
    ('town', 'embedding', 'age')
    """
    column = feature_name.partition("=")[0] or feature_name
    return vector_of(column) or column


def _codes(X: Floats, few: Floats) -> dict[int, Codes]:
    """The columns of many whole numbers that repeat, as categories. Bins would merge them."""
    are_whole = (few == np.round(few)).mean(axis=0) > 0.5
    n_distinct = (np.diff(np.sort(few, axis=0), axis=0) != 0).sum(axis=0) * are_whole
    coded = {}
    for place in np.argsort(-n_distinct, kind="stable")[:_MAX_CODED_COLUMNS].tolist():
        if n_distinct[place] > _MANY_VALUES:
            values, codes = np.unique(X[:, place], return_inverse=True)
            if len(values) < 0.9 * len(X):
                coded[place] = Codes(codes)
    return coded
