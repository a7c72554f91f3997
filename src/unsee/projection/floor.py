"""The leakage floor: the best linear model of a hidden label that sees only the kept scores."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.auc import class_auc, concordance
from unsee.errors import UnseeWarning
from unsee.labels import Classes, Quantity
from unsee.projection.logistic import Newton, Slope, log_probabilities
from unsee.projection.moments import FLAT, Comoments, Shifted
from unsee.projection.overview import Overview, Place, Tally, merge_tallies, outcomes
from unsee.streaming.chunks import Chunk, Source
from unsee.streaming.sampling import Sample

_NO_PENALTY = 1e-13
"""Bounds the weights of a group that stands apart. It leaves a gradient of up to about √(n · this),
which must stay within the certificate's tolerance."""

_START_PENALTY = 1e-2
"""A group may stand apart in a sample only. Its weights must not start out of reach."""

_MAX_STEPS = 100
_PIECE_ROWS = 4096


@dataclass(frozen=True)
class Floor:
    """A model on the `design` of the scores, its AUC, and what it misses.

    `classes` are the codes that occur, and none for a quantity. `missed` is `(Z − P)ᵀX`, less the
    first class, scaled so that its product with a whitener is a correlation.
    """

    classes: Ints
    weights: Floats
    auc: float
    missed: Floats


@dataclass(frozen=True)
class Scorer:
    """The kept scores, mixed to be uncorrelated with mean 0 and variance 1."""

    mean: Floats
    normals: Floats

    def design(self, X: Floats) -> Floats:
        """A column of ones, and the scores."""
        return np.column_stack([np.ones(len(X)), (X - self.mean) @ self.normals.T])


def chance_floors(
    overview: Overview, places: Sequence[Place], source: Source
) -> dict[Place, Floor]:
    """With no scores, the best model is a constant, and the overview has all that it takes."""
    floors = {}
    for place in places:
        tally, classes = overview.tallies[place], _classes(overview, place, source)
        columns = classes[1:] if len(classes) else np.arange(1)
        weights = _base_rates(tally, classes, 0) if len(classes) else tally.own.left[None]
        missed = tally.cross.scatter[columns] / _norms(overview, place, columns)
        floors[place] = Floor(classes, weights, 0.5, missed)
    return floors


def fit_floors(
    overview: Overview, places: Sequence[Place], source: Source, sample: Sample, scorer: Scorer
) -> dict[Place, Floor]:
    """Fit each model on the sample, then settle them all together in a few passes over all rows."""
    design = scorer.design(sample.chunk.X)
    classes = {place: _classes(overview, place, source) for place in places}
    solvers = {
        place: Newton(_start(overview.tallies[place], place, codes, design, sample), _NO_PENALTY)
        for place, codes in classes.items()
        if len(codes)
    }
    tallies = _settle(source, scorer, classes, solvers)
    floors = {}
    for place, codes in classes.items():
        line, missed = _regress(tallies[place], len(scorer.normals))
        weights = solvers[place].weights if len(codes) else line
        missed /= _norms(overview, place, codes[1:] if len(codes) else np.arange(1))
        floors[place] = Floor(codes, weights, _auc(place, codes, weights, design, sample), missed)
    return floors


def _classes(overview: Overview, place: Place, source: Source) -> Ints:
    """The codes that occur, the commonest first, which keeps Newton's system well conditioned."""
    if isinstance(source.labels.hidden[place.attribute], Quantity):
        return np.arange(0)
    own = overview.tallies[place].own
    order = np.argsort(-np.round(own.left * own.n), kind="stable")
    return order[own.left[order] > 0]


def _norms(overview: Overview, place: Place, columns: Ints) -> Floats:
    return np.sqrt(np.diag(overview.tallies[place].own.scatter)[columns, None] * overview.moments.n)


def _base_rates(tally: Tally, classes: Ints, n_scores: int) -> Floats:
    logits = np.log(tally.own.left[classes[1:]] / tally.own.left[classes[0]])
    return np.column_stack([logits, np.zeros((len(logits), n_scores))])


def _start(tally: Tally, place: Place, classes: Ints, design: Floats, sample: Sample) -> Floats:
    """The logistic weights that fit the sample."""
    rows = place.rows(sample.chunk.labels)
    one_hot = outcomes(sample.chunk.labels.hidden[place.attribute], rows)[:, classes]
    one_hot, design = one_hot * sample.weights[rows, None], design[rows]
    ridge = _NO_PENALTY if sample.is_whole else _START_PENALTY
    solver = Newton(_base_rates(tally, classes, design.shape[1] - 1), ridge)
    pieces = [slice(start, start + _PIECE_ROWS) for start in range(0, len(rows), _PIECE_ROWS)]
    for _ in range(_MAX_STEPS):
        logs = log_probabilities(design, solver.weights)
        solver.advance(reduce(add, (Slope.at(design[p], one_hot[p], logs[p]) for p in pieces)))
        if solver.is_settled:
            break
    return solver.weights


def _settle(
    source: Source, scorer: Scorer, classes: Mapping[Place, Ints], solvers: Mapping[Place, Newton]
) -> dict[Place, Tally]:
    """The tallies at the solvers' last weights. A quantity has no solver, and takes one pass."""
    tallies: dict[Place, Tally] = {}
    waiting = dict(classes)
    for _ in range(_MAX_STEPS):
        weights = {place: solver.weights for place, solver in solvers.items()}
        latest = source.reduce(partial(_tally, scorer, waiting, weights), merge_tallies)
        tallies |= latest
        for place in waiting:
            if slope := tallies[place].slope:
                solvers[place].advance(slope)
        waiting = {
            place: classes[place] for place, solver in solvers.items() if not solver.is_settled
        }
        if not waiting:
            return tallies
    warnings.warn(
        "The model behind the floor did not settle, because the kept scores all but separate a "
        "group. More than the floor may be left: check certificate_, or keep fewer labels.",
        UnseeWarning,
        stacklevel=2,
    )
    return tallies


def _tally(
    scorer: Scorer, classes: Mapping[Place, Ints], weights: Mapping[Place, Floats], chunk: Chunk
) -> dict[Place, Tally]:
    """For each place, the scores and then `Z − P`; or the scores and then a quantity."""
    X = Shifted.of(chunk.X)
    all_design, tallies = scorer.design(chunk.X), {}
    for place, codes in classes.items():
        rows = place.rows(chunk.labels)
        if not len(rows):
            continue
        design, slope = all_design[rows], None
        missed = outcomes(chunk.labels.hidden[place.attribute], rows)
        if len(codes):
            one_hot, logs = missed[:, codes], log_probabilities(design, weights[place])
            slope, missed = Slope.at(design, one_hot, logs), (one_hot - np.exp(logs))[:, 1:]
        both = Shifted.of(np.column_stack([design[:, 1:], missed]))
        tallies[place] = Tally(Comoments.of(both, both), Comoments.of(both, X.take(rows)), slope)
    return tallies


def _regress(tally: Tally, n_scores: int) -> tuple[Floats, Floats]:
    """Least squares of the last columns on the scores: its weights, and `residualsᵀX`.

    At the logistic optimum this takes nothing from `Z − P`. Short of it, it still makes the
    residuals orthogonal to the scores, so that these never change.
    """
    scores, rest = slice(n_scores), slice(n_scores, None)
    variances, axes = np.linalg.eigh(tally.own.scatter[scores, scores])
    spread = variances > FLAT * tally.own.n
    axes = axes[:, spread]
    slopes = tally.own.scatter[rest, scores] @ axes / variances[spread] @ axes.T
    levels = tally.own.left[rest] - slopes @ tally.own.left[scores]
    missed = tally.cross.scatter[rest] - slopes @ tally.cross.scatter[scores]
    return np.column_stack([levels, slopes]), missed


def _auc(place: Place, classes: Ints, weights: Floats, design: Floats, sample: Sample) -> float:
    rows, label = place.rows(sample.chunk.labels), sample.chunk.labels.hidden[place.attribute]
    if isinstance(label, Classes):
        logs = np.zeros((len(rows), len(label.names)))
        logs[:, classes] = log_probabilities(design[rows], weights)
        return class_auc(label.codes[rows], logs)
    return concordance(label.values[rows], design[rows] @ weights[0])
