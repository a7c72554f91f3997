"""The bound on the leakage of a map whose groups were dealt at random inside each cell."""

from collections.abc import Sequence

import numpy as np

from unsee.arrays import Ints
from unsee.labels import MISSING

_UNKNOWN_SHARE = 1 / 3
_MIN_SCORED_ROWS = 6
_SIMULATED_CELLS = 4000
"""Enough draws of the unknown rows that the bound's standard error is below 0.001."""


def leakage_bound(cells: Ints, attributes: Sequence[Ints]) -> float:
    """The highest expected AUC of any model, for any group of six rows or more; NaN without one.

    The model sees the map, and the groups of a random two thirds of the rows. If the groups are
    exchangeable inside each cell, it cannot beat one that is also told each cell's counts. That one
    ranks an unknown row by the group's share among the unknown rows of its cell, which is optimal
    by the Neyman–Pearson lemma. So both uneven cells and small ones raise the bound.
    """
    return max((auc for codes in attributes for auc in _aucs(cells, codes)), default=np.nan)


def _aucs(cells: Ints, codes: Ints) -> list[float]:
    known, shape = codes != MISSING, (cells.max() + 1, codes.max() + 1)
    counts = np.bincount(cells[known] * shape[1] + codes[known], minlength=shape[0] * shape[1])
    counts = counts.reshape(shape)
    totals = counts.sum(axis=0)
    is_scored = np.minimum(totals, known.sum() - totals) >= _MIN_SCORED_ROWS
    draws = -(-_SIMULATED_CELLS // len(counts))
    unknown = np.random.default_rng(0).binomial(counts, _UNKNOWN_SHARE, (draws, *shape))
    sizes, members = unknown.sum(axis=2, keepdims=True), unknown[:, :, is_scored]
    order = np.argsort(members / np.maximum(sizes, 1), axis=1)
    members, others = (np.take_along_axis(part, order, 1) for part in (members, sizes - members))
    concordant = (members * (others.cumsum(axis=1) - others / 2)).sum(axis=(0, 1))
    pairs = (members.sum(axis=1) * others.sum(axis=1)).sum(axis=0)
    return list(map(float, concordant / np.maximum(pairs, 1)))
