"""Means and covariances that add up over chunks, and the coordinates that they define."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsee.arrays import Floats, Ints

FLAT = 1e-12
"""A direction is flat when its variance, on standardised columns, is this share of the largest."""

_ORIGIN_ROWS = 31
_HARMLESS_OFFSET = 8
"""An offset of so many interquartile ranges costs two digits at most, and is not worth a copy."""


@dataclass(frozen=True)
class Shifted:
    """Rows in float64 as `origin + offsets`, so that a large common part costs no digits."""

    origin: Floats
    offsets: Floats

    @classmethod
    def of(cls, X: Floats) -> "Shifted":
        # A median is a value of its column, so a constant column has offsets of exactly 0.
        few = np.sort(X[:: -(-len(X) // _ORIGIN_ROWS)], axis=0)
        origin = few[len(few) // 2].astype(np.float64)
        spread = few[len(few) * 3 // 4] - few[len(few) // 4]
        if X.dtype == np.float64 and (np.abs(origin) <= _HARMLESS_OFFSET * spread).all():
            return cls(np.zeros_like(origin), X)
        return cls(origin, X - origin)

    def take(self, rows: Ints) -> "Shifted":
        return self if len(rows) == len(self.offsets) else Shifted(self.origin, self.offsets[rows])

    @cached_property
    def drift(self) -> Floats:
        """The mean offset."""
        return np.ones(len(self.offsets)) @ self.offsets / len(self.offsets)


@dataclass(frozen=True)
class Comoments:
    """The means of two tables over the same `n` rows, and `scatter = Σ (a − ā)(b − b̄)ᵀ`."""

    n: int
    left: Floats
    right: Floats
    scatter: Floats

    @classmethod
    def of(cls, a: Shifted, b: Shifted) -> "Comoments":
        n = len(a.offsets)
        scatter = a.offsets.T @ b.offsets - n * np.outer(a.drift, b.drift)
        return cls(n, a.origin + a.drift, b.origin + b.drift, scatter)

    def __add__(self, other: "Comoments") -> "Comoments":
        """The update of Chan, Golub and LeVeque."""
        n = self.n + other.n
        left, right, share = other.left - self.left, other.right - self.right, other.n / n
        scatter = self.scatter + other.scatter + np.outer(self.n * share * left, right)
        return Comoments(n, self.left + share * left, self.right + share * right, scatter)


@dataclass(frozen=True)
class Moments:
    """The mean of `n` rows, and their scatter as `square + looseᵀ loose`.

    There is no `square` while the `loose` rows take less room: a wide table needs no d × d matrix.
    """

    n: int
    mean: Floats
    square: Floats | None
    loose: Floats

    @classmethod
    def of(cls, X: Shifted) -> "Moments":
        n, width = X.offsets.shape
        if n < width:
            return cls(n, X.origin + X.drift, None, X.offsets - X.drift)
        both = Comoments.of(X, X)
        return cls(n, both.left, both.scatter, np.empty((0, width)))

    def __add__(self, other: "Moments") -> "Moments":
        n, step = self.n + other.n, other.mean - self.mean
        mean = self.mean + step * (other.n / n)
        loose = np.vstack([self.loose, other.loose, step * np.sqrt(self.n * other.n / n)])
        squares = [square for square in (self.square, other.square) if square is not None]
        if not squares and len(loose) < len(mean):
            return Moments(n, mean, None, loose)
        return Moments(n, mean, sum(squares, loose.T @ loose), np.empty((0, len(mean))))

    @cached_property
    def scale(self) -> Floats:
        """Each column's standard deviation; 1 for a constant column."""
        squares = (self.loose**2).sum(axis=0) if self.square is None else np.diag(self.square)
        return np.sqrt(np.where(squares <= 0, 1.0, squares / self.n))

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The standardised columns' principal axes, d × rank, and the deviation along each."""
        if self.square is None:
            _, singular, rows = np.linalg.svd(self.loose / self.scale, full_matrices=False)
            variances, axes = singular**2, rows.T
        else:
            variances, axes = np.linalg.eigh(self.square / np.outer(self.scale, self.scale))
        spread = variances > FLAT * variances.max(initial=0)
        return axes[:, spread], np.sqrt(variances[spread] / self.n)

    @property
    def whitener(self) -> Floats:
        """A d × rank matrix that takes centred rows to uncorrelated columns of variance 1."""
        axes, deviations = self.spectrum
        return axes / deviations / self.scale[:, None]

    def whiten(self, normals: Floats) -> Floats:
        """Mixes of the rows of `normals` whose scores are uncorrelated and have variance 1."""
        if not len(normals):
            return normals
        axes, deviations = self.spectrum
        normals = normals / np.linalg.norm(normals * self.scale, axis=1, keepdims=True)
        mixes, spreads, _ = np.linalg.svd((normals * self.scale) @ axes * deviations, False)
        real = spreads**2 > FLAT
        return (mixes[:, real] / spreads[real]).T @ normals
