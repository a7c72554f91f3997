"""From a probe's scores to an AUC and its uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.auc import concordance
from unsee.labels import Classes, Label
from unsee.probing.folds import Fold
from unsee.probing.probes import Probe
from unsee.probing.targets import target_names, targets
from unsee.probing.task import Task

CHANCE = 0.5
MIN_CLASS_ROWS = 6
"""A class is scored when this many of the tested rows are in it, and as many outside it."""

FOLD_CORRELATION = 2
"""Cross-validation folds are correlated, so the null variance is doubled."""

_Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """An AUC, on either side of chance, and its variance under the null hypothesis."""

    auc: float
    variance: float

    @property
    def leakage(self) -> float:
        """The two-sided AUC: a probe that is reliably wrong reveals as much as a right one."""
        return CHANCE + abs(self.auc - CHANCE)

    def interval(self, z: float = _Z_95) -> tuple[float, float]:
        """Wilson's interval for the leakage, as for a proportion with the same variance."""
        p, spread = self.leakage, 4 * self.variance * z**2
        reach = float(np.sqrt(spread * p * (1 - p) + spread**2 / 4))
        low, high = ((p + spread / 2 + side) / (1 + spread) for side in (-reach, reach))
        return min(max(low, CHANCE), p), max(min(high, 1.0), p)


@dataclass(frozen=True)
class Score:
    """How well a label was read, as a whole and group by group. Two classes make no `groups`."""

    overall: Estimate
    groups: dict[str, Estimate]
    n_tested: int


def measure(
    probes: Sequence[Probe], label: Label, folds: Sequence[Fold], design_effect: float
) -> dict[str, Score]:
    """Each probe's score, by name. Empty if too few rows have the label."""
    tasks = [Task(fold.only(label.known), label) for fold in folds]
    tasks = [task for task in tasks if len(task.fold.train) and len(task.fold.test)]
    truths = [targets(label, task.test) for task in tasks]
    columns = _scored_columns(label, truths)
    scores = {}
    for probe in probes if columns else ():
        predictions = [probe.predict(task) for task in tasks]
        estimates = {
            target_names(label)[column]: _pooled(
                [truth[:, column] for truth in truths],
                [predicted[:, column] for predicted in predictions],
                design_effect,
            )
            for column in columns
        }
        scores[probe.name] = _as_score(label, estimates, sum(map(len, truths)))
    return scores


def null_variance(counts: Ints) -> float:
    """The variance of the AUC of random scores, for values that occur `counts` times each.

    This is Kendall's variance with ties, to first order; for two values, Mann and Whitney's.
    """
    shares = counts / counts.sum()
    return float((1 - (shares**3).sum()) / (9 * counts.sum() * (1 - (shares**2).sum()) ** 2))


def _scored_columns(label: Label, truths: Sequence[Floats]) -> list[int]:
    """The targets for which enough rows differ from the commonest value of their fold."""
    columns = [
        column
        for column in range(len(target_names(label)))
        if sum(len(truth) - _counts(truth[:, column]).max() for truth in truths) >= MIN_CLASS_ROWS
    ]
    return columns if isinstance(label, Classes) or 0 in columns else []


def _pooled(truths: Sequence[Floats], scores: Sequence[Floats], design_effect: float) -> Estimate:
    """The weighted mean of the folds' AUCs. Scores of different fits are not on one scale."""
    aucs, weights = [], []
    for truth, score in zip(truths, scores, strict=True):
        if len(counts := _counts(truth)) > 1:
            aucs.append(concordance(truth, score))
            weights.append(1 / null_variance(counts))
    auc = float(np.clip(np.average(aucs, weights=weights), 0, 1))
    return Estimate(auc, FOLD_CORRELATION * design_effect / sum(weights))


def _as_score(label: Label, estimates: dict[str, Estimate], n_tested: int) -> Score:
    first, *others = estimates
    if not isinstance(label, Classes):
        return Score(estimates[first], {name: estimates[name] for name in others}, n_tested)
    auc, variance = np.mean([(each.auc, each.variance) for each in estimates.values()], axis=0)
    # Two classes give the same AUC twice. Past that, the classes' errors average out.
    overall = Estimate(float(auc), float(variance) / max(len(others), 1))
    return Score(overall, estimates if len(label.names) > 2 else {}, n_tested)


def _counts(values: Floats) -> Ints:
    return np.unique(values, return_counts=True)[1]
