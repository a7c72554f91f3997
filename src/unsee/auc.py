"""The AUC, for classes and for numbers: 0.5 is chance and 1 is perfect."""

import numpy as np
from scipy.stats import kendalltau
from sklearn.metrics import roc_auc_score

from unsee.arrays import Floats, Ints


def class_auc(codes: Ints, scores: Floats) -> float:
    """Mean over the classes in `codes` of the AUC of column `c` for class `c` against the rest."""
    return float(np.mean([roc_auc_score(codes == c, scores[:, c]) for c in np.unique(codes)]))


def concordance(values: Floats, predictions: Floats) -> float:
    """Chance that `predictions` order two rows as their unequal `values` do; a tie counts half.

    For values of 0 and 1 this is the AUC.
    """
    unequal_values, unequal_predictions = _unequal_pairs(values), _unequal_pairs(predictions)
    if unequal_values == 0 or unequal_predictions == 0:
        return 0.5
    # Kendall's τ-b is (concordant − discordant) / √(unequal_values · unequal_predictions).
    tau = kendalltau(values, predictions).statistic
    return float(0.5 + 0.5 * tau * np.sqrt(unequal_predictions / unequal_values))


def _unequal_pairs(values: Floats) -> float:
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return float(counts.sum() ** 2 - (counts**2).sum()) / 2
