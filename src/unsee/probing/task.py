"""What a probe is given, and the work on it that several probes share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from unsee.arrays import Floats, Ints
from unsee.labels import Label
from unsee.probing.data import MAP_COLUMNS
from unsee.probing.folds import Fold

MAX_NEIGHBORS = 30

_CONSTANT = 1e-12
"""A column whose spread is this small beside its size holds nothing but rounding."""


@dataclass(frozen=True)
class Task:
    """Predict `label` for the `test` rows of a fold, all of whose rows have that label."""

    fold: Fold
    label: Label

    @cached_property
    def train(self) -> Ints:
        """A sample of the fold's training rows."""
        return self.fold.sample(self.fold.train, self.label)

    @cached_property
    def test(self) -> Ints:
        """A sample of the fold's test rows."""
        return self.fold.sample(self.fold.test, self.label)

    def standardised(self, train: Ints) -> tuple[Floats, Floats]:
        """The rows `train` and the test rows, in the former's standard deviations."""
        X_train = self.fold.X[train].astype(np.float64, copy=False)
        mean = X_train.mean(axis=0)
        X_train -= mean
        spread = np.sqrt(np.einsum("ij,ij->j", X_train, X_train) / len(train))
        spread[spread <= _CONSTANT * np.abs(mean)] = np.inf
        X_train /= spread
        return X_train, (self.fold.X[self.test] - mean) / spread

    @cached_property
    def neighbors(self) -> tuple[Ints, Ints]:
        """The candidate rows, and for each test row the places of its nearest among them.

        The search is exact, to share no blind spot with a map's. A map is never sampled: that
        would thin it, and small clumps of one group would go unseen.
        """
        fold, rows = self.fold, self.train
        is_wide = fold.X.shape[1] > MAP_COLUMNS
        if not is_wide:
            rows = np.concatenate([fold.train, fold.test]) if fold.leave_one_out else fold.train
        count = min(max(1, min(MAX_NEIGHBORS, len(rows) // 4)) + 1, len(rows))
        if is_wide:
            points, queries = self.standardised(rows)
            search = NearestNeighbors(n_neighbors=count, algorithm="brute")
            return rows, search.fit(points).kneighbors(queries, return_distance=False)
        found = KDTree(fold.X[rows]).query(fold.X[self.test], range(1, count + 1))[1]
        # Among equal points, a row need not be its own first neighbour, nor be found at all.
        itself_last = np.argsort(rows[found] == self.test[:, None], axis=1, kind="stable")
        return rows, np.take_along_axis(found, itself_last, axis=1)
