"""`unsee.audit`: read and check a caller's arguments."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from sklearn.base import clone

from unsee.arrays import Floats
from unsee.auditing.result import Audit
from unsee.auditing.run import audit_result, audit_transformer, read_ids
from unsee.errors import InputError
from unsee.estimators.inputs import read_roles
from unsee.estimators.table_encoder import TableEncoder
from unsee.frames import column_names
from unsee.probing.data import AuditData
from unsee.probing.refitting import leaves, quietly
from unsee.validation import as_generator, as_matrix, check_number


def audit(
    X: Any,
    y: Any = None,
    *,
    sensitive_features: Any,
    transformer: Any = None,
    result: Any = None,
    show: Any = None,
    within: Any = None,
    ids: Any = None,
    feature_names: Sequence[str] | None = None,
    max_leakage: float = 0.55,
    random_state: int | None = 0,
) -> Audit:
    """Measure how well `sensitive_features` can be read, and say whether it is hidden.

    With neither `transformer` nor `result`, `X` is audited as it stands. The audit that is
    returned has `verdict`, `leakage`, `to_dict()` and `to_html(path)`.

    Parameters
    ----------
    X
        The features; with a `transformer` or a `result`, as they were before. It may hold text if
        the transformer is a pipeline that opens with a `TableEncoder`.
    y
        Labels that are to be kept. What they reveal of the attribute cannot be hidden, and is
        called the floor.
    sensitive_features
        The attribute. Of several columns, each is probed alone and inside the others' groups.
    transformer
        Any scikit-learn transformer or pipeline. Copies of it are fitted without the tested rows,
        and get `y`, and `sensitive_features` and `within` if they take them.
    result
        A finished map or table of the same rows, to compare with `X`.
    show
        More labels whose survival is scored.
    within
        Subgroups, inside each of which the attribute is probed too.
    ids
        A name for each row. Rows that share one stay in one fold.
    feature_names
        Names for the features, in place of those that `X` has.
    max_leakage
        The AUC up to which the attribute counts as hidden.
    random_state
        The seed of the folds and samples.

    Examples
    --------
    >>> import unsee
    >>> X, sensitive, cluster = unsee.datasets.make_syn()
    >>> unsee.audit(X, sensitive_features=sensitive).verdict
    'leaks'
    >>> unsee.audit(X, sensitive_features=sensitive, result=X[:, 3:]).verdict
    'hidden'
    """
    if transformer is not None and result is not None:
        raise InputError("Give a transformer or its finished result, not both.")
    features, names = _features(X, transformer)
    matrix = as_matrix(features)
    n_rows, n_columns = matrix.shape
    data = AuditData(
        X=matrix,
        feature_names=_read_names(names if feature_names is None else feature_names, n_columns),
        labels=read_roles(n_rows, sensitive_features, y, show, within),
        ids=read_ids(ids, n_rows),
        max_leakage=check_number("max_leakage", max_leakage, 0.5, 1),
        seed=_read_seed(random_state),
    )
    if transformer is None:
        return audit_result(data, None if result is None else _read_result(result, n_rows))
    given = {"y": y, "sensitive_features": sensitive_features, "within": within}
    return audit_transformer(data, transformer, X, given)


def _features(X: Any, transformer: Any) -> tuple[Any, Sequence[str] | None]:
    """The data before, with its names: `X`, or what a pipeline's opening encoder makes of it."""
    first = leaves(transformer)[0]
    if not isinstance(first, TableEncoder):
        return X, column_names(X)
    with quietly():
        encoder = clone(first).fit(X)
        return encoder.transform(X), encoder.get_feature_names_out().tolist()


def _read_seed(random_state: Any) -> int:
    """The seed as a whole number, which the report can name."""
    rng = as_generator(random_state)
    return int(random_state if isinstance(random_state, Integral) else rng.integers(2**31))


def _read_names(given: Sequence[str] | None, n_columns: int) -> list[str]:
    if given is None:
        return [f"x{column}" for column in range(n_columns)]
    if len(given) != n_columns:
        raise InputError(
            f"feature_names has {len(given)} names, but X has {n_columns} columns. Give one each."
        )
    return list(map(str, given))


def _read_result(result: Any, n_rows: int) -> Floats:
    matrix = as_matrix(result, "result")
    if len(matrix) != n_rows:
        raise InputError(
            f"result has {len(matrix)} rows, but X has {n_rows}. Give the same rows, in order."
        )
    return matrix
