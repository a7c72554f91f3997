"""What every estimator does to its arguments before the numerical layer sees them."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from unsee.errors import InputError
from unsee.labels import check_varies, read_labels
from unsee.roles import Labels, Roles
from unsee.streaming.partitions import gather


def check_columns(estimator: BaseEstimator, X: Any, *, fitting: bool) -> None:
    """Record the columns of `X` when fitting, or else check them against that record."""
    try:
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def read_roles(
    n_rows: int,
    sensitive_features: Any,
    y: Any = None,
    show: Any = None,
    within: Any = None,
    needs_groups: bool = True,
) -> Labels:
    """The labels in a caller's arguments. Each hidden or kept one must have two values."""
    given = {"sensitive_features": sensitive_features, "y": y, "show": show, "within": within}
    labels = Roles(*(read_labels(gather(value), n_rows, name) for name, value in given.items()))
    if needs_groups and not labels.hidden:
        raise InputError("Nothing to hide. Pass the attribute as sensitive_features=...")
    for label in (*labels.hidden, *labels.kept):
        check_varies(label)
    return labels
