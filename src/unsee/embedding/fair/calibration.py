"""Steer the mixing forces from the leakage that is measured while the map takes shape.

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
from unsee.embedding.fair.pools import Pool, Split
from unsee.embedding.fair.repulsion import add_rows
from unsee.embedding.fair.survey import (
    NEIGHBOR_SCALES,
    Survey,
    Tally,
    excess_per_vote,
    overall_leakage,
)
from unsee.labels import MISSING
from unsee.parallel import Workers, kernel

_HEADROOM = 0.035
"""The aim lies this far below `max_leakage`, since other probes read a little more or less."""
_FIRST_STRENGTH = 2.0
_MU_GAIN, _MU_RANGE = 2.0, (-0.5, 8.0)
_LAMBDA_GAIN, _LAMBDA_RANGE = 40.0, (0.0, 40.0)
_NEAR_GAIN, _NEAR_RANGE = 1.0, (-3.0, 3.0)
_MAX_ERROR = 0.2
_CALMING_ROUNDS = 8
"""The gains halve over this many rounds with the short-range force, which damps any swing."""


def aim_for(max_leakage: float) -> float:
    """The AUC that the forces steer towards."""
    return max(0.5, max_leakage - _HEADROOM)


@dataclass
class _Strengths:
    """For each row of one split: μ and λ of the long-range force, and the short-range force's."""

    far: Floats
    near: Floats


class Calibration:
    """The strengths of both mixing forces, and the contacts on which the short one acts."""

    def __init__(
        self, graph: sparse.csr_array, pools: Sequence[Pool], max_leakage: float, workers: Workers
    ) -> None:
        self._pools, self._workers = pools, workers
        # An AUC as the excess that it corresponds to: its tangent at chance.
        self._aim = float(ndtri(aim_for(max_leakage)) / np.sqrt(2 * np.pi))
        self._most_at_first = _FIRST_STRENGTH * 2 * (1 - max_leakage)
        self._strengths = [
            [self._first_strengths(graph, pool, split) for split in pool.splits] for pool in pools
        ]
        self._contacts: list[Contacts] = []
        self._near_rounds = 0

    @property
    def far_strengths(self) -> list[Floats]:
        """μ and λ for the rows of each split, in the order of the pools."""
        return [split.far for pool in self._strengths for split in pool]

    def near_gradient(self, Y: Floats) -> Floats:
        """The short-range force at `Y`: 0 until `steer` has been told to use it."""
        gradient = np.zeros_like(Y)
        for contacts, pool, strengths in zip(
            self._contacts, self._pools, self._strengths, strict=False
        ):
            positions = Y.take(pool.rows, axis=0)
            for split, strength in zip(pool.splits, strengths, strict=True):
                part = contacts.gradient(positions, split, strength.near, self._workers)
                add_rows(gradient, pool.rows, part)
        return gradient

    def steer(self, Y: Floats, *, near: bool) -> float:
        """Adjust the strengths to the map `Y`, and return its leakage as a two-sided AUC."""
        surveys = self._workers.run(
            [partial(Survey.of, Y[pool.rows], self._workers) for pool in self._pools]
        )
        readings = self._workers.run(
            [
                partial(self._steer_split, survey, split, strength, near)
                for survey, pool, strengths in zip(
                    surveys, self._pools, self._strengths, strict=True
                )
                for split, strength in zip(pool.splits, strengths, strict=True)
            ]
        )
        if near:
            self._contacts = [Contacts.of(one.neighbors, one.distances) for one in surveys]
            self._near_rounds += 1
        return overall_leakage(readings)

    def _steer_split(
        self, survey: Survey, split: Split, strengths: _Strengths, near: bool
    ) -> tuple[Split, Tally]:
        tally = survey.tally(split)
        nearest, close, middle, wide, widest = tally.excess[survey.regions, split.codes].T
        mu, lam = strengths.far.T
        # μ answers for the wide scale, but not at the price of pairing groups off below it.
        signal = wide + np.minimum(middle + self._aim, 0) / 2
        mu[:] = np.clip(self._moved(mu, signal, _MU_GAIN), *_MU_RANGE)
        lam[:] = np.clip(self._moved(lam, widest, _LAMBDA_GAIN), *_LAMBDA_RANGE)
        if near:
            signals = np.column_stack([(nearest + close) / 2, middle])
            moved = self._moved(strengths.near, signals, _NEAR_GAIN)
            strengths.near[:] = np.clip(moved, *_NEAR_RANGE)
        return split, tally

    def _moved(self, strengths: Floats, excess: Floats, gain: float) -> Floats:
        """A step of dual ascent for `|excess| ≤ aim`: its two sides make a soft threshold."""
        gain /= 1 + self._near_rounds / _CALMING_ROUNDS
        bound = self._aim + _MAX_ERROR
        moved = strengths + gain * np.clip(excess, -bound, bound)
        return np.sign(moved) * np.maximum(np.abs(moved) - gain * self._aim, 0)

    def _first_strengths(self, graph: sparse.csr_array, pool: Pool, split: Split) -> _Strengths:
        """Start as strong as the input's neighbours leak: groups that were mixed stay unforced."""
        codes = np.full(graph.shape[0], MISSING)
        codes[pool.rows] = split.codes
        own, pooled = _edge_weights(graph.indptr, graph.indices, graph.data, codes)
        share, n_votes = split.counts / len(pool.rows), NEIGHBOR_SCALES[-1]
        gap = n_votes * (own / np.maximum(pooled, 1) - split.chance) / (1 - share)
        excess = gap * excess_per_vote(n_votes, share)
        mu = np.clip(_MU_GAIN * (excess - self._aim), 0, self._most_at_first / len(pool.splits))
        far = np.column_stack([mu, np.zeros_like(mu)]).astype(np.float32)
        return _Strengths(far[split.codes], np.zeros((len(pool.rows), len(RANKS)), np.float32))


@kernel
def _edge_weights(starts: Ints, others: Ints, p: Floats, codes: Ints) -> Floats:
    """For each group, the weight of its edges to itself, and to any row that has a group."""
    weights = np.zeros((2, codes.max() + 1))
    for i in np.flatnonzero(codes != MISSING):
        for edge in range(starts[i], starts[i + 1]):
            weights[0, codes[i]] += p[edge] * (codes[others[edge]] == codes[i])
            weights[1, codes[i]] += p[edge] * (codes[others[edge]] != MISSING)
    return weights
