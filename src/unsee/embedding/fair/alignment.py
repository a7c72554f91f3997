"""Mean alignment: the force that keeps a linear probe on the map from telling a group apart.

A group may be mixed in every neighbourhood and still lean to one side. With `d` the offset of its
mean from the others', in whitened coordinates, a linear probe reads it at about `Φ(‖d‖ / √2)`. An
augmented Lagrangian holds `‖d‖` to a bound, by one push on all the rows of the group.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from unsee.arrays import Floats, Ints
from unsee.embedding.fair.strata import Grouping, Stratum, shift_groups
from unsee.parallel import kernel

_GAIN, _STIFFNESS, _MAX_PUSH = 0.3, 3.0, 10.0
_LEAST_VARIANCE = 1e-6


class MeanAlignment:
    """A Lagrange multiplier for each group of each grouping, updated at every step."""

    def __init__(self, strata: Sequence[Stratum], n_axes: int, aim: float) -> None:
        self._groupings = [(s.rows, grouping) for s in strata for grouping in s.groupings]
        self._multipliers = [np.zeros((len(g.counts), n_axes)) for _, g in self._groupings]
        self._bounds = [_bounds(grouping, n_axes, aim) for _, grouping in self._groupings]

    def gradient(self, Y: Floats) -> Floats:
        """The push at `Y`. It is 0 on groups that have always been within their bound."""
        gradient = np.zeros_like(Y)
        for (rows, grouping), multipliers, bounds in zip(
            self._groupings, self._multipliers, self._bounds, strict=True
        ):
            offsets, whitener = _offsets(Y, rows, grouping)
            multipliers[:] = _soft_threshold(multipliers + _GAIN * offsets, _GAIN * bounds)
            shares = grouping.counts / len(rows)
            pushes = _soft_threshold(multipliers + _STIFFNESS * offsets, _STIFFNESS * bounds)
            pushes *= 1 - shares[:, None]
            shift_groups(gradient, rows, grouping.codes, (pushes - shares @ pushes) @ whitener)
        return gradient


def _bounds(grouping: Grouping, n_axes: int, aim: float) -> Floats:
    """Bounds on `‖d‖`, at least its standard error: below, a held-out probe is reliably wrong."""
    variance = n_axes * (1 / grouping.counts + 1 / (len(grouping.codes) - grouping.counts))
    return np.maximum(np.sqrt(2) * ndtri(aim), np.sqrt(variance))


def _offsets(Y: Floats, rows: Ints, grouping: Grouping) -> tuple[Floats, Floats]:
    """`d` for each group, and the symmetric matrix that whitens the stratum."""
    sums, products = np.zeros((len(grouping.counts), Y.shape[1])), np.zeros((Y.shape[1],) * 2)
    _add_moments(Y, tuple(range(Y.shape[1])), rows, grouping.codes, sums, products)
    mean, counts = sums.sum(axis=0) / len(rows), grouping.counts[:, None]
    variances, axes = np.linalg.eigh(products / len(rows) - np.outer(mean, mean))
    whitener = axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) @ axes.T
    return (sums / counts - mean) / (1 - counts / len(rows)) @ whitener, whitener


def _soft_threshold(vectors: Floats, amounts: Floats) -> Floats:
    """Each vector shortened by its amount, and clipped to the length `_MAX_PUSH`."""
    lengths = np.linalg.norm(vectors, axis=1)
    kept = np.clip(lengths - amounts, 0, _MAX_PUSH)
    return vectors * (kept / np.maximum(lengths, amounts))[:, None]


@kernel
def _add_moments(
    Y: Floats, axes: tuple[int, ...], rows: Ints, codes: Ints, sums: Floats, products: Floats
) -> None:
    for place in range(len(rows)):
        i = rows[place]
        for a in range(len(axes)):
            sums[codes[place], a] += Y[i, a]
            for b in range(len(axes)):
                products[a, b] += np.float64(Y[i, a]) * Y[i, b]
