"""The linear classifiers that a projection must leave untouched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats
from unsee.geometry import max_margin, separate
from unsee.labels import Classes, Label, Quantity
from unsee.projection.logistic import fit_logistic
from unsee.projection.moments import Moments


@dataclass(frozen=True)
class Kept:
    """Unit normals, m × d, and for each the name of the label that it reads."""

    normals: Floats
    owners: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.owners))

    def scores(self, X: Floats) -> Floats:
        """The kept scores of each row, up to a constant."""
        return np.subtract(X, X[0], dtype=np.float64) @ self.normals.T

    def only(self, names: Sequence[str]) -> "Kept":
        """The classifiers of some of the labels."""
        rows = [row for row, owner in enumerate(self.owners) if owner in names]
        return Kept(self.normals[rows], tuple(self.owners[row] for row in rows))


def fit_kept(X: Floats, labels: Sequence[Label], given: Floats | None = None) -> Kept:
    """A linear model for each label, fitted on the rows that have it, after the `given` normals."""
    named = [] if given is None else [(f"kept_normals[{i}]", row) for i, row in enumerate(given)]
    for label in labels:
        normals = _normals(X[label.known], label.take(label.known))
        named += [(label.name, normal) for normal in normals]
    units = [(name, normal / np.linalg.norm(normal)) for name, normal in named if normal.any()]
    normals = np.array([normal for _, normal in units], dtype=np.float64)
    return Kept(normals.reshape(-1, X.shape[1]), tuple(name for name, _ in units))


def _normals(X: Floats, label: Label) -> Floats:
    moments = Moments.of(X)
    if isinstance(label, Quantity):
        whitener = moments.whitener()
        covariances = (X - moments.mean).T @ (label.values - label.values.mean())
        return (whitener @ (whitener.T @ covariances))[None]
    # On standardised columns, neither margin nor penalty depends on the columns' units.
    standard = (X - moments.mean) / moments.scale
    normals = _widest_margins(standard, label)
    if normals is None:
        normals = fit_logistic(standard, label.codes, ridge=1.0, tolerance=1e-7).coef_
    return normals / moments.scale


def _widest_margins(X: Floats, label: Classes) -> Floats | None:
    """For each class the maximum-margin normal against the rest, if all of them have one."""
    codes = [1] if len(label.names) == 2 else range(len(label.names))
    sides = [label.codes == code for code in codes]
    if not all(separate(X[side], X[~side]).separable for side in sides):
        return None
    return np.array([max_margin(X[side], X[~side]).normal for side in sides])
