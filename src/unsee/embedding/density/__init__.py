"""Student-kernel sums within one set of points: the all-pairs part of a fair map's objective."""

from typing import Protocol

from unsee.arrays import Floats
from unsee.embedding.density.grid import GridDensity, grid_cells
from unsee.embedding.density.pairs import PairDensity
from unsee.parallel import Workers

_EXACT_ROWS = 400
_MIN_CELLS = 40
"""A grid is too coarse for points that lie within a cell or two."""
_CELLS_PER_ROW = 16
"""A row costs the tree about as much as this many cells cost the grid."""


class Density(Protocol):
    """`sums[i] = Σ_{j ≠ i} w_ij`, with `w_ij = 1 / (1 + ‖y_i − y_j‖²)`."""

    sums: Floats

    def gradient(self, charges: Floats) -> Floats:
        """The gradient of `Σ_i charges[i] · sums[i]` with respect to the points."""
        ...


def density(Y: Floats, workers: Workers) -> Density:
    """The engine that is fastest for these points.

    The grid pays for area and the tree for rows. So a rare group, a map with far strays and a map
    of more than two dimensions all go to the tree.
    """
    if len(Y) <= _EXACT_ROWS:
        return PairDensity(Y, workers, exact=True)
    if Y.shape[1] == 2 and _MIN_CELLS <= grid_cells(Y) <= _CELLS_PER_ROW * len(Y):
        return GridDensity(Y, workers)
    return PairDensity(Y, workers)
