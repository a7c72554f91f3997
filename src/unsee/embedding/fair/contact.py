"""The short-range force, which breaks up clumps too small for the Student kernel to see.

Within the distance of its 4th and of its 16th neighbour on the map, a row pushes its own group
away and draws the others in, by amounts that cancel where the groups are mixed. A negative strength
does the opposite, where opposite groups have paired off. Ranges that follow the local spacing suit
any density, repeated rows included.
"""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.embedding.fair.strata import Grouping
from unsee.fastmath import f32
from unsee.parallel import Workers, inlined, kernel

RANKS = (4, 16)
_WATCHED = 20
"""Neighbours that are tracked: more than the widest rank, as rows move between two searches."""
_SOFTENING = f32(0.1)
_LEAST_RANGE = 1e-6
_LEAST_ROWS_PER_TASK, _MOST_TASKS = 8192, 8


@dataclass(frozen=True)
class Contacts:
    """For each row of a stratum, its nearest others, and the force's range at each of `RANKS`."""

    neighbors: Ints
    ranges: Floats

    @classmethod
    def of(cls, neighbors: Ints, distances: Floats) -> "Contacts":
        columns = np.minimum(RANKS, distances.shape[1]) - 1
        ranges = np.ascontiguousarray(distances[:, columns] + _LEAST_RANGE, dtype=f32)
        return cls(np.ascontiguousarray(neighbors[:, :_WATCHED]), ranges)

    def gradient(
        self, Y: Floats, grouping: Grouping, strengths: Floats, workers: Workers
    ) -> Floats:
        """At the stratum's positions `Y`, with a strength for each row and rank."""
        odds = grouping.counts / (len(Y) - grouping.counts)
        # A rare group meets its own seldom, so it pushes hard and pulls gently.
        pulls = np.sqrt(np.minimum(odds, 1))
        charges = np.column_stack([-pulls, pulls / odds]).astype(f32)
        axes = tuple(range(Y.shape[1]))  # A tuple's length is compiled in, so its loops unroll.
        forces = self.neighbors, self.ranges, grouping.codes, charges, strengths

        def push_span(start: int, stop: int) -> Floats:
            gradient = np.zeros_like(Y)  # A row pushes others too, so no span may share one.
            _push(start, stop, Y, axes, *forces, gradient)
            return gradient

        size = max(_LEAST_ROWS_PER_TASK, -(-len(Y) // _MOST_TASKS))
        return reduce(iadd, workers.over(len(Y), size, push_span))


@kernel
def _push(
    start: int,
    stop: int,
    Y: Floats,
    axes: tuple[int, ...],
    neighbors: Ints,
    ranges: Floats,
    codes: Ints,
    charges: Floats,
    strengths: Floats,
    gradient: Floats,
) -> None:
    for i in range(start, stop):
        short, long = ranges[i, 0], ranges[i, 1]
        short_height = _height(strengths[i, 0], short, RANKS[0])
        long_height = _height(strengths[i, 1], long, RANKS[1])
        for place in range(neighbors.shape[1]):
            j, squared = np.uint32(neighbors[i, place]), f32(0)
            for axis in range(len(axes)):
                squared += (Y[i, axis] - Y[j, axis]) * (Y[i, axis] - Y[j, axis])
            distance = np.sqrt(squared)
            push = short_height * _profile(distance, short) + long_height * _profile(distance, long)
            push *= charges[codes[i], np.uint8(codes[i] == codes[j])]
            for axis in range(len(axes)):
                force = push * (Y[i, axis] - Y[j, axis])
                gradient[i, axis] -= force
                gradient[j, axis] += force


@inlined
def _height(strength: np.float32, reach: np.float32, rank: int) -> np.float32:
    """Scaled like the attraction at this range, which the force has to overcome."""
    return strength / (f32(1) + reach * reach) / np.sqrt(f32(rank))


@inlined
def _profile(distance: np.float32, reach: np.float32) -> np.float32:
    """The force over the distance: it falls in a line to 0 at `reach`."""
    return max(reach - distance, f32(0)) / (distance + _SOFTENING * reach)
