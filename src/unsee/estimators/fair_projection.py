"""The projection as a scikit-learn transformer."""

from typing import Any, Self

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from unsee.arrays import Floats
from unsee.errors import InputError
from unsee.estimators.inputs import features, hidden_labels, varying_labels
from unsee.labels import as_classes, combine, read_labels
from unsee.projection.fitting import METHODS, fit_projection
from unsee.projection.removal import orthonormal
from unsee.validation import as_matrix, check_choice


class FairProjection(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Project so that linear models lose an attribute, while chosen classifiers stay as they are.

    Nonlinear models may still read the attribute, and so may any model up to `leakage_floor_`.

    Parameters
    ----------
    method : "balanced"
        On the fit rows, no logistic model of the result beats the one that sees only the kept
        scores.
    oblique : bool
        Move the rows as little as possible. False projects at right angles, as the paper does.
    kept_normals : array of shape (m, d), optional
        Weights of linear classifiers of your own to keep, besides those fitted to `y`.

    Attributes
    ----------
    directions_ : array of shape (r, d)
        An orthonormal basis of the directions along which rows move.
    kept_normals_ : array of shape (m, d)
        Unit normals of the kept classifiers: `X @ kept_normals_.T` does not change.
    leakage_floor_ : float
        The AUC at which the kept scores alone reveal the attribute; the worst, if there are several.
    subgroups_ : tuple
        For each subgroup of `within`: `name`, `attribute`, `n_rows`, and `floor` or else `problem`.

    Examples
    --------
    >>> import numpy as np, unsee
    >>> X, sensitive, cluster = unsee.datasets.make_syn()
    >>> model = unsee.FairProjection().fit(X, cluster, sensitive_features=sensitive)
    >>> np.allclose(model.transform(X) @ model.kept_normals_.T, X @ model.kept_normals_.T)
    True
    >>> round(model.leakage_floor_, 1)
    0.5
    """

    def __init__(
        self, method: str = "balanced", oblique: bool = True, *, kept_normals: Any = None
    ) -> None:
        self.method = method
        self.oblique = oblique
        self.kept_normals = kept_normals

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any, within: Any = None) -> Self:
        """Learn to hide `sensitive_features`, also inside each subgroup of `within`, and keep `y`.

        Each may have several columns and missing values. Raises `ImpossibleError` if the kept
        labels alone give the attribute away.
        """
        X = features(self, X, fitting=True, min_rows=2)
        subgroups = [as_classes(label) for label in read_labels(within, len(X), "within")]
        fitted = fit_projection(
            X,
            hidden_labels(sensitive_features, len(X)),
            varying_labels(y, len(X), "y"),
            normals=self._given_normals(X.shape[1]),
            within=combine(subgroups) if subgroups else None,
            method=check_choice("method", self.method, METHODS),
            oblique=bool(self.oblique),
        )
        self._removal = fitted.removal
        self.directions_ = orthonormal(fitted.removal.directions)
        self.kept_normals_ = fitted.kept.normals
        self.leakage_floor_ = fitted.floor
        self.subgroups_ = fitted.subgroups
        return self

    def transform(self, X: Any) -> Floats:
        """The projected rows, with the columns of `X`. The attribute is not needed."""
        check_is_fitted(self, "directions_")
        return self._removal.apply(features(self, X, fitting=False))

    def _given_normals(self, n_columns: int) -> Floats | None:
        if self.kept_normals is None:
            return None
        normals = as_matrix(self.kept_normals, "kept_normals")
        if normals.shape[1] != n_columns:
            raise InputError(
                f"kept_normals has {normals.shape[1]} columns, but X has {n_columns}. "
                "Give one row of weights for each classifier."
            )
        return normals
