"""`unsee.audit`: check the arguments, choose how to test, and examine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from unsee.arrays import Floats
from unsee.auditing.result import Audit
from unsee.errors import InputError
from unsee.estimators.inputs import hidden_labels, varying_labels
from unsee.labels import MISSING, Classes, Label, read_labels
from unsee.probing.case import Case
from unsee.probing.examination import examine
from unsee.probing.refitting import Refitter, attribute_columns
from unsee.probing.stages import Stages, stage_finished, stage_refitted
from unsee.validation import as_matrix, check_count, check_number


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
    random_state: int = 0,
) -> Audit:
    """Measure how well `sensitive_features` can be read, and say whether it is hidden.

    With neither `transformer` nor `result`, `X` is audited as it stands. The audit that is
    returned has `verdict`, `leakage`, `to_dict()` and `to_html(path)`.

    Parameters
    ----------
    X
        The features; with a `transformer` or a `result`, as they were before.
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
        Names for the columns of `X`, if it has none of its own.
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
    matrix = as_matrix(X, min_rows=3)
    n_rows, n_columns = matrix.shape
    case = Case(
        X=matrix,
        feature_names=_read_names(feature_names, X, n_columns),
        hidden=_named_apart(hidden_labels(sensitive_features, n_rows)),
        kept=varying_labels(y, n_rows, "y"),
        shown=varying_labels(show, n_rows, "show"),
        within=varying_labels(within, n_rows, "within"),
        ids=_read_ids(ids, n_rows),
        max_leakage=check_number("max_leakage", max_leakage, 0.5, 1),
        seed=check_count("random_state", random_state, low=0),
    )
    if transformer is not None:
        metadata = {"sensitive_features": sensitive_features, "within": within}
        given = {name: value for name, value in metadata.items() if value is not None}
        return _audit_transformer(case, Refitter(transformer, X, y, given, n_rows))
    if result is None:
        return _examined(case, stage_finished(case, None), "the data as it stands")
    return _examined(case, stage_finished(case, _read_result(result, n_rows)), "a finished result")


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


def _read_names(given: Sequence[str] | None, X: Any, n_columns: int) -> list[str]:
    if given is None:
        given = getattr(X, "columns", [f"x{column}" for column in range(n_columns)])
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
    names = tuple(str(value).removesuffix(".0") for value in values.tolist())
    return Classes(label.name, np.where(label.known, codes, MISSING), names)
