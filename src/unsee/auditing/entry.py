"""`unsee.audit`: check the arguments, choose how to test, and examine."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from unsee.arrays import Floats
from unsee.auditing.result import Audit
from unsee.errors import InputError
from unsee.estimators.inputs import hidden_labels, varying_labels
from unsee.estimators.table_encoder import TableEncoder
from unsee.labels import MISSING, Classes, Label, number_name, read_labels
from unsee.probing.case import Case
from unsee.probing.examination import examine
from unsee.probing.refitting import Refitter, attribute_columns, leaves, quietly
from unsee.probing.stages import Stages, stage_finished, stage_refitted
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
        Labels that are to be kept. What they reveal of the attribute is the floor.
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
    matrix = as_matrix(features, min_rows=3)
    n_rows, n_columns = matrix.shape
    case = Case(
        X=matrix,
        feature_names=_read_names(names if feature_names is None else feature_names, n_columns),
        hidden=_named_apart(hidden_labels(sensitive_features, n_rows)),
        kept=varying_labels(y, n_rows, "y"),
        shown=varying_labels(show, n_rows, "show"),
        within=varying_labels(within, n_rows, "within"),
        ids=_read_ids(ids, n_rows),
        max_leakage=check_number("max_leakage", max_leakage, 0.5, 1),
        seed=_read_seed(random_state),
    )
    if transformer is not None:
        refitter = _refitter(transformer, X, y, sensitive_features, within, case)
        return _audit_transformer(case, refitter)
    if result is None:
        return _examined(case, stage_finished(case, None), "the data as it stands")
    return _examined(case, stage_finished(case, _read_result(result, n_rows)), "a finished result")


def _features(X: Any, transformer: Any) -> tuple[Any, Sequence[str] | None]:
    """The data before, with its names: `X`, or what a pipeline's opening encoder makes of it."""
    first = leaves(transformer)[0]
    if not isinstance(first, TableEncoder):
        return X, getattr(X, "columns", None)
    with quietly():
        encoder = clone(first).fit(X)
        return encoder.transform(X), encoder.get_feature_names_out().tolist()


def _refitter(transformer: Any, X: Any, y: Any, hidden: Any, within: Any, case: Case) -> Refitter:
    """unsee's own steps get labels as `case` read them: a fold alone may suggest another kind."""
    is_own = [type(step).__module__.startswith("unsee.") for step in leaves(transformer)]
    if any(is_own):
        hidden, within = case.hidden, case.within or None
    if all(is_own):  # Every step gets `y`.
        y = case.kept or None
    metadata = {"sensitive_features": hidden} | ({} if within is None else {"within": within})
    return Refitter(transformer, X, y, metadata, len(case.X))


def _audit_transformer(case: Case, refitter: Refitter) -> Audit:
    name = type(refitter.transformer).__name__
    # With the attribute itself among the features, nothing could be easier to read afterwards.
    if inside := attribute_columns(refitter.transformer, refitter.X, case.X.shape[1]):
        if len(set(inside)) == case.X.shape[1]:
            raise InputError(f"{name} takes every column of X for the attribute. Add features.")
        names = [each for at, each in enumerate(case.feature_names) if at not in inside]
        case = replace(case, X=np.delete(case.X, inside, axis=1), feature_names=names)
    if refitter.places_new_rows:
        stages = stage_refitted(case, refitter.refit)
        return _examined(case, stages, f"{name}, refitted without the tested rows")
    return _examined(case, stage_finished(case, refitter.fit_all()), f"{name}, fitted on all rows")


def _examined(case: Case, stages: Stages, subject: str) -> Audit:
    # Boosting's threads meet thousands of times a fit, and on a busy machine wait at each meeting.
    with threadpool_limits(1, user_api="openmp"):
        findings = examine(case, stages)
    return Audit(case, stages.result if stages.before else None, subject, *findings)


def _named_apart(hidden: list[Label]) -> list[Label]:
    if len({label.name for label in hidden}) < len(hidden):
        raise InputError("Two columns of sensitive_features have one name. Rename one.")
    return hidden


def _read_seed(random_state: Any) -> int:
    """A whole number, which the report can name."""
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


def _read_ids(ids: Any, n_rows: int) -> Classes | None:
    """IDs as classes, whatever their type. An empty one is missing."""
    labels = read_labels(ids, n_rows, "ids")
    if not labels:
        return None
    if len(labels) > 1:
        raise InputError(f"ids has {len(labels)} columns. Give one name for each row.")
    (label,) = labels
    if isinstance(label, Classes):
        is_empty = np.isin(label.codes, [at for at, name in enumerate(label.names) if not name])
        return replace(label, codes=np.where(is_empty, MISSING, label.codes))
    values, codes = np.unique(label.values, return_inverse=True)
    names = tuple(map(number_name, values.tolist()))
    return Classes(label.name, np.where(label.known, codes, MISSING), names)
