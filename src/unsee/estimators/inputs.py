"""What every estimator does to its arguments before the numerical layer sees them."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from unsee.errors import InputError
from unsee.labels import Label, check_varies, read_labels
from unsee.streaming.partitions import gather


def check_columns(estimator: BaseEstimator, X: Any, *, fitting: bool) -> None:
    """Fitting records the columns of the table `X`; later calls must bring the same ones."""
    try:
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def varying_labels(given: Any, n_rows: int, argument: str) -> list[Label]:
    """The labels in `given`, each with at least two values."""
    labels = read_labels(gather(given), n_rows, argument)
    for label in labels:
        check_varies(label)
    return labels


def hidden_labels(sensitive_features: Any, n_rows: int) -> list[Label]:
    """The labels to hide, of which there must be one at least."""
    labels = varying_labels(sensitive_features, n_rows, "sensitive_features")
    if not labels:
        raise InputError("Nothing to hide. Pass the attribute as sensitive_features=...")
    return labels
