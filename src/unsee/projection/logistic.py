"""Logistic regression, solved tightly enough for its optimality conditions to be relied on."""

import warnings

from sklearn.linear_model import LogisticRegression

from unsee.arrays import Floats, Ints


def fit_logistic(X: Floats, codes: Ints, *, ridge: float, tolerance: float) -> LogisticRegression:
    """Minimise the summed log loss plus `ridge`/2 · ‖weights‖², on columns of like scale."""
    model = LogisticRegression(C=1 / ridge, solver="newton-cg", tol=tolerance, max_iter=200)
    with warnings.catch_warnings():
        # The line search complains when rounding, rather than the tolerance, ends the descent.
        warnings.filterwarnings("ignore", message=".*(line search|Line Search|Rounding errors)")
        return model.fit(X, codes)
