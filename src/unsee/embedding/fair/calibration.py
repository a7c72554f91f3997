"""Steer the mixing forces from the leakage that is measured while the map takes shape.

Each strength is a Lagrange multiplier, for one group in one region at one scale. It grows while the
leakage there is past the aim, and falls back to 0 otherwise, so no structure is spent for nothing.
Regions matter: a map can be at chance overall, with clumps in one part and pairs in another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from unsee.arrays import Floats, Ints
from unsee.compute import Workers
from unsee.embedding.fair.contact import RANKS, Contacts
from unsee.embedding.fair.pools import Pool, Split
from unsee.embedding.fair.repulsion import add_rows
from unsee.embedding.fair.survey import Survey, Tally

HEADROOM = 0.035
"""The aim lies this far below `max_leakage`, since other probes read a little more or less."""
_FIRST_STRENGTH = 1.5
_FAR_GAIN, _MAX_FAR = 2.0, 8.0
_NEAR_GAIN, _MAX_NEAR = 1.0, 3.0
_MAX_ERROR = 0.2
_REGION_ROWS = 1000
_PRIOR_ROWS = 5
"""A region's mean counts this many more rows at chance, which calms the smallest groups."""
_SCORED_POOL_ROWS = 200
"""A smaller pool's AUC is mostly luck, so it counts only towards the mean over pools."""


@dataclass
class _Strengths:
    """For each row of one split: μ of the long-range force, and the short-range force's."""

    far: Floats
    near: Floats


class Calibration:
    """The strengths of both mixing forces, and the contacts on which the short one acts."""

    def __init__(self, pools: Sequence[Pool], max_leakage: float, workers: Workers) -> None:
        self._pools, self._workers = pools, workers
        # An AUC as the excess that it corresponds to: its tangent at chance.
        self._aim = float(ndtri(max(0.5, max_leakage - HEADROOM)) / np.sqrt(2 * np.pi))
        first = _FIRST_STRENGTH * 2 * (1 - max_leakage)
        self._strengths = [
            [
                _Strengths(
                    np.full(len(pool.rows), first / len(pool.splits), np.float32),
                    np.zeros((len(pool.rows), len(RANKS)), np.float32),
                )
                for _ in pool.splits
            ]
            for pool in pools
        ]
        self._contacts: list[Contacts] = []

    @property
    def far_strengths(self) -> list[Floats]:
        """μ for the rows of each split, in the order of the pools."""
        return [split.far for pool in self._strengths for split in pool]

    def near_gradient(self, Y: Floats) -> Floats:
        """The short-range force at `Y`: 0 until `steer` has been told to use it."""
        gradient = np.zeros_like(Y)
        for contacts, pool, strengths in zip(
            self._contacts, self._pools, self._strengths, strict=False
        ):
            positions = Y.take(pool.rows, axis=0)
            for split, strength in zip(pool.splits, strengths, strict=True):
                add_rows(gradient, pool.rows, contacts.gradient(positions, split, strength.near))
        return gradient

    def steer(self, Y: Floats, *, near: bool) -> float:
        """Adjust the strengths to the map `Y`, and return its leakage as a two-sided AUC."""
        surveys = self._workers.run(
            [partial(Survey.of, Y[pool.rows], self._workers) for pool in self._pools]
        )
        readings: dict[str, list[tuple[int, Floats]]] = {}
        for survey, pool, strengths in zip(surveys, self._pools, self._strengths, strict=True):
            for split, strength in zip(pool.splits, strengths, strict=True):
                tally = survey.tally(split)
                self._adjust(strength, _regional_means(tally, split, survey.order), near)
                scored = tally.aucs[~np.isnan(tally.aucs[:, 0])]
                if len(scored):
                    reading = len(pool.rows), scored.mean(axis=0)
                    readings.setdefault(split.attribute, []).append(reading)
        if near:
            self._contacts = [Contacts.of(one.neighbors, one.distances) for one in surveys]
        return max(map(_leakage, readings.values()), default=np.nan)

    def _adjust(self, strengths: _Strengths, excess: Floats, near: bool) -> None:
        error = np.clip(excess[:, 2:].max(axis=1) - self._aim, -_MAX_ERROR, _MAX_ERROR)
        strengths.far[:] = np.clip(strengths.far + _FAR_GAIN * error, 0, _MAX_FAR)
        if near:
            # A soft threshold: the multiplier of a constraint that has two sides.
            bound = self._aim + _MAX_ERROR
            moved = strengths.near + _NEAR_GAIN * np.clip(excess[:, :2], -bound, bound)
            size = np.clip(np.abs(moved) - _NEAR_GAIN * self._aim, 0, _MAX_NEAR)
            strengths.near[:] = np.sign(moved) * size


def _regional_means(tally: Tally, split: Split, order: Ints) -> Floats:
    """For each row, the mean excess over the nearby rows of its group."""
    by_group = order[np.argsort(split.codes[order], kind="stable")]
    ends = np.cumsum(split.counts)
    starts = np.concatenate(
        [
            np.linspace(end - count, end, max(1, count // _REGION_ROWS), endpoint=False, dtype=int)
            for count, end in zip(split.counts, ends, strict=True)
        ]
    )
    sizes = np.diff(starts, append=len(order))
    sums = np.add.reduceat(tally.excess.take(by_group, axis=0), starts)
    means = np.empty_like(tally.excess)
    means[by_group] = np.repeat(sums / (sizes + _PRIOR_ROWS)[:, None], sizes, axis=0)
    return means


def _leakage(readings: Sequence[tuple[int, Floats]]) -> float:
    """The worst scale, in the worst large pool or on average, from pools' sizes and AUCs."""
    sizes, aucs = map(np.array, zip(*readings, strict=True))
    judged = np.vstack([np.average(aucs, axis=0, weights=sizes), aucs[sizes >= _SCORED_POOL_ROWS]])
    return 0.5 + float(np.abs(judged - 0.5).max())
