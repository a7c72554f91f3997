"""The leakage floor: what the kept scores themselves give away about the hidden label."""

from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats
from unsee.labels import Label, Quantity
from unsee.projection.logistic import fit_logistic
from unsee.projection.moments import whiten
from unsee.ranking import class_auc, concordance

_NO_PENALTY = 1e-9
"""Too small to move a finite optimum, yet it bounds the weights of a group that stands apart."""


@dataclass(frozen=True)
class Floor:
    """The AUC of the best linear model of a label from the kept scores, and what it misses.

    `residuals` is `Z − P`, a column for each class, or one column for a quantity. It is
    orthogonal to the scores and to a constant.
    """

    auc: float
    residuals: Floats


def fit_floor(scores: Floats, label: Label) -> Floor:
    """Fit `label`, which every row must have, from `scores` alone."""
    scores = whiten(scores)
    if isinstance(label, Quantity):
        values = (label.values - label.values.mean())[:, None]
        predictions = _least_squares(scores, values)
        return Floor(concordance(values[:, 0], predictions[:, 0]), values - predictions)
    one_hot = np.eye(len(label.names))[label.codes]
    if scores.shape[1] == 0:
        return Floor(0.5, one_hot - one_hot.mean(axis=0))
    model = fit_logistic(scores, label.codes, ridge=_NO_PENALTY, tolerance=1e-11)
    probabilities = model.predict_proba(scores)
    residuals = one_hot - probabilities
    # At the optimum this takes nothing away; it makes orthogonality exact short of it.
    residuals -= residuals.mean(axis=0) + _least_squares(scores, residuals)
    return Floor(class_auc(label.codes, probabilities), residuals)


def _least_squares(whitened: Floats, targets: Floats) -> Floats:
    return whitened @ np.linalg.lstsq(whitened, targets)[0]
