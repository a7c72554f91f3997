"""Audit data that has been read: as it stands, against a finished result, or with a transformer."""

from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from unsee.arrays import Floats
from unsee.auditing.result import Audit
from unsee.errors import InputError
from unsee.estimators.base import Estimator
from unsee.labels import MISSING, Classes, number_name, read_labels
from unsee.probing.data import AuditData
from unsee.probing.folds import Folds, folds_of_result, folds_of_transformer
from unsee.probing.refitting import Refitter, attribute_columns, leaves
from unsee.probing.run import run_probes
from unsee.traits import Traits


def audit_result(data: AuditData, result: Floats | None) -> Audit:
    """Audit a finished `result` of the features, or with None the features as they stand."""
    subject = "the data as it stands" if result is None else "a finished result"
    return _audit(data, folds_of_result(data, result), subject)


def audit_transformer(data: AuditData, transformer: Any, X: Any, given: dict[str, Any]) -> Audit:
    """Audit copies of `transformer`, fitted on `X` and on `y`, `sensitive_features` and `within`.

    Other libraries get those arguments as `given`. unsee's own estimators get the labels of
    `data`, since a fold alone may suggest another kind of label.
    """
    steps, labels, name = leaves(transformer), data.labels, type(transformer).__name__
    is_own = [isinstance(step, Estimator) for step in steps]
    if any(is_own):
        hidden, within = list(labels.hidden), list(labels.within) or None
        given = given | {"sensitive_features": hidden, "within": within}
    y = (list(labels.kept) or None) if all(is_own) else given["y"]  # Every step gets `y`.
    metadata = {key: value for key, value in given.items() if key != "y" and value is not None}
    refitter = Refitter(transformer, X, y, metadata, len(data.X))
    if isinstance(traits := getattr(steps[-1], "traits", None), Traits):
        data = replace(data, traits=traits)
    # With the attribute itself among the features, nothing could be easier to read afterwards.
    if inside := attribute_columns(transformer, X, data.X.shape[1]):
        if len(set(inside)) == data.X.shape[1]:
            raise InputError(f"{name} takes every column of X for the attribute. Add features.")
        names = [each for at, each in enumerate(data.feature_names) if at not in inside]
        data = replace(data, X=np.delete(data.X, inside, axis=1), feature_names=names)
    if refitter.places_new_rows:
        folds = folds_of_transformer(data, refitter.refit)
        return _audit(data, folds, f"{name}, refitted without the tested rows")
    return _audit(data, folds_of_result(data, refitter.fit_all()), f"{name}, fitted on all rows")


def read_ids(ids: Any, n_rows: int) -> Classes | None:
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


def _audit(data: AuditData, folds: Folds, subject: str) -> Audit:
    # Boosting's threads synchronise thousands of times a fit, which is slow on a busy machine.
    with threadpool_limits(1, user_api="openmp"):
        findings = run_probes(data, folds)
    return Audit(data, folds.result if folds.before else None, folds.is_map, subject, *findings)
