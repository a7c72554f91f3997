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
_REGION_ROWS = 2048
_PRIOR_MEMBERS = 200
"""A region's excess leans on the whole map's, as if that were this many more of the group."""
_MIN_SCORED_ROWS = 6
_ROWS_PER_TASK = 4096


@dataclass(frozen=True)
class Tally:
    """How well each group is told from the rest by the votes at each scale.

    `aucs` (groups × scales) is NaN for a group too small to score. `excess` (regions × groups ×
    scales) is the AUC less 0.5, to first order. Unlike the AUC it splits into regions.
    """

    aucs: Floats
    excess: Floats


@dataclass(frozen=True)
class Survey:
    """The layout of one pool: each row's nearest others, and its cell and region."""

    neighbors: Ints
    distances: Floats
    cells: Ints
    regions: Ints

    @classmethod
    def of(cls, Y: Floats, workers: Workers) -> "Survey":
        k = max(1, min(NEIGHBOR_SCALES[-1], (len(Y) - 1) // 2))
        tree = KDTree(Y, leafsize=16)
        neighbors, distances = np.empty((len(Y), k), np.int32), np.empty((len(Y), k), np.float32)

        def search_span(start: int, stop: int) -> None:
            rows = tree.indices[start:stop]
            distances[rows], neighbors[rows] = tree.query(Y[rows], range(2, k + 2))

        workers.over(len(Y), _ROWS_PER_TASK, search_span)
        cells, regions = (_boxes(tree.indices, size) for size in (_CELL_ROWS, _REGION_ROWS))
        return cls(neighbors, distances, cells, regions)

    def tally(self, split: Split) -> Tally:
        """Let each row's company vote on its group."""
        sizes = np.minimum(NEIGHBOR_SCALES, self.neighbors.shape[1])
        histograms = _count_votes(self.neighbors, self.regions, split.codes, sizes)
        aucs, excess = _judge(histograms, sizes, split)
        n_cells = self.cells.max() + 1
        if n_cells < _MIN_CELLS:
            wide_aucs, wide_excess = np.full_like(aucs[:, :1], 0.5), np.zeros_like(excess[..., :1])
        else:
            size = np.array([len(self.cells) / n_cells - 1])
            wide_aucs, wide_excess = _judge(self._count_cells(split), size, split)
        # Evenly filled cells score below 0.5 only for one who knows the group of every other row.
        aucs = np.hstack([aucs, np.maximum(wide_aucs, 0.5)])
        aucs[np.minimum(split.counts, len(self.cells) - split.counts) < _MIN_SCORED_ROWS] = np.nan
        return Tally(aucs, np.concatenate([excess, wide_excess], axis=2))

    def _count_cells(self, split: Split) -> Ints:
        """As `_count_votes`, where the voters are the other rows of a row's cell."""
        counts = np.zeros((self.cells.max() + 1, len(split.counts)), np.int64)
        np.add.at(counts, (self.cells, split.codes), 1)
        regions, groups = np.empty((len(counts), 1), np.int64), np.arange(counts.shape[1])
        regions[self.cells, 0] = self.regions
        histograms = np.zeros((regions.max() + 1, len(groups), 1, 2, counts.max() + 1), np.int32)
        others = counts.sum(axis=1, keepdims=True) - counts
        np.add.at(histograms, (regions, groups, 0, 0, counts), others)
        np.add.at(histograms, (regions, groups, 0, 1, np.maximum(counts - 1, 0)), counts)
        return histograms


def excess_per_vote(n_votes: Floats | Ints | float, share: Floats) -> Floats:
    """The AUC gained when members of a group get one more vote for it than others, on average.

    Votes are near normal, so AUC = Φ(gap / √2σ). If most are 0, AUC = 0.5 + gap / 2.
    """
    return np.minimum(0.5 / np.sqrt(np.pi * n_votes * share * (1 - share)), 0.5)


def _boxes(order: Ints, size: int) -> Ints:
    """A k-d tree halves its nodes, so 2ᵐ even runs of its order are boxes on the map."""
    count = 2 ** max(0, round(np.log2(len(order) / size)))
    boxes = np.empty(len(order), np.int64)
    boxes[order] = np.arange(len(order)) * count // len(order)
    return boxes


def _judge(histograms: Ints, sizes: Floats | Ints, split: Split) -> tuple[Floats, Floats]:
    """The AUCs and the excess, from what `_count_votes` returns."""
    n, counts = len(split.codes), split.counts[:, None]
    others, members = np.moveaxis(histograms.sum(axis=0, dtype=np.float64), 2, 0)
    aucs = (members * (np.cumsum(others, axis=2) - others / 2)).sum(axis=2) / counts / (n - counts)
    # A region's part of the gap in votes is its part of their covariance with membership.
    share = counts / n
    surplus = histograms @ np.arange(histograms.shape[-1])
    surplus = surplus - histograms.sum(axis=-1) * (sizes * share)[..., None]
    parts = surplus[..., 1] / counts - surplus[..., 0] / (n - counts)
    whole = parts.sum(axis=0) + sizes / (n - 1)  # A member has one member fewer to meet.
    trust = counts / (counts + _PRIOR_MEMBERS * len(parts))
    gaps = whole + trust * len(parts) * (parts - parts.mean(axis=0))
    return aucs, gaps * excess_per_vote(sizes, share)


@kernel
def _count_votes(neighbors: Ints, regions: Ints, codes: Ints, sizes: Ints) -> Ints:
    """Rows by region, group, scale, whether they are members, and their votes for the group."""
    votes = np.empty(codes.max() + 1, np.int64)
    histograms = np.zeros((regions.max() + 1, len(votes), len(sizes), 2, sizes[-1] + 1), np.int32)
    for i in range(len(codes)):
        votes[:] = counted = 0
        for scale, size in enumerate(sizes):
            for j in range(counted, size):
                votes[codes[neighbors[i, j]]] += 1
            counted = size
            for g in range(len(votes)):
                histograms[regions[i], g, scale, int(g == codes[i]), votes[g]] += 1
    return histograms
