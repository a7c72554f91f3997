"""The short-range force, which breaks up clumps too small for the Student kernel to see.

Within the distance of its 4th and of its 16th neighbour on the map, a row pushes its own group
away and draws the others in, by amounts that cancel where the groups are mixed. A negative strength
does the opposite, where opposite groups have paired off. Ranges that follow the local spacing suit
any density, repeated rows included.
"""

from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.compute import kernel
from unsee.embedding.fair.pools import Split
from unsee.embedding.fastmath import f32

RANKS = (4, 16)
_WATCHED = 20
"""Neighbours that are tracked: more than the widest rank, as rows move between two searches."""
_SOFTENING = f32(0.1)
_LEAST_RANGE = 1e-6


@dataclass(frozen=True)
class Contacts:
    """For each row of a pool, its nearest others, and the force's range at each of `RANKS`."""

    neighbors: Ints
    ranges: Floats

    @classmethod
    def of(cls, neighbors: Ints, distances: Floats) -> "Contacts":
        columns = np.minimum(RANKS, distances.shape[1]) - 1
        ranges = np.ascontiguousarray(distances[:, columns] + _LEAST_RANGE, dtype=f32)
        return cls(np.ascontiguousarray(neighbors[:, :_WATCHED]), ranges)

    def gradient(self, Y: Floats, split: Split, strengths: Floats) -> Floats:
        """At the pool's positions `Y`, with a strength for each row and rank."""
        odds = split.counts / (len(Y) - split.counts)
        # A rare group meets its own seldom, so it pushes hard and pulls gently.
        pulls = np.sqrt(np.minimum(odds, 1))
        charges = np.column_stack([-pulls, pulls / odds]).astype(f32)
        gradient = np.zeros_like(Y)
        _push(Y, self.neighbors, self.ranges, split.codes, charges, strengths, gradient)
        return gradient


@kernel
def _push(
    Y: Floats,
    neighbors: Ints,
    ranges: Floats,
    codes: Ints,
    charges: Floats,
    strengths: Floats,
    gradient: Floats,
) -> None:
    k, n_axes = neighbors.shape[1], Y.shape[1]
    offsets, distances, pushes = np.empty((n_axes, k), f32), np.empty(k, f32), np.empty(k, f32)
    for i in range(len(Y)):
        distances[:] = pushes[:] = 0
        for axis in range(n_axes):
            for j in range(k):
                offsets[axis, j] = Y[i, axis] - Y[np.uint32(neighbors[i, j]), axis]
                distances[j] += offsets[axis, j] * offsets[axis, j]
        for j in range(k):
            distances[j] = np.sqrt(distances[j])
        for band, rank in enumerate(RANKS):
            reach = ranges[i, band]
            # Scaled like the attraction at this range, which it has to overcome.
            height = strengths[i, band] / (f32(1) + reach * reach) / np.sqrt(f32(rank))
            for j in range(k):
                overlap = max(reach - distances[j], f32(0))
                pushes[j] += height * overlap / (distances[j] + _SOFTENING * reach)
        for j in range(k):
            pushes[j] *= charges[codes[i], np.uint8(codes[i] == codes[np.uint32(neighbors[i, j])])]
        for axis in range(n_axes):
            total = f32(0)
            for j in range(k):
                total += pushes[j] * offsets[axis, j]
                gradient[np.uint32(neighbors[i, j]), axis] += pushes[j] * offsets[axis, j]
            gradient[i, axis] -= total
