"""Data and a reference model that the tests of projections share."""

import numpy as np
from sklearn.linear_model import LogisticRegression


def correlated(n=1000, d=8, n_groups=2, seed=0):
    """Skewed, correlated columns; groups of unlike size; and a noisy label that leans on them."""
    rng = np.random.default_rng(seed)
    z = np.minimum(rng.geometric(0.6, n) - 1, n_groups - 1)
    hidden = rng.normal(size=(n, d)) + rng.normal(size=(n_groups, d))[z] * 0.6
    hidden[:, -1] = np.exp(hidden[:, -1] / 2)
    y = (hidden[:, 0] + 0.5 * z + rng.normal(size=n) > 0.5).astype(int)
    return hidden @ (np.eye(d) + rng.normal(size=(d, d)) / 3), z, y


def probe(X, labels, C=1e8):
    """A tightly solved logistic regression, next to unpenalised by default."""
    return LogisticRegression(C=C, solver="newton-cg", tol=1e-10, max_iter=500).fit(X, labels)
