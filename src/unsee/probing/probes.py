"""The probes: models that try to read a label. Counts, captions and summaries follow `PROBES`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from unsee.arrays import Floats, Ints
from unsee.labels import Classes
from unsee.probing.folds import MAX_FIT_ROWS
from unsee.probing.targets import targets
from unsee.probing.task import Task

LINEAR, NEIGHBORS = "linear models", "nearest neighbours"

_GRADIENT_TOLERANCE = 5e-4
_N_TREES = 50
_MAX_BOOSTED_CLASSES = 3


@dataclass(frozen=True)
class Probe:
    """A probe. `name` is its JSON key, `title` its caption, and `family` a plural for sentences.

    `predict` gives each test row a score for each of the label's `targets`. If `is_baseline`, it
    also measures the floor, and how well kept and shown labels survive.
    """

    name: str
    title: str
    family: str
    predict: Callable[[Task], Floats]
    is_baseline: bool = False


def linear(task: Task) -> Floats:
    """Logistic or ridge regression on standardised columns.

    It trains on all the fold's training rows: a projection balances its fit rows as a whole, so
    that any sample of them shows the opposite of the rest.
    """
    label, train = task.label, task.fold.train[:MAX_FIT_ROWS]
    X_train, X_test = task.standardised(train)
    if not isinstance(label, Classes):
        values = np.column_stack([label.values[train], targets(label, train)[:, 1]])
        return Ridge().fit(X_train, values).predict(X_test)
    return _classify(LogisticRegression(tol=_GRADIENT_TOLERANCE), X_train, label, train, X_test)


def neighbors(count: int, task: Task) -> Floats:
    """The mean target of each test row's `count` nearest rows, or of a quarter of few rows."""
    rows, nearest = task.neighbors
    count = max(1, min(count, len(rows) // 4))
    return targets(task.label, rows)[nearest[:, :count]].mean(axis=1)


def trees(task: Task) -> Floats:
    """Boosted trees; a random forest for many classes, since boosting grows trees for each."""
    label, train = task.label, task.train
    # A forest computes in float32, where an offset or extreme units would swamp the differences.
    X_train, X_test = task.standardised(train)
    leaf = int(np.clip(len(train) // 20, 1, 20))
    boosting = {"max_iter": _N_TREES, "min_samples_leaf": leaf, "early_stopping": False}
    if not isinstance(label, Classes):
        model = HistGradientBoostingRegressor(**boosting, random_state=0)
        return np.column_stack(
            [model.fit(X_train, t).predict(X_test) for t in targets(label, train).T]
        )
    if len(label.names) <= _MAX_BOOSTED_CLASSES:
        model = HistGradientBoostingClassifier(**boosting, random_state=0)
    else:
        model = RandomForestClassifier(_N_TREES, min_samples_leaf=min(leaf, 5), random_state=0)
    return _classify(model, X_train, label, train, X_test)


PROBES = [
    Probe("linear", "linear", LINEAR, linear, is_baseline=True),
    Probe("neighbors_5", "5 neighbours", NEIGHBORS, partial(neighbors, 5)),
    Probe("neighbors_30", "30 neighbours", NEIGHBORS, partial(neighbors, 30)),
    Probe("trees", "trees", "trees", trees, is_baseline=True),
]


def probe_named(name: str) -> Probe:
    return next(probe for probe in PROBES if probe.name == name)


def family_of(name: str) -> str:
    return probe_named(name).family


def baseline_probes() -> list[Probe]:
    return [probe for probe in PROBES if probe.is_baseline]


def _classify(model: Any, X_train: Floats, label: Classes, train: Ints, X_test: Floats) -> Floats:
    scores = np.zeros((len(X_test), len(label.names)))
    if len(np.unique(label.codes[train])) > 1:
        with warnings.catch_warnings():
            # The order of the scores settles long before the weights do.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
            model.fit(X_train, label.codes[train])
        scores[:, model.classes_] = model.predict_proba(X_test)
    return scores
