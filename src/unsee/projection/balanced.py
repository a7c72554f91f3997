"""The balanced method: remove all that a linear model adds to the kept scores."""

from collections.abc import Sequence

import numpy as np

from unsee.arrays import Floats
from unsee.projection.kept import Kept
from unsee.projection.moments import Moments
from unsee.projection.targets import Target

_UNCORRELATED = 1e-8
"""A canonical correlation this small is rounding error, and its direction stays."""


def balanced_directions(
    X: Floats, moments: Moments, kept: Kept, targets: Sequence[Target]
) -> Floats:
    """Independent rows that span `W = Xᵀ(Z − P)` of every target.

    The residuals are orthogonal to the kept scores, so `W` is orthogonal to the kept normals.
    Once it is removed, `X′ᵀ(Z − P) = 0`: the model that sees only the kept scores is then the
    best logistic model of all the columns, on these rows.
    """
    blocks = []
    for target in targets:
        missed = target.floor.residuals
        # The columns of Z − P sum to 0, so the last one adds nothing but rounding error.
        missed = missed[:, : max(1, missed.shape[1] - 1)]
        unit = missed / (np.linalg.norm(missed, axis=0) * np.sqrt(len(X)))
        blocks.append(unit.T @ (X[target.rows] - moments.mean))
    W = np.vstack(blocks)
    mixes, correlations, _ = np.linalg.svd(W @ moments.whitener(), full_matrices=False)
    real = correlations > _UNCORRELATED
    return (mixes[:, real] / correlations[real]).T @ W
