"""How binned columns go with each other, and with the groups."""

from collections.abc import Sequence

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.repair.bins import Bins
from unsee.repair.groups import Groups

_EXPECTED_ROWS = 5
_RANKED_ROWS = 10_000


def divergences(codes: Ints, groups: Groups) -> tuple[Floats, Floats]:
    """The χ² divergence of each group's `codes` from all, less what chance gives; and its size."""
    width, height = codes.max() + 1, groups.n_groups
    counts = np.bincount(groups.codes * width + codes, groups.weights, height * width)
    counts = counts.reshape(height, width)
    counts = counts[:, counts.sum(axis=0) > 0]
    sizes, pooled = np.maximum(counts.sum(axis=1), 1e-9), counts.sum(axis=0) / counts.sum()
    found = ((counts / sizes[:, None] - pooled) ** 2 / pooled).sum(axis=1)
    squares = np.bincount(groups.codes, groups.weights**2, height)
    chance = (len(pooled) - 1) * squares / sizes**2 * (1 - sizes / sizes.sum())
    return np.maximum(found - chance, 0), sizes


def most_related(codes: Ints, column: int, others: Sequence[int], limit: int) -> list[int]:
    """At most `limit` of the columns `others`: those with the largest χ² against `column`."""
    if len(others) <= limit:
        return list(others)
    few = codes[:: -(-len(codes) // _RANKED_ROWS)]

    def strength(other: int) -> float:
        counts, expected = _contingency(few[:, other], few[:, column])
        freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        return float(((counts - expected) ** 2 / np.maximum(expected, 1)).sum() - freedom)

    return sorted(others, key=strength)[-limit:]


def impossible_pairs(inputs: Ints, given: Sequence[Bins], codes: Ints, own: Bins) -> Ints:
    """Pairs of bins that the data rule out, such as husband and unmarried.

    A pair must be absent, though chance would give it several rows; or else no pair of the two
    columns may occur just once, so that by Good–Turing none is still to come. The first of each is
    numbered through the bins of all `given` columns.
    """
    found, start = [np.empty((0, 2), np.int64)], 0
    for column, bins in zip(inputs.T, given, strict=False):
        counts, expected = _contingency(column, codes, (len(bins.sizes), len(own.sizes)))
        is_telling = (expected >= _EXPECTED_ROWS) | ((expected > 0) & (counts != 1).all())
        found.append(np.argwhere((counts == 0) & is_telling) + np.array([start, 0]))
        start += len(bins.sizes)
    return np.vstack(found)


def _contingency(
    first: Ints, second: Ints, shape: tuple[int, int] | None = None
) -> tuple[Ints, Floats]:
    """The counts of each pair of codes, and those that independence would give."""
    height, width = shape or (first.max() + 1, second.max() + 1)
    counts = np.bincount(first * width + second, minlength=height * width).reshape(height, width)
    return counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)
