"""Models that try to read a label. Each gives the tested rows a score for each target."""

import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial import KDTree
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import NearestNeighbors

from unsee.arrays import Floats, Ints
from unsee.labels import Classes, Label
from unsee.probing.case import MAP_COLUMNS
from unsee.probing.folds import MAX_FIT_ROWS, Trial
from unsee.probing.targets import targets

Probe: TypeAlias = Callable[[Trial, Label, Ints], dict[str, Floats]]
"""From a trial, a label that all its rows have, and the rows to score: scores, by probe name."""

NEIGHBOR_COUNTS = (5, 30)

_CONSTANT = 1e-12
"""A column whose spread is this small beside its size holds nothing but rounding."""
_GRADIENT_TOLERANCE = 5e-4
_N_TREES = 50
_MAX_BOOSTED_CLASSES = 3


def linear(trial: Trial, label: Label, test: Ints) -> dict[str, Floats]:
    """Logistic or ridge regression on standardised columns.

    A projection balances its fit rows as a whole, so that any part of them teaches the opposite
    of the rest. This probe therefore learns from them all.
    """
    train = trial.train[:MAX_FIT_ROWS]
    known, unknown = _standardised(trial.X, train, test)
    if not isinstance(label, Classes):
        values = np.column_stack([label.values[train], targets(label, train)[:, 1]])
        return {"linear": Ridge().fit(known, values).predict(unknown)}
    with warnings.catch_warnings():
        # The order of the scores settles long before the weights do.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LogisticRegression(tol=_GRADIENT_TOLERANCE)
        return {"linear": _classify(model, known, label, train, unknown)}


def neighbors(trial: Trial, label: Label, test: Ints) -> dict[str, Floats]:
    """The votes of each tested row's nearest rows, at a small and a large scale.

    A map is never sampled: that would thin it, and small clumps of one group would go unseen.
    """
    if trial.X.shape[1] > MAP_COLUMNS:
        voters = trial.sample(trial.train, label)
        points, queries = _standardised(trial.X, voters, test)
    else:
        voters = np.concatenate([trial.train, trial.test]) if trial.leave_one_out else trial.train
        points, queries = trial.X[voters], trial.X[test]
    counts = [max(1, min(count, len(voters) // 4)) for count in NEIGHBOR_COUNTS]
    found = _nearest(points, queries, min(max(counts) + 1, len(voters)))
    # Among equal points, a row need not be its own first neighbour, nor be found at all.
    itself_last = np.argsort(voters[found] == test[:, None], axis=1, kind="stable")
    found = np.take_along_axis(found, itself_last, axis=1)
    votes = targets(label, voters)
    return {
        f"neighbors_{name}": votes[found[:, :count]].mean(axis=1)
        for name, count in zip(NEIGHBOR_COUNTS, counts, strict=True)
    }


def trees(trial: Trial, label: Label, test: Ints) -> dict[str, Floats]:
    """Boosted trees; a forest for many classes, since boosting grows trees for each class."""
    train = trial.sample(trial.train, label)
    # A forest computes in float32, where an offset or extreme units would swamp the differences.
    known, unknown = _standardised(trial.X, train, test)
    leaf = int(np.clip(len(train) // 20, 1, 20))
    boosting = {"max_iter": _N_TREES, "min_samples_leaf": leaf, "early_stopping": False}
    if not isinstance(label, Classes):
        model = HistGradientBoostingRegressor(**boosting, random_state=0)
        columns = [model.fit(known, target).predict(unknown) for target in targets(label, train).T]
        return {"trees": np.column_stack(columns)}
    if len(label.names) <= _MAX_BOOSTED_CLASSES:
        model = HistGradientBoostingClassifier(**boosting, random_state=0)
    else:
        model = RandomForestClassifier(_N_TREES, min_samples_leaf=min(leaf, 5), random_state=0)
    return {"trees": _classify(model, known, label, train, unknown)}


def _nearest(points: Floats, queries: Floats, k: int) -> Ints:
    """Each query's `k` nearest points. Exact, so as to share no blind spot with a map's search."""
    if points.shape[1] <= MAP_COLUMNS:
        return KDTree(points).query(queries, range(1, k + 1))[1]
    centre = points.mean(axis=0)
    search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(points - centre)
    return search.kneighbors(queries - centre, return_distance=False)


def _standardised(X: Floats, train: Ints, test: Ints) -> tuple[Floats, Floats]:
    known = X[train].astype(np.float64, copy=False)
    mean = known.mean(axis=0)
    known -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", known, known) / len(known))
    spread[spread <= _CONSTANT * np.abs(mean)] = np.inf
    known /= spread
    return known, (X[test] - mean) / spread


def _classify(model: Any, known: Floats, label: Classes, train: Ints, unknown: Floats) -> Floats:
    scores = np.zeros((len(unknown), len(label.names)))
    if len(np.unique(label.codes[train])) > 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
            model.fit(known, label.codes[train])
        scores[:, model.classes_] = model.predict_proba(unknown)
    return scores
