"""Leakage on the map: how well a row's neighbourhood predicts its group.

There are seven probes. Five are votes: of four numbers of neighbours, and of a row's cell.
Two use local density alone, since a group can be mixed in and yet sit at a cluster's rim.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from unsee.arrays import Floats, Ints
from unsee.embedding.fair.strata import Grouping
from unsee.parallel import Workers, kernel

NEIGHBOR_SCALES = (1, 3, 8, 32)
SPACING_RANKS = (2, 8)
_CELL_ROWS = 256
"""The widest scale is a cell of about this many rows: it sees gentle slopes and rare groups."""
_PARTS = 12
"""A row's neighbours are at most 1 / this of its stratum, so that they stay local."""
_REGION_ROWS = 2048
_PRIOR_MEMBERS = 200
"""A region's excess shrinks towards the whole map's, with a prior worth this many group members."""
_MIN_SCORED_ROWS = 6
_SCORED_STRATUM_ROWS = 200
"""A smaller stratum's AUC is mostly noise, so it counts only towards the mean over strata."""
_ROWS_PER_TASK = 1024


@dataclass(frozen=True)
class ProbeScores:
    """The probes' one-vs-rest AUCs for each group.

    `aucs` (groups × probes) is NaN for a group too small to score. `excess` (regions × groups ×
    votes) is the AUC less 0.5, to first order. Unlike the AUC it splits into regions.
    """

    aucs: Floats
    excess: Floats

    @property
    def mean_aucs(self) -> Floats:
        """For each probe, the mean over the groups that can be scored; NaN if none can."""
        scored = self.aucs[~np.isnan(self.aucs[:, 0])]
        # Where one group is denser another is sparser, and the two must not cancel.
        spacings = scored[:, -len(SPACING_RANKS) :]
        np.maximum(spacings, 1 - spacings, out=spacings)
        return scored.mean(axis=0) if len(scored) else self.aucs[0]

    @property
    def leakage(self) -> float:
        """The two-sided AUC of the worst probe."""
        return 0.5 + float(np.abs(self.mean_aucs - 0.5).max())


@dataclass(frozen=True)
class Layout:
    """One stratum on the map: each row's nearest neighbours, and its cell and region.

    `sparsity` (rows × `SPACING_RANKS`) is the centred rank of the distance to that neighbour.
    """

    neighbors: Ints
    distances: Floats
    sparsity: Floats
    cells: Ints
    regions: Ints

    @classmethod
    def of(cls, Y: Floats, workers: Workers) -> "Layout":
        widest = max(len(Y) // _PARTS, 2)
        k = min(NEIGHBOR_SCALES[-1], widest, len(Y) - 1)
        tree = KDTree(Y, leafsize=16)
        neighbors, distances = np.empty((len(Y), k), np.int32), np.empty((len(Y), k), np.float32)

        def search_span(start: int, stop: int) -> None:
            rows = tree.indices[start:stop]
            distances[rows], neighbors[rows] = tree.query(Y[rows], range(2, k + 2))

        workers.over(len(Y), _ROWS_PER_TASK, search_span)
        spacings = distances[:, np.minimum(SPACING_RANKS, k) - 1].T
        ranks = np.column_stack(workers.run([partial(rankdata, one) for one in spacings]))
        cells = _boxes(tree.indices, min(_CELL_ROWS, 2 * widest))
        regions = _boxes(tree.indices, _REGION_ROWS)
        return cls(neighbors, distances, ranks - (len(Y) + 1) / 2, cells, regions)

    @property
    def sizes(self) -> Floats:
        """The number of voters at each scale."""
        in_cell = len(self.cells) / (self.cells.max() + 1) - 1
        return np.append(np.minimum(NEIGHBOR_SCALES, self.neighbors.shape[1]), in_cell)

    def score(self, grouping: Grouping) -> ProbeScores:
        """Score every probe on every group."""
        sizes = self.sizes[:-1].astype(int)
        histograms = _count_votes(self.neighbors, self.regions, grouping.codes, sizes)
        aucs, excess = _vote_aucs(histograms, sizes, grouping)
        wide_aucs, wide_excess = _vote_aucs(self._count_cells(grouping), self.sizes[-1:], grouping)
        # Evenly filled cells score below 0.5 only for one who knows the group of every other row.
        aucs = np.hstack([aucs, np.maximum(wide_aucs, 0.5), self._spacing_aucs(grouping)])
        fewest = np.minimum(grouping.counts, len(self.cells) - grouping.counts)
        aucs[fewest < _MIN_SCORED_ROWS] = np.nan
        return ProbeScores(aucs, np.concatenate([excess, wide_excess], axis=2))

    def _spacing_aucs(self, grouping: Grouping) -> Floats:
        """The Mann–Whitney AUC of local density, shrunk by its null variance as it is unsigned."""
        pairs = (grouping.counts * (len(self.cells) - grouping.counts))[:, None]
        gap = np.column_stack([np.bincount(grouping.codes, one) for one in self.sparsity.T]) / pairs
        null_variance = (len(self.cells) + 1) / (12 * pairs)
        return 0.5 + gap * (1 - null_variance / np.maximum(gap**2, null_variance))

    def _count_cells(self, grouping: Grouping) -> Ints:
        """As `_count_votes`, where the voters are the other rows of a row's cell."""
        counts = np.zeros((self.cells.max() + 1, len(grouping.counts)), np.int64)
        np.add.at(counts, (self.cells, grouping.codes), 1)
        regions, groups = np.empty((len(counts), 1), np.int64), np.arange(counts.shape[1])
        regions[self.cells, 0] = self.regions
        histograms = np.zeros((regions.max() + 1, len(groups), 1, 2, counts.max() + 1), np.int32)
        others = counts.sum(axis=1, keepdims=True) - counts
        np.add.at(histograms[:, :, 0, 0], (regions, groups, counts), others)
        np.add.at(histograms[:, :, 0, 1], (regions, groups, np.maximum(counts - 1, 0)), counts)
        return histograms


def overall_leakage(results: Iterable[tuple[Grouping, ProbeScores]]) -> float:
    """The worst two-sided AUC of any attribute: in any large stratum, or on average over strata.

    NaN if no group can be scored.
    """
    by_attribute = defaultdict(list)
    for grouping, scores in results:
        if not np.isnan(scores.leakage):
            by_attribute[grouping.attribute].append((len(grouping.codes), scores.mean_aucs))
    judged = []
    for strata in by_attribute.values():
        sizes, aucs = map(np.array, zip(*strata, strict=True))
        judged += [np.average(aucs, axis=0, weights=sizes), *aucs[sizes >= _SCORED_STRATUM_ROWS]]
    return 0.5 + float(np.abs(np.array(judged) - 0.5).max()) if judged else np.nan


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


def _vote_aucs(histograms: Ints, sizes: Floats | Ints, grouping: Grouping) -> tuple[Floats, Floats]:
    """The AUCs and the excess, from what `_count_votes` returns."""
    n, counts = len(grouping.codes), grouping.counts[:, None]
    others, members = np.moveaxis(histograms.sum(axis=0, dtype=np.float64), 2, 0)
    aucs = (members * (np.cumsum(others, axis=2) - others / 2)).sum(axis=2) / counts / (n - counts)
    # A region's part of the gap in votes is its part of their covariance with membership.
    share = counts / n
    surplus = histograms @ np.arange(histograms.shape[-1])
    surplus = surplus - histograms.sum(axis=-1) * (sizes * share)[..., None]
    parts = surplus[..., 1] / counts - surplus[..., 0] / (n - counts)
    whole = parts.sum(axis=0) + sizes / (n - 1)  # A member has one member fewer to meet.
    weight = counts / (counts + _PRIOR_MEMBERS * len(parts))
    gaps = whole + weight * len(parts) * (parts - parts.mean(axis=0))
    return aucs, gaps * excess_per_vote(sizes, share)


@kernel
def _count_votes(neighbors: Ints, regions: Ints, codes: Ints, sizes: Ints) -> Ints:
    """Histograms of rows by region, group, scale, membership, and votes for the group."""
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
