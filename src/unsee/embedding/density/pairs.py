"""Kernel sums pair by pair, in any dimension: exact, or with tree nodes for far rows."""

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.embedding.tree import Opening, Tree, build_tree, gather, own_rows, student_opening
from unsee.fastmath import f32
from unsee.parallel import Workers, inlined, kernel

_LEAVES_PER_TASK = 256


class PairDensity:
    """Time grows with n² if `exact`, and else with n log n."""

    def __init__(self, Y: Floats, workers: Workers, *, exact: bool = False) -> None:
        self._tree, self._workers = build_tree(Y), workers
        self._opening = Opening(0.0, 0.0, 0.0) if exact else student_opening(Y.shape[1])
        self.sums = np.empty(len(Y), f32)
        self._sweep(np.empty(0, f32), self.sums.reshape(-1, 1))

    def gradient(self, charges: Floats) -> Floats:
        """The gradient of `Σ_i charges[i] · sums[i]` with respect to the points."""
        gradient = np.empty((len(charges), len(self._tree.centres)), f32)
        self._sweep(_body_charges(self._tree, charges), gradient)
        return gradient

    def _sweep(self, charges: Floats, out: Floats) -> None:
        leaves = self._tree.leaves

        def sweep_span(start: int, stop: int) -> None:
            _sweep(self._tree, leaves[start:stop], self._opening, charges, out)

        self._workers.over(len(leaves), _LEAVES_PER_TASK, sweep_span)


@kernel
def _body_charges(tree: Tree, charges: Floats) -> Floats:
    n = len(charges)
    totals, running = np.empty(len(tree.masses), f32), np.zeros(n + 1)
    for place in range(n):
        totals[place] = charges[tree.order[place]]
        running[place + 1] = running[place] + totals[place]
    for node in range(len(tree.child)):
        totals[n + node] = running[tree.stop[node]] - running[tree.first[node]]
    return totals


@kernel
def _sweep(tree: Tree, leaves: Ints, opening: Opening, charges: Floats, out: Floats) -> None:
    """For the rows of `leaves`, write the gradient into `out`; with no `charges`, the sums."""
    n = len(tree.order)
    bodies, positions = np.empty(n, np.int64), np.empty((len(tree.centres), n), f32)
    masses, loads, work = np.empty(n, f32), np.empty(n, f32), np.empty(n, f32)
    for leaf in leaves:
        count = gather(tree, 0, leaf, opening, bodies, own_rows(tree, leaf, bodies, 0))
        _copy(tree.masses, bodies, count, masses)
        for axis in range(len(positions)):
            _copy(tree.centres[axis], bodies, count, positions[axis])
        if len(charges):
            _copy(charges, bodies, count, loads)
        for i in range(tree.stop[leaf] - tree.first[leaf]):
            _inverse_kernel(positions, i, count, work)
            if len(charges):
                _row_gradient(positions, i, count, masses, loads, work, out[tree.order[bodies[i]]])
            else:
                out[tree.order[bodies[i]], 0] = _row_sum(i, count, masses, work)


@inlined
def _copy(values: Floats, bodies: Ints, count: int, out: Floats) -> None:
    for j in range(count):
        out[j] = values[np.uint64(bodies[j])]


@inlined
def _inverse_kernel(positions: Floats, i: int, count: int, spreads: Floats) -> None:
    """`1 + ‖y_i − y_j‖²`."""
    here = positions[0, i]
    for j in range(count):
        spreads[j] = f32(1) + (here - positions[0, j]) * (here - positions[0, j])
    for axis in range(1, len(positions)):
        here = positions[axis, i]
        for j in range(count):
            spreads[j] += (here - positions[axis, j]) * (here - positions[axis, j])


@inlined
def _row_sum(i: int, count: int, masses: Floats, spreads: Floats) -> np.float32:
    total, spreads[i] = f32(0), np.inf
    for j in range(count):
        total += masses[j] / spreads[j]
    return total


@inlined
def _row_gradient(
    positions: Floats, i: int, count: int, masses: Floats, loads: Floats, work: Floats, out: Floats
) -> None:
    """`−2 Σ_j (c_i + c_j) w_ij² (y_i − y_j)`, from the spreads in `work`."""
    own = loads[i]
    for j in range(count):
        work[j] = (own * masses[j] + loads[j]) / (work[j] * work[j])
    for axis in range(len(positions)):
        here, total = positions[axis, i], f32(0)
        for j in range(count):
            total += work[j] * (here - positions[axis, j])
        out[axis] = f32(-2) * total
