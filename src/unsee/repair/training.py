"""Fit a sweep. Its target is the input's own distribution, which keeps the rows realistic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.labels import MISSING
from unsee.progress import report
from unsee.repair.association import divergences, impossible_pairs, most_related
from unsee.repair.bins import Bins
from unsee.repair.draws import Draws
from unsee.repair.groups import Groups
from unsee.repair.network import Examples, train
from unsee.repair.sweep import Step, Sweep

_AMPLE_ROWS, _MAX_SCARCITY = 15_000, 7
_MAX_INPUTS = 48
_SHARED_PENALTY, _REPAIRED_PENALTY, _GROUP_PENALTY = 2.0, 20.0, 10.0
_SECOND_PENALTY = 10.0
"""A factor: what a first sweep leaves is small, and so must the second's corrections be."""
_REDRAW = 10.0
_SHIFTED = 0.2
"""From this χ² divergence a number moves by quantile: many small steps, not a few jumps. That blurs
the models' errors, so the threshold falls where rows are scarce."""
_TILTED_ROWS, _TILT_ROUNDS = 20_000, 10


def scarcity(n_rows: int) -> float:
    """How many times more rows it would take to use the finest bins and the weakest penalties."""
    return float(np.clip(_AMPLE_ROWS / n_rows, 1, _MAX_SCARCITY))


@dataclass(frozen=True)
class Plan:
    """The `context` stays as it is. The `guides` are repaired, and then the `features`, in order.

    At least the share `redraw` of the features' cells is drawn anew. A second sweep aims at the
    distribution that the first gave to all groups together.
    """

    stage: str
    context: Sequence[int]
    guides: Sequence[int]
    features: Sequence[int]
    redraw: float
    is_second: bool = False


def fit_sweep(
    real: Ints,
    codes: Ints,
    columns: Sequence[Bins],
    groups: Groups,
    plan: Plan,
    draws: Draws,
    rng: np.random.Generator,
) -> tuple[Sweep, Ints]:
    """A sweep of `codes` that keeps them like the `real` rows, and its result.

    Rows without a group only shape the target, and stay as they are.
    """
    sweep, known = Sweep(groups.factors, ()), np.flatnonzero(groups.codes != MISSING)
    repaired, own, draws = codes[known], groups.codes[known], draws.select(known)
    aim = repaired if plan.is_second else real
    heads = np.append(np.zeros(len(aim), int), own + 1)
    weights = np.append(np.ones(len(aim)), groups.weights[known])
    design, order = _design(sweep.tokens), [*plan.guides, *plan.features]
    few = scarcity(len(own))
    for done, column in enumerate(order):
        report(plan.stage, done, len(order))
        related = most_related(real, column, order[len(plan.guides) : done], _MAX_INPUTS)
        inputs = np.array([*plan.context, *plan.guides[:done], *related], np.int64)
        given, bins = sweep.given(inputs, columns), columns[column]
        embedded = sweep.embed(np.vstack([aim[:, inputs], repaired[:, inputs]]), heads, given)
        labels = np.append(aim[:, column], repaired[:, column])
        penalties = _penalties(len(inputs), sweep.tokens, len(own), plan.is_second)
        network = train(
            Examples(embedded, heads, labels, weights), given, bins, design, penalties, rng
        )
        apart, sizes = divergences(repaired[:, column], groups.select(known))
        is_guide = column in plan.guides
        is_shifted = is_guide or (
            apart @ sizes * few**2 > _SHIFTED * sizes.sum() and not plan.is_second
        )
        # More is drawn anew for a group that is further apart, and has fewer rows to learn from.
        redraw = _REDRAW * few**1.5 * groups.strength * apart / np.sqrt(sizes)
        step = Step(
            column=column,
            inputs=inputs,
            network=network,
            tilt=np.ones(len(bins.sizes)),
            impossible=impossible_pairs(real[:, inputs], given, real[:, column], bins),
            redraw=np.clip(redraw * (not is_guide), plan.redraw, 1),
            is_maximal=not (bins.is_ordered and is_shifted),
        )
        some = repaired[:: -(-len(own) // _TILTED_ROWS), inputs]
        target = step.target(sweep.embed(some, np.zeros(len(some), int), given))
        step = replace(step, tilt=_tilt(target, bins.sizes / bins.sizes.sum()))
        repaired[:, column] = sweep.move(step, repaired, columns, own, draws)
        sweep = replace(sweep, steps=(*sweep.steps, step))
    result = codes.copy()
    result[known] = repaired
    return sweep, result


def _design(tokens: Ints) -> Floats:
    """The terms of each head: one for all, one for all groups, and one for each of its factors."""
    factors = [codes[:, None] == np.arange(1, codes.max() + 1) for codes in tokens.T]
    return np.column_stack([np.ones(len(tokens)), tokens[:, 0] > 0, *factors])


def _penalties(n_inputs: int, tokens: Ints, n_rows: int, is_second: bool) -> Floats:
    few, factor = scarcity(n_rows), _SECOND_PENALTY if is_second else 1
    shared, repaired = _SHARED_PENALTY * few, _REPAIRED_PENALTY * few**1.25 * factor
    group = _GROUP_PENALTY * few**1.5 * factor
    counts = [n_inputs, tokens.shape[1], 1, 1, tokens.max(axis=0).sum()]
    return np.repeat([shared, group, shared, repaired, group], counts)


def _tilt(target: Floats, shares: Floats) -> Floats:
    """Factors that give the bins their `shares` of the input, by iterative proportional fitting."""
    tilt, floor = np.ones(len(shares), np.float32), 1 / len(target)
    for _ in range(_TILT_ROUNDS):
        found = tilt * ((1 / (target @ tilt)) @ target) / len(target)
        tilt *= (shares + floor) / (found + floor)
    return tilt
