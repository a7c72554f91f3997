"""From a probe's scores to an AUC and its uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.auc import concordance
from unsee.labels import Classes, Label
from unsee.probing.folds import Trial
from unsee.probing.probes import Probe
from unsee.probing.targets import target_names, targets

CHANCE = 0.5
MIN_CLASS_ROWS = 6
"""A class is scored when this many of the tested rows are in it, and as many outside it."""

TAKING_TURNS = 2
"""When rows take turns to teach and be tested, a chance likeness of two of them counts twice."""

_Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """An AUC, on either side of chance, and its variance if there were nothing to read."""

    auc: float
    variance: float

    @property
    def leakage(self) -> float:
        """A probe that is reliably wrong reveals as much as one that is reliably right."""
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
    probes: Sequence[Probe], label: Label, trials: Sequence[Trial], repeats: float
) -> dict[str, Score]:
    """Each probe's score, by name. Empty if too few rows have the label."""
    trials = [trial.only(label.known) for trial in trials]
    folds = [(t, t.sample(t.test, label)) for t in trials if len(t.train) and len(t.test)]
    truths = [targets(label, rows) for _, rows in folds]
    columns = _scored_columns(label, truths)
    if not columns:
        return {}
    scores = {}
    for probe in probes:
        guesses = [probe(trial, label, rows) for trial, rows in folds]
        for name in guesses[0]:
            estimates = {
                target_names(label)[column]: _pooled(
                    [truth[:, column] for truth in truths],
                    [guess[name][:, column] for guess in guesses],
                    repeats,
                )
                for column in columns
            }
            scores[name] = _as_score(label, estimates, sum(map(len, truths)))
    return scores


def null_variance(counts: Ints) -> float:
    """Of the concordance of random scores with values that occur `counts` times each.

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


def _pooled(truths: Sequence[Floats], guesses: Sequence[Floats], repeats: float) -> Estimate:
    """Each fold is ranked alone, because the scores of different fits are not on one scale."""
    aucs, weights = [], []
    for truth, guess in zip(truths, guesses, strict=True):
        if len(counts := _counts(truth)) > 1:
            aucs.append(concordance(truth, guess))
            weights.append(1 / null_variance(counts))
    auc = float(np.clip(np.average(aucs, weights=weights), 0, 1))
    return Estimate(auc, TAKING_TURNS * repeats / sum(weights))


def _as_score(label: Label, estimates: dict[str, Estimate], n_tested: int) -> Score:
    first, *others = estimates
    if not isinstance(label, Classes):
        return Score(estimates[first], {name: estimates[name] for name in others}, n_tested)
    auc, variance = np.mean([(each.auc, each.variance) for each in estimates.values()], axis=0)
    # Two classes give the same AUC twice. Past that, the classes' luck averages out.
    overall = Estimate(float(auc), float(variance) / max(len(others), 1))
    return Score(overall, estimates if len(label.names) > 2 else {}, n_tested)


def _counts(values: Floats) -> Ints:
    return np.unique(values, return_counts=True)[1]
