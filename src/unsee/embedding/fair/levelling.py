"""The widest force, which keeps a straight line across the map from telling a group apart.

A group may be mixed in every neighbourhood and still lean to one side. With `d` the offset of its
mean from the others', in whitened coordinates, a linear probe reads it at about `Φ(‖d‖ / √2)`. An
augmented Lagrangian holds `‖d‖` to a bound, by one push on all the rows of the group.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from unsee.arrays import Floats, Ints
from unsee.embedding.fair.pools import Pool, Split, shift_groups
from unsee.parallel import kernel

_GAIN, _STIFFNESS, _MAX_PUSH = 0.3, 3.0, 10.0
_LEAST_VARIANCE = 1e-6


class Levelling:
    """A multiplier for each group of each split, which moves at every step."""

    def __init__(self, pools: Sequence[Pool], n_axes: int, aim: float) -> None:
        self._splits = [(pool.rows, split) for pool in pools for split in pool.splits]
        self._multipliers = [np.zeros((len(split.counts), n_axes)) for _, split in self._splits]
        self._bounds = [_bounds(split, n_axes, aim) for _, split in self._splits]

    def gradient(self, Y: Floats) -> Floats:
        """The push at `Y`. It is 0 on groups that have always been within their bound."""
        gradient = np.zeros_like(Y)
        for (rows, split), multipliers, bounds in zip(
            self._splits, self._multipliers, self._bounds, strict=True
        ):
            offsets, whitener = _offsets(Y, rows, split)
            multipliers[:] = _shrunk(multipliers + _GAIN * offsets, _GAIN * bounds)
            shares = split.counts / len(rows)
            pushes = _shrunk(multipliers + _STIFFNESS * offsets, _STIFFNESS * bounds)
            pushes *= 1 - shares[:, None]
            shift_groups(gradient, rows, split.codes, (pushes - shares @ pushes) @ whitener)
        return gradient


def _bounds(split: Split, n_axes: int, aim: float) -> Floats:
    """No tighter than luck: means that agree too well make a held-out probe reliably wrong."""
    luck = np.sqrt(n_axes * (1 / split.counts + 1 / (len(split.codes) - split.counts)))
    return np.maximum(np.sqrt(2) * ndtri(aim), luck)


def _offsets(Y: Floats, rows: Ints, split: Split) -> tuple[Floats, Floats]:
    """`d` for each group, and the symmetric matrix that whitens the pool."""
    sums, products = np.zeros((len(split.counts), Y.shape[1])), np.zeros((Y.shape[1],) * 2)
    _add_moments(Y, tuple(range(Y.shape[1])), rows, split.codes, sums, products)
    mean, counts = sums.sum(axis=0) / len(rows), split.counts[:, None]
    variances, axes = np.linalg.eigh(products / len(rows) - np.outer(mean, mean))
    whitener = axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) @ axes.T
    return (sums / counts - mean) / (1 - counts / len(rows)) @ whitener, whitener


def _shrunk(vectors: Floats, amounts: Floats) -> Floats:
    """Each vector shorter by its amount, and no longer than `_MAX_PUSH`."""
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
