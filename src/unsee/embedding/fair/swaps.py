"""The last resort: let rows of different groups trade places until the leakage is low enough.

Forces can stall, as when an island lacks a group, or swing, as when two groups form smooth sheets
that snap onto and off each other. Swaps leave the cloud of points as it is, so its neighbours are
found once and the effect of each swap is quick to find. The shortest useful swaps are made first.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from unsee.arrays import Floats, Ints
from unsee.embedding.fair.leakage import NEIGHBOR_SCALES, SPACING_RANKS, Layout, excess_per_vote
from unsee.embedding.fair.strata import Grouping
from unsee.parallel import inlined, kernel

_SWEEPS = 40
_FIRST_PRICE, _PRICE_GROWTH = 0.3, 1.3
"""What a row's share of the squared excess costs, against a move by one neighbourhood's radius."""
_LEAST_TRIALS = 5000
_FAR_TRIALS = 0.2
_CELL_PROBE = len(NEIGHBOR_SCALES)


class _Edges(NamedTuple):
    """For each site, other sites, and the first scale at which each pair are neighbours."""

    starts: Ints
    others: Ints
    scales: Ints


class _Sites(NamedTuple):
    """What swaps do not change."""

    Y: Floats
    radii: Floats
    cells: Ints
    sparsity: Floats
    outward: _Edges
    inward: _Edges


class _State(NamedTuple):
    """The row at each site, and all that follows. All groupings share one numbering."""

    rows: Ints
    groups: Ints  # sites × groupings
    shares: Floats
    surplus: Floats  # cells × groups: members past the group's share
    excess: Floats  # groups × probes: the AUC less 0.5
    slopes: Floats  # the excess for one unit of Σ e_i e_j or Σ e_i · sparsity; e = member − share


def swap_until_mixed(
    Y: Floats, groupings: Sequence[Grouping], layout: Layout, limit: float, rng: np.random.Generator
) -> Floats:
    """The positions `Y` of one stratum, dealt anew so no grouping leaks past the AUC `limit`."""
    sites, rows = _sites(Y, layout), np.arange(len(Y))
    for sweep in range(_SWEEPS):
        dealt = [replace(grouping, codes=grouping.codes[rows]) for grouping in groupings]
        scores = [layout.score(grouping) for grouping in dealt]
        if not any(score.leakage > limit for score in scores):
            break
        state = _state(rows, dealt, layout, np.vstack([score.aucs for score in scores]))
        # A swap's effect on the AUC is known only to first order, so aim inside the limit.
        slack = (limit - 0.5) * max(0, 0.7 - sweep / _SWEEPS)
        price = len(Y) * _FIRST_PRICE * _PRICE_GROWTH**sweep / len(state.shares)
        _sweep(sites, state, *_trials(layout, rng), slack, price)
    return Y[np.argsort(rows)]


def _sites(Y: Floats, layout: Layout) -> _Sites:
    n, k = layout.neighbors.shape
    scales = np.searchsorted(layout.sizes[:-1], np.arange(1, k + 1)).astype(np.int8)
    graph = sparse.csr_array(
        (np.tile(scales, n), layout.neighbors.ravel(), np.arange(n + 1) * k), shape=(n, n)
    )
    edges = (_Edges(way.indptr, way.indices, way.data) for way in (graph, graph.T.tocsr()))
    radii = layout.distances[:, k // 2] + np.finfo(np.float32).eps
    return _Sites(Y, radii, layout.cells, layout.sparsity, *edges)


def _state(rows: Ints, groupings: Sequence[Grouping], layout: Layout, aucs: Floats) -> _State:
    firsts = np.cumsum([0] + [len(grouping.counts) for grouping in groupings[:-1]])
    groups = np.column_stack([grouping.codes for grouping in groupings]) + firsts
    shares = np.concatenate([grouping.counts for grouping in groupings]) / len(rows)
    surplus: Floats = np.outer(np.bincount(layout.cells), -shares).astype(float)
    np.add.at(surplus, (layout.cells[:, None], groups), 1)
    u = shares[:, None]
    per_unit = np.hstack(
        [excess_per_vote(layout.sizes, u), np.full((len(u), len(SPACING_RANKS)), 1 / len(rows))]
    )
    slopes = np.where(np.isnan(aucs), 0, per_unit / (len(rows) * u * (1 - u)))
    return _State(rows, groups, shares, surplus, np.nan_to_num(aucs - 0.5), slopes)


def _trials(layout: Layout, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Pairs of sites: most are neighbours, at ranks spread evenly on a log scale."""
    n, k = layout.neighbors.shape
    firsts = rng.integers(n, size=max(n, _LEAST_TRIALS))
    near = layout.neighbors[firsts, ((k + 1) ** rng.random(len(firsts))).astype(int) - 1]
    return firsts, np.where(
        rng.random(len(near)) < _FAR_TRIALS, rng.integers(n, size=len(near)), near
    )


@kernel
def _sweep(
    sites: _Sites, state: _State, firsts: Ints, seconds: Ints, slack: float, price: float
) -> None:
    groups, rows = state.groups, state.rows
    changes = np.empty_like(state.excess)
    for trial in range(len(firsts)):
        i, j = firsts[trial], seconds[trial]
        gain = 0.0
        for column in range(groups.shape[1]):
            if groups[i, column] != groups[j, column]:
                gain += _gain(sites, state, column, i, j, slack, changes)
                gain += _gain(sites, state, column, j, i, slack, changes)
        if gain <= 0:
            continue
        moved = _distance(sites, rows[i], j) + _distance(sites, rows[j], i)
        if price * gain > moved - _distance(sites, rows[i], i) - _distance(sites, rows[j], j):
            rows[i], rows[j] = rows[j], rows[i]
            for column in range(groups.shape[1]):
                if groups[i, column] != groups[j, column]:
                    _move(sites, state, groups[i, column], i, j, changes)
                    _move(sites, state, groups[j, column], j, i, changes)
                    groups[i, column], groups[j, column] = groups[j, column], groups[i, column]


@inlined
def _gain(
    sites: _Sites,
    state: _State,
    column: int,
    source: int,
    target: int,
    slack: float,
    changes: Floats,
) -> float:
    """The fall in a group's squared excess if its member at `source` goes to `target`.

    Leaves the change of the excess in the group's row of `changes`.
    """
    g = state.groups[source, column]
    change = changes[g]
    change[:] = 0
    for edges in (sites.outward, sites.inward):
        for site, sign in ((source, -1), (target, 1)):
            for edge in range(edges.starts[site], edges.starts[site + 1]):
                other = edges.others[edge]
                is_member = state.groups[other, column] == g and other != source
                change[edges.scales[edge]] += sign * (is_member - state.shares[g])
    for scale in range(1, _CELL_PROBE):
        change[scale] += change[scale - 1]
    here, there = sites.cells[source], sites.cells[target]
    if here != there:
        change[_CELL_PROBE] = 2 * (state.surplus[there, g] - state.surplus[here, g] + 1)
    for rank in range(sites.sparsity.shape[1]):
        change[_CELL_PROBE + 1 + rank] = sites.sparsity[target, rank] - sites.sparsity[source, rank]
    gain = 0.0
    for probe in range(len(change)):
        change[probe] *= state.slopes[g, probe]
        before, after = state.excess[g, probe], state.excess[g, probe] + change[probe]
        if probe != _CELL_PROBE:
            before, after = abs(before), abs(after)
        gain += max(before - slack, 0) ** 2 - max(after - slack, 0) ** 2
    return gain


@inlined
def _move(sites: _Sites, state: _State, g: int, source: int, target: int, changes: Floats) -> None:
    state.surplus[sites.cells[source], g] -= 1
    state.surplus[sites.cells[target], g] += 1
    for probe in range(changes.shape[1]):
        state.excess[g, probe] += changes[g, probe]


@inlined
def _distance(sites: _Sites, home: int, site: int) -> float:
    """How far a row is from where the forces put it, in radii of its neighbourhood there."""
    squared = 0.0
    for axis in range(sites.Y.shape[1]):
        squared += (sites.Y[home, axis] - sites.Y[site, axis]) ** 2
    return np.sqrt(squared) / sites.radii[home]
