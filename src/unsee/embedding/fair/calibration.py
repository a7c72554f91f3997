"""Dual ascent on the mixing forces' strengths, from the leakage measured during the fit.

Each strength is a Lagrange multiplier, for one group in one region at one scale. It grows while the
leakage there is past the aim, and falls back to 0 otherwise, so no structure is spent for nothing.
Regions matter: a map can be at chance overall, with clumps in one part and pairs in another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from unsee.arrays import Floats, Ints
from unsee.embedding.fair.contact import RANKS, Contacts
from unsee.embedding.fair.leakage import (
    NEIGHBOR_SCALES,
    Layout,
    ProbeScores,
    excess_per_vote,
    overall_leakage,
)
from unsee.embedding.fair.repulsion import add_rows
from unsee.embedding.fair.strata import Grouping, Stratum
from unsee.labels import MISSING
from unsee.parallel import Workers, kernel

_HEADROOM = 0.035
"""The aim lies this far below `max_leakage`, since other probes read a little more or less."""
_FIRST_STRENGTH = 2.0
_MU_GAIN, _MU_RANGE = 2.0, (-0.5, 8.0)
_LAMBDA_GAIN, _LAMBDA_RANGE = 40.0, (0.0, 40.0)
_NEAR_GAIN, _NEAR_RANGE = 1.0, (-3.0, 3.0)
_MAX_ERROR = 0.2
_DAMPING_ROUNDS = 8
"""The gains halve over this many rounds with the short-range force, which damps any swing."""


def aim_for(max_leakage: float) -> float:
    """The AUC that the forces steer towards."""
    return max(0.5, max_leakage - _HEADROOM)


@dataclass
class _Strengths:
    """For each row of a grouping: μ and λ of the long-range force, and the short-range force's."""

    far: Floats
    near: Floats


class Calibration:
    """The strengths of both mixing forces, and the contacts on which the short one acts."""

    def __init__(
        self,
        graph: sparse.csr_array,
        strata: Sequence[Stratum],
        max_leakage: float,
        workers: Workers,
    ) -> None:
        self._strata, self._workers = strata, workers
        # An AUC as the excess that it corresponds to: its tangent at chance.
        self._aim = float(ndtri(aim_for(max_leakage)) / np.sqrt(2 * np.pi))
        self._most_at_first = _FIRST_STRENGTH * 2 * (1 - max_leakage)
        self._strengths = [[self._initial(graph, s, g) for g in s.groupings] for s in strata]
        self._contacts: list[Contacts] = []
        self._near_rounds = 0

    @property
    def far_strengths(self) -> list[Floats]:
        """μ and λ for the rows of each grouping, in the order of the strata."""
        return [grouping.far for stratum in self._strengths for grouping in stratum]

    def near_gradient(self, Y: Floats) -> Floats:
        """The short-range force at `Y`: 0 until `update` has been told to use it."""
        gradient = np.zeros_like(Y)
        active = zip(self._contacts, self._strata, self._strengths, strict=False)
        for contacts, stratum, strengths in active:
            positions = Y.take(stratum.rows, axis=0)
            for grouping, strength in zip(stratum.groupings, strengths, strict=True):
                part = contacts.gradient(positions, grouping, strength.near, self._workers)
                add_rows(gradient, stratum.rows, part)
        return gradient

    def update(self, Y: Floats, *, near: bool) -> float:
        """Adjust the strengths to the map `Y`, and return its leakage as a two-sided AUC."""
        workers, strata = self._workers, self._strata
        layouts = workers.run([partial(Layout.of, Y[s.rows], workers) for s in strata])
        tasks = [
            partial(self._update_grouping, layout, grouping, strength, near)
            for layout, stratum, strengths in zip(layouts, strata, self._strengths, strict=True)
            for grouping, strength in zip(stratum.groupings, strengths, strict=True)
        ]
        results = workers.run(tasks)
        if near:
            self._contacts = [Contacts.of(one.neighbors, one.distances) for one in layouts]
            self._near_rounds += 1
        return overall_leakage(results)

    def _update_grouping(
        self, layout: Layout, grouping: Grouping, strengths: _Strengths, near: bool
    ) -> tuple[Grouping, ProbeScores]:
        scores = layout.score(grouping)
        nearest, close, middle, wide, widest = scores.excess[layout.regions, grouping.codes].T
        mu, lam = strengths.far.T
        # μ controls the wide scale, but not at the price of pairing groups off below it.
        signal = wide + np.minimum(middle + self._aim, 0) / 2
        mu[:] = np.clip(self._dual_step(mu, signal, _MU_GAIN), *_MU_RANGE)
        lam[:] = np.clip(self._dual_step(lam, widest, _LAMBDA_GAIN), *_LAMBDA_RANGE)
        if near:
            signals = np.column_stack([(nearest + close) / 2, middle])
            moved = self._dual_step(strengths.near, signals, _NEAR_GAIN)
            strengths.near[:] = np.clip(moved, *_NEAR_RANGE)
        return grouping, scores

    def _dual_step(self, strengths: Floats, excess: Floats, gain: float) -> Floats:
        """A step of dual ascent for `|excess| ≤ aim`: its two sides make a soft threshold."""
        gain /= 1 + self._near_rounds / _DAMPING_ROUNDS
        bound = self._aim + _MAX_ERROR
        moved = strengths + gain * np.clip(excess, -bound, bound)
        return np.sign(moved) * np.maximum(np.abs(moved) - gain * self._aim, 0)

    def _initial(self, graph: sparse.csr_array, stratum: Stratum, grouping: Grouping) -> _Strengths:
        """Strengths in proportion to the input's leakage, so that mixed groups stay unforced."""
        codes = np.full(graph.shape[0], MISSING)
        codes[stratum.rows] = grouping.codes
        own, labelled = _edge_weights(graph.indptr, graph.indices, graph.data, codes)
        share, n_votes = grouping.counts / len(stratum.rows), NEIGHBOR_SCALES[-1]
        gap = n_votes * (own / np.maximum(labelled, 1) - grouping.chance) / (1 - share)
        excess = gap * excess_per_vote(n_votes, share)
        most = self._most_at_first / len(stratum.groupings)
        mu = np.clip(_MU_GAIN * (excess - self._aim), 0, most)
        far = np.column_stack([mu, np.zeros_like(mu)]).astype(np.float32)[grouping.codes]
        return _Strengths(far, np.zeros((len(far), len(RANKS)), np.float32))


@kernel
def _edge_weights(starts: Ints, others: Ints, p: Floats, codes: Ints) -> Floats:
    """For each group, the weight of its edges to itself, and to any row that has a group."""
    weights = np.zeros((2, codes.max() + 1))
    for i in np.flatnonzero(codes != MISSING):
        for edge in range(starts[i], starts[i + 1]):
            weights[0, codes[i]] += p[edge] * (codes[others[edge]] == codes[i])
            weights[1, codes[i]] += p[edge] * (codes[others[edge]] != MISSING)
    return weights
