"""Models that try to read a label. Each returns a column of scores for each class or quantity."""

import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from unsee.arrays import Floats, Ints
from unsee.labels import Classes, Label

Probe: TypeAlias = Callable[[Floats, Label, Ints, Ints], Floats]
"""From the data, the label, the rows to learn from and the rows to score."""

_CONSTANT = 1e-12
"""A column whose spread is this small beside its size holds nothing but rounding."""
_GRADIENT_TOLERANCE = 5e-4
_N_TREES = 50
_MAX_BOOSTED_CLASSES = 3
_NEIGHBOR_COUNTS = (5, 30)


def linear(X: Floats, label: Label, train: Ints, test: Ints) -> Floats:
    """Logistic or ridge regression on standardised columns."""
    known = X[train].astype(np.float64, copy=False)
    mean = known.mean(axis=0)
    known -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", known, known) / len(known))
    spread[spread <= _CONSTANT * np.abs(mean)] = np.inf
    known /= spread
    unknown = (X[test] - mean) / spread
    if not isinstance(label, Classes):
        return Ridge().fit(known, label.values[train]).predict(unknown)[:, None]
    with warnings.catch_warnings():
        # The order of the scores settles long before the weights do.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return _classify(LogisticRegression(tol=_GRADIENT_TOLERANCE), known, label, train, unknown)


def trees(X: Floats, label: Label, train: Ints, test: Ints) -> Floats:
    """Boosted trees; a forest for many classes, since boosting grows trees for each class."""
    leaf = int(np.clip(len(train) // 20, 1, 20))
    boosting = {"max_iter": _N_TREES, "min_samples_leaf": leaf, "early_stopping": False}
    if not isinstance(label, Classes):
        model = HistGradientBoostingRegressor(**boosting, random_state=0)
        return model.fit(X[train], rankdata(label.values[train])).predict(X[test])[:, None]
    if len(label.names) <= _MAX_BOOSTED_CLASSES:
        model = HistGradientBoostingClassifier(**boosting, random_state=0)
    else:
        model = RandomForestClassifier(_N_TREES, min_samples_leaf=min(leaf, 5), random_state=0)
    # A forest computes in float32, where a large offset would swamp the differences.
    centre = X[train].mean(axis=0)
    return _classify(model, X[train] - centre, label, train, X[test] - centre)


def neighbor_votes(Y: Floats, label: Label, rows: Ints, test: Ints) -> list[Floats]:
    """The votes of each test row's nearest among all other `rows`, at a small and a large scale."""
    counts = [max(1, min(count, len(rows) // 4)) for count in _NEIGHBOR_COUNTS]
    found = rows[KDTree(Y[rows]).query(Y[test], max(counts) + 1)[1]]
    # Among equal points, a row need not be its own first neighbour, nor be found at all.
    itself_last = np.argsort(found == test[:, None], axis=1, kind="stable")
    found = np.take_along_axis(found, itself_last, axis=1)
    if isinstance(label, Classes):
        classes = range(len(label.names))
        votes = np.stack([label.codes[found] == code for code in classes], axis=2)
    else:
        votes = rankdata(label.values, nan_policy="omit")[found][:, :, None]
    return [votes[:, :count].mean(axis=1) for count in counts]


def _classify(model: Any, known: Floats, label: Classes, train: Ints, unknown: Floats) -> Floats:
    scores = np.zeros((len(unknown), len(label.names)))
    if len(np.unique(label.codes[train])) > 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
            model.fit(known, label.codes[train])
        scores[:, model.classes_] = model.predict_proba(unknown)
    return scores
