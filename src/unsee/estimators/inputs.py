"""What every estimator does to its arguments before the numerical layer sees them."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from unsee.arrays import Floats
from unsee.errors import InputError
from unsee.labels import Label, check_varies, read_labels
from unsee.validation import as_matrix


def features(estimator: BaseEstimator, X: Any, *, fitting: bool, min_rows: int = 1) -> Floats:
    """`X` as a matrix. Fitting records its columns; later calls must bring the same ones."""
    matrix = as_matrix(X, min_rows=min_rows)
    try:
        named = X if hasattr(X, "columns") else matrix
        validate_data(estimator, named, reset=fitting, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    return matrix


def varying_labels(given: Any, n_rows: int, argument: str) -> list[Label]:
    """The labels in `given`, each with at least two values."""
    labels = read_labels(given, n_rows, argument)
    for label in labels:
        check_varies(label)
    return labels


def hidden_labels(sensitive_features: Any, n_rows: int) -> list[Label]:
    """The labels to hide, of which there must be one at least."""
    labels = varying_labels(sensitive_features, n_rows, "sensitive_features")
    if not labels:
        raise InputError("Nothing to hide. Pass the attribute as sensitive_features=...")
    return labels
