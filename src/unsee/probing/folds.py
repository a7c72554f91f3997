"""Which rows a probe learns from, and which it is tested on."""

from dataclasses import dataclass, replace

import numpy as np

from unsee.arrays import Bools, Floats, Ints
from unsee.labels import Classes, Label, as_classes
from unsee.probing.case import Case

MAX_FIT_ROWS = 100_000
"""The most rows that a transformer, or a linear probe, is fitted on."""

_MIN_ROWS, _MAX_ROWS = 4000, 30_000
_MAX_CELLS = 1_000_000
_SPARED_CLASS_ROWS = 100


@dataclass(frozen=True)
class Trial:
    """Data for every row, and two disjoint sets of rows, each in random order.

    With `leave_one_out`, the other tested rows may serve as a tested row's neighbours too.
    """

    X: Floats
    train: Ints
    test: Ints
    leave_one_out: bool = False

    def only(self, chosen: Bools) -> "Trial":
        """The same trial on some of the rows."""
        train, test = self.train[chosen[self.train]], self.test[chosen[self.test]]
        return replace(self, train=train, test=test)

    def sample(self, rows: Ints, label: Label) -> Ints:
        """The first of `rows`, up to a limit that spares the rare classes."""
        chosen = np.arange(len(rows)) < _row_limit(self.X)
        if isinstance(label, Classes):
            codes = label.codes[rows]
            for code in range(len(label.names)):
                chosen[np.flatnonzero(codes == code)[:_SPARED_CLASS_ROWS]] = True
        return rows[chosen]


def deal(case: Case, X: Floats, rows: Ints, n_folds: int = 3) -> list[Trial]:
    """Folds that share out each class evenly and never split an ID; as many as test enough rows."""
    rows = np.random.default_rng(case.seed).permutation(rows)
    _, firsts, unit_of_row = np.unique(case.units[rows], return_index=True, return_inverse=True)
    # One label only: sharing out the combinations of two would copy their chance association from
    # the training rows to the tested ones, and so invent a floor.
    strata = as_classes(case.hidden[0]).codes[rows[firsts]]
    hands = np.empty(len(firsts), int)
    hands[np.lexsort([firsts, strata])] = np.arange(len(firsts)) % n_folds
    hand = hands[unit_of_row]
    needed = min(n_folds, -(-_row_limit(X) * n_folds // max(len(rows), 1)))
    return [Trial(X, rows[hand != index], rows[hand == index]) for index in range(needed)]


def _row_limit(X: Floats) -> int:
    return int(np.clip(_MAX_CELLS // X.shape[1], _MIN_ROWS, _MAX_ROWS))
