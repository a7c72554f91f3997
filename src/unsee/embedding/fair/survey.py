"""Measure how well a row's company on the map reveals its group, at four scales."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from unsee.arrays import Floats, Ints
from unsee.compute import Workers, kernel
from unsee.embedding.fair.pools import Split

NEIGHBOR_SCALES = (2, 8, 32)
_CELL_ROWS = 256
"""The widest scale is a cell of about this many rows: it sees gentle slopes and rare groups."""
_MIN_CELLS = 4
_MIN_SCORED_ROWS = 6
_ROWS_PER_TASK = 4096


@dataclass(frozen=True)
class Survey:
    """The layout of one pool. Rows that are close in `order` are close on the map."""

    neighbors: Ints
    distances: Floats
    order: Ints

    @classmethod
    def of(cls, Y: Floats, workers: Workers) -> "Survey":
        k = max(1, min(NEIGHBOR_SCALES[-1], (len(Y) - 1) // 2))
        tree = KDTree(Y, leafsize=16)
        neighbors, distances = np.empty((len(Y), k), np.int32), np.empty((len(Y), k), np.float32)

        def search_span(start: int, stop: int) -> None:
            rows = tree.indices[start:stop]
            distances[rows], neighbors[rows] = tree.query(Y[rows], range(2, k + 2))

        workers.over(len(Y), _ROWS_PER_TASK, search_span)
        return cls(neighbors, distances, tree.indices)

    def tally(self, split: Split) -> "Tally":
        """Let each row's company vote on its group."""
        sizes = np.minimum(NEIGHBOR_SCALES, self.neighbors.shape[1])
        own, histograms = _count_neighbors(self.neighbors, split.codes, len(split.counts), sizes)
        aucs = _aucs(histograms, split.counts)
        if len(own) < _MIN_CELLS * _CELL_ROWS:  # Too few rows for a wider scale than the third.
            return Tally(_excess(own, sizes, split)[:, [0, 1, 2, 2]], aucs[:, [0, 1, 2, 2]])
        own_in_cell, size, histogram = self._count_cells(split)
        excess = _excess(np.column_stack([own, own_in_cell]), np.append(sizes, size), split)
        return Tally(excess, np.hstack([aucs, _aucs(histogram, split.counts)]))

    def _count_cells(self, split: Split) -> tuple[Ints, float, Ints]:
        """The tree halves its nodes, so 2ᵐ even runs of its order are its cells."""
        n, n_groups = len(self.order), len(split.counts)
        n_cells = 2 ** round(np.log2(n / _CELL_ROWS))
        cells = np.empty(n, np.int64)
        cells[self.order] = np.arange(n) * n_cells // n
        counts = np.bincount(cells * n_groups + split.codes, minlength=n_cells * n_groups)
        counts = counts.reshape(n_cells, n_groups)
        histogram = np.zeros((n_groups, 1, 2, counts.max() + 1), np.int64)
        groups = np.arange(n_groups)
        np.add.at(histogram, (groups, 0, 0, counts), counts.sum(axis=1, keepdims=True) - counts)
        np.add.at(histogram, (groups, 0, 1, np.maximum(counts - 1, 0)), counts)
        return counts[cells, split.codes] - 1, n / n_cells - 1, histogram


@dataclass(frozen=True)
class Tally:
    """`aucs` (groups × scales) is NaN for a group too small to score.

    The mean of `excess` (rows × scales) over any rows of one group is, to first order, the AUC
    there less 0.5. Unlike the AUC it can be taken region by region.
    """

    excess: Floats
    aucs: Floats


def _excess(own: Ints, sizes: Floats, split: Split) -> Floats:
    share = (split.counts / len(own))[:, None]
    # Votes are near normal, and AUC = Φ(gap / √2σ). If most are 0, AUC = 0.5 + gap / 2.
    slope = np.minimum(0.5 / np.sqrt(np.pi * sizes * share * (1 - share)), 0.5) / (1 - share)
    expected = split.chance[:, None] * sizes
    return (own - expected.take(split.codes, axis=0)) * slope.take(split.codes, axis=0)


def _aucs(histograms: Ints, counts: Ints) -> Floats:
    """From counts of rows by group, scale, whether they are members, and votes for the group."""
    others, members = histograms[:, :, 0], histograms[:, :, 1]
    beaten = np.cumsum(others, axis=2) - others / 2
    rest = counts.sum() - counts
    aucs = (members * beaten).sum(axis=2) / (counts * rest)[:, None]
    return np.where(np.minimum(counts, rest)[:, None] >= _MIN_SCORED_ROWS, aucs, np.nan)


@kernel
def _count_neighbors(neighbors: Ints, codes: Ints, n_groups: int, sizes: Ints) -> tuple[Ints, Ints]:
    """Each row's votes for its own group at each scale, and the histograms for `_aucs`."""
    own = np.empty((len(codes), len(sizes)), np.int64)
    histograms = np.zeros((n_groups, len(sizes), 2, sizes[-1] + 1), np.int64)
    votes = np.empty(n_groups, np.int64)
    for i in range(len(codes)):
        votes[:] = counted = 0
        for scale, size in enumerate(sizes):
            for j in range(counted, size):
                votes[codes[neighbors[i, j]]] += 1
            counted, own[i, scale] = size, votes[codes[i]]
            for g in range(n_groups):
                histograms[g, scale, int(g == codes[i]), votes[g]] += 1
    return own, histograms
