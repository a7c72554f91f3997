"""Run the probes on a table, on a map, or on what a transformer makes of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.auditing import probes
from unsee.auditing.folds import Fold, deal, sample
from unsee.auditing.scoring import noise_margin, scored_columns, two_sided_auc
from unsee.labels import Classes, Label
from unsee.progress import report

Refit: TypeAlias = Callable[[Ints], Floats]
"""Fit a new transformer on the given rows only, and return its result for every row."""

_Trial: TypeAlias = tuple[Floats, Fold]


@dataclass(frozen=True)
class Reading:
    """How well a label was read, as two-sided AUCs; for a quantity, as concordances.

    Luck explains up to `margin` above chance. `n_tested` is below the number of labelled rows
    when a sample was tested. `unscored` names the classes that were too rare to count.
    `fresh_linear` is for transformers: the linear probe trained on rows that they never saw.
    """

    linear: float
    nonlinear: float
    margin: float
    n_tested: int
    unscored: tuple[str, ...]
    fresh_linear: float | None = None

    @property
    def worst(self) -> float:
        return max(self.linear, self.nonlinear)


def probe_table(X: Floats, labels: Sequence[Label], seed: int = 0) -> list[Reading | None]:
    """A reading of each label by regression and by trees; None where too few rows have it."""
    trials = [(X, fold) for fold in deal(np.arange(len(X)), labels, seed)]
    return _each(labels, "Probing the input", lambda label: _read(label, trials))


def probe_map(Y: Floats, labels: Sequence[Label], seed: int = 0) -> list[Reading | None]:
    """As `probe_table`, where `nonlinear` is the best of trees and of neighbours at two scales.

    Each tested row is judged by its neighbours among all the other rows. A sample of those
    would thin the map, and small clumps of one group would go unseen.
    """
    trials = [(Y, fold) for fold in deal(np.arange(len(Y)), labels, seed)]
    shuffled = np.random.default_rng(seed).permutation(len(Y))

    def read(label: Label) -> Reading | None:
        reading = _read(label, trials)
        if reading is None:
            return None
        tested = _tested_rows(label, trials)
        votes = probes.neighbor_votes(Y, label, shuffled[label.known[shuffled]], tested)
        aucs = [two_sided_auc(label, [(tested, scores)]) for scores in votes]
        return replace(reading, nonlinear=max(reading.nonlinear, *aucs))

    return _each(labels, "Probing the map", read)


def probe_transformer(refit: Refit, labels: Sequence[Label], seed: int = 0) -> list[Reading | None]:
    """As `probe_table`, on the results of transformers that were fitted without the tested rows.

    On its own fit rows a transformer balances the groups exactly, so what a probe learns from
    some of them is the opposite of what holds for the others. The balance needs every fit row,
    so `linear` learns from them all; `fresh_linear` shows what other rows would teach.
    """
    folds = deal(np.arange(len(labels[0].known)), labels, seed)
    trials = [(refit(np.sort(fold.train)), fold) for fold in folds]
    fresh = [(X, half) for X, fold in trials for half in deal(fold.test, labels, seed, n_folds=2)]

    def read(label: Label) -> Reading | None:
        reading = _read(label, trials)
        if reading is None or not _can_score(label, fresh):
            return reading
        return replace(reading, fresh_linear=_auc(probes.linear, label, fresh))

    return _each(labels, "Probing the result", read)


def _each(
    labels: Sequence[Label], stage: str, read: Callable[[Label], Reading | None]
) -> list[Reading | None]:
    readings = []
    for done, label in enumerate(labels):
        report(stage, done, len(labels))
        readings.append(read(label))
    report(stage, len(labels), len(labels))
    return readings


def _read(label: Label, trials: Sequence[_Trial]) -> Reading | None:
    if not _can_score(label, trials):
        return None
    tested = _tested_rows(label, trials)
    scored = scored_columns(label, tested)
    names = label.names if isinstance(label, Classes) else ()
    return Reading(
        linear=_auc(probes.linear, label, trials, learns_from_all=True),
        nonlinear=_auc(probes.trees, label, trials),
        margin=noise_margin(label, tested),
        n_tested=len(tested),
        unscored=tuple(name for code, name in enumerate(names) if code not in scored),
    )


def _can_score(label: Label, trials: Sequence[_Trial]) -> bool:
    parts = (rows for _, fold in trials for rows in (fold.train, fold.test))
    is_spread = all(label.known[rows].any() for rows in parts)
    return is_spread and bool(scored_columns(label, _tested_rows(label, trials)))


def _tested_rows(label: Label, trials: Sequence[_Trial]) -> Ints:
    return np.concatenate([sample(fold.test, label, X.shape[1]) for X, fold in trials])


def _auc(
    probe: probes.Probe, label: Label, trials: Sequence[_Trial], learns_from_all: bool = False
) -> float:
    results = []
    for X, fold in trials:
        train, test = (sample(rows, label, X.shape[1]) for rows in (fold.train, fold.test))
        if learns_from_all:
            train = fold.train[label.known[fold.train]]
        results.append((test, probe(X, label, train, test)))
    return two_sided_auc(label, results)
