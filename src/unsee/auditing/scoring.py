"""From a probe's scores to one figure between chance and 1."""

from collections.abc import Sequence

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.labels import Classes, Label
from unsee.ranking import concordance

CHANCE = 0.5
MIN_CLASS_ROWS = 6
"""A class is scored when this many of the tested rows are in it, and as many outside it."""

_SIGMAS = 2.6
_MEAN_OF_FOLDED_NORMAL = np.sqrt(2 / np.pi)


def scored_columns(label: Label, tested: Ints) -> dict[int, int]:
    """For each column of scores that can be judged, the rows on its smaller side."""
    if isinstance(label, Classes):
        inside = np.bincount(label.codes[tested], minlength=len(label.names))
        smaller = np.minimum(inside, len(tested) - inside).tolist()
    else:
        commonest = np.unique(label.values[tested], return_counts=True)[1].max(initial=0)
        smaller = [min(len(tested) - commonest, len(tested) // 2)]
    return {column: count for column, count in enumerate(smaller) if count >= MIN_CLASS_ROWS}


def two_sided_auc(label: Label, folds: Sequence[tuple[Ints, Floats]]) -> float:
    """The mean over classes of max(AUC, 1 − AUC), from the tested rows and scores of each fold.

    A probe that is reliably wrong reveals as much as one that is reliably right. Each fold is
    ranked alone, because the scores of different fits are not on one scale.
    """
    distances = []
    for column in scored_columns(label, np.concatenate([rows for rows, _ in folds])):
        truth = label.codes == column if isinstance(label, Classes) else label.values
        aucs = [
            concordance(truth[rows].astype(float), scores[:, column])
            for rows, scores in folds
            if len(np.unique(truth[rows])) > 1
        ]
        distances.append(abs(np.mean(aucs or [CHANCE]) - CHANCE))
    return CHANCE + float(np.mean(distances))


def noise_margin(label: Label, tested: Ints) -> float:
    """How far above chance `two_sided_auc` can land by luck, when there is nothing to read."""
    smaller = np.array(list(scored_columns(label, tested).values()))
    # Mann and Whitney's variance under the null hypothesis, doubled: when rows take turns to
    # teach and be tested, a chance likeness between two of them counts twice.
    errors = np.sqrt(2 * (1 / smaller + 1 / (len(tested) - smaller)) / 12)
    # Two classes give the same AUC twice. Past that, the classes' luck averages out.
    independent = max(len(errors) - 1, 1)
    luck = (_SIGMAS - _MEAN_OF_FOLDED_NORMAL) * np.sqrt((errors**2).mean() / independent)
    return float(_MEAN_OF_FOLDED_NORMAL * errors.mean() + luck)
