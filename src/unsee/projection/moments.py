"""Means and covariances, and the coordinates that they define."""

from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats

_FLAT = 1e-12
"""A direction is flat when its variance, on standardised columns, is this share of the largest."""


@dataclass(frozen=True)
class Moments:
    """The mean and covariance of the columns of a table."""

    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, X: Floats) -> "Moments":
        # Going through the first row leaves a constant column with a variance of exactly 0.
        shifted = np.subtract(X, X[0], dtype=np.float64)
        shift = shifted.mean(axis=0)
        shifted -= shift
        return cls(X[0] + shift, shifted.T @ shifted / len(X))

    @property
    def scale(self) -> Floats:
        """Each column's standard deviation; 1 for a constant column."""
        deviation = np.sqrt(np.diag(self.covariance))
        return np.where(deviation > 0, deviation, 1.0)

    def whitener(self) -> Floats:
        """A d × rank matrix that takes centred rows to uncorrelated columns of variance 1."""
        scale = self.scale
        variances, axes = np.linalg.eigh(self.covariance / np.outer(scale, scale))
        spread = variances > _FLAT * variances.max(initial=0)
        return axes[:, spread] / np.sqrt(variances[spread]) / scale[:, None]


def whiten(X: Floats) -> Floats:
    """`X` as centred, uncorrelated columns of variance 1, less its flat directions."""
    moments = Moments.of(X)
    return (X - moments.mean) @ moments.whitener()
