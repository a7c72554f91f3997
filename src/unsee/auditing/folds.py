"""Which rows a probe learns from, and which it is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unsee.arrays import Ints
from unsee.labels import Classes, Label, as_classes

_N_FOLDS = 3
_ENOUGH_TEST_ROWS = 5000
_MAX_ROWS = 10_000
_MIN_ROWS = 2000
_MAX_CELLS = 2_000_000
_SPARED_CLASS_ROWS = 100


@dataclass(frozen=True)
class Fold:
    """Two disjoint sets of rows, each in random order."""

    train: Ints
    test: Ints


def deal(rows: Ints, labels: Sequence[Label], seed: int, n_folds: int = _N_FOLDS) -> list[Fold]:
    """Folds that share out each class evenly, as many of them as it takes to test enough rows."""
    rows = np.random.default_rng(seed).permutation(rows)
    strata = [as_classes(label).codes[rows] for label in reversed(labels)]
    hand = np.empty(len(rows), int)
    hand[np.lexsort(strata)] = np.arange(len(rows)) % n_folds
    needed = min(n_folds, -(-_ENOUGH_TEST_ROWS * n_folds // max(len(rows), 1)))
    return [Fold(rows[hand != index], rows[hand == index]) for index in range(needed)]


def sample(rows: Ints, label: Label, n_columns: int) -> Ints:
    """The first of `rows` that have the label, up to a limit that spares the rare classes."""
    rows = rows[label.known[rows]]
    chosen = np.arange(len(rows)) < np.clip(_MAX_CELLS // n_columns, _MIN_ROWS, _MAX_ROWS)
    if isinstance(label, Classes):
        codes = label.codes[rows]
        for code in range(len(label.names)):
            chosen[np.flatnonzero(codes == code)[:_SPARED_CLASS_ROWS]] = True
    return rows[chosen]
