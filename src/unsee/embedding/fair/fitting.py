"""Fit a fair map from end to end."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from unsee import progress
from unsee.arrays import Floats
from unsee.embedding.affinities import reachable_perplexity
from unsee.embedding.fair.alignment import MeanAlignment
from unsee.embedding.fair.attraction import attraction, neighbor_graph
from unsee.embedding.fair.calibration import Calibration, aim_for
from unsee.embedding.fair.leakage import Layout, overall_leakage
from unsee.embedding.fair.repulsion import Repulsion
from unsee.embedding.fair.strata import Stratum, centre_groups, labels_to_mix, make_strata
from unsee.embedding.fair.swaps import swap_until_mixed
from unsee.embedding.optimizer import Descent
from unsee.embedding.spaces import Points, Space
from unsee.embedding.tree import build_tree
from unsee.errors import ImpossibleError, UnseeWarning
from unsee.labels import Classes
from unsee.messages import listed
from unsee.parallel import Workers

_EXAGGERATION = 4.0
_RATE = 0.25
_LONGEST_STEP = 2.0
_START_JITTER = 0.05
_CLEARANCE = 0.015
"""Rows are swapped unless the forces left the leakage this far below the limit."""
_SAMPLE_ROWS = 20_000
_ORDERING_AXES = 6
_ROWS_PER_MOVE = 2**14


@dataclass(frozen=True)
class Schedule:
    """The optimisation schedule: rounds of steps, with the leakage measured after each.

    The first `exaggerated` rounds are t-SNE's early exaggeration. The short-range force acts after
    round `near_from`. From round `judged_from` on, the map that leaks least is kept.
    """

    steps: int
    exaggerated: int
    near_from: int
    judged_from: int
    rounds: int

    @classmethod
    def of(cls, n_rows: int) -> "Schedule":
        if n_rows <= 5000:  # Steps are cheap, and few rows make each measurement noisy.
            return cls(steps=10, exaggerated=10, near_from=20, judged_from=38, rounds=45)
        return cls(steps=20, exaggerated=3, near_from=7, judged_from=13, rounds=14)


@dataclass(frozen=True)
class FittedMap:
    """A map, and its `overall_leakage`: NaN if no group has enough rows to measure one."""

    Y: Floats
    leakage: float


def fit_map(
    space: Space,
    hidden: Sequence[Classes],
    kept: Classes | None,
    *,
    n_components: int,
    perplexity: float,
    max_leakage: float,
    rng: np.random.Generator,
    workers: Workers,
) -> FittedMap:
    """Mix the `hidden` groups inside each `kept` class. A `max_leakage` of 1 needs no groups."""
    is_mixed = max_leakage < 1
    if is_mixed and kept:
        _check_mixable(hidden, kept)
    progress.report("Finding neighbours", 0, 1)
    coordinates = space.coordinates
    labels = labels_to_mix(hidden, coordinates)
    centred = centre_groups(coordinates, make_strata(labels, kept) if is_mixed else [])
    components = _principal_components(centred, max(n_components, _ORDERING_AXES))
    # Similar rows side by side in memory make every later pass faster.
    order = build_tree(components).order
    space = (Points(centred) if isinstance(space, Points) else space).take(order)
    del centred
    space = space.jittered(rng)
    graph = neighbor_graph(space, reachable_perplexity(perplexity, len(space)), workers)
    del space
    start = components[order, :n_components]
    start += rng.normal(0, _START_JITTER, start.shape)
    strata = make_strata([label.take(order) for label in labels], kept and kept.take(order))
    fitted = _descend(graph, start, strata if is_mixed else [], max_leakage, workers)
    limit = max(max_leakage - _CLEARANCE, (max_leakage + 0.5) / 2)
    Y, leakage = fitted.Y, fitted.leakage
    if leakage > limit:
        _swap(Y, strata, limit, rng, workers)
    if leakage > limit or not is_mixed:
        leakage = _measure(Y, strata, workers)
    return FittedMap(Y[np.argsort(order)], leakage)


def _check_mixable(hidden: Sequence[Classes], kept: Classes) -> None:
    """Refuse if no group shares a kept class with another, and warn of those that do not."""
    for label in hidden:
        strata = make_strata([label], kept)
        if not strata:
            raise ImpossibleError(
                f"No map can hide {label.name!r} and keep {kept.name!r}: each kept class holds "
                "one group only. Stop keeping that label."
            )
        mixed = label.codes[np.concatenate([stratum.rows for stratum in strata])]
        if len(alone := np.setdiff1d(label.codes[label.known], mixed)):
            warnings.warn(
                f"Keeping {kept.name!r} gives away {listed([label.names[g] for g in alone])} of "
                f"{label.name!r}: no other group shares a kept class with those rows. "
                "To hide them too, stop keeping that label.",
                UnseeWarning,
                stacklevel=7,
            )


def _principal_components(X: Floats, count: int) -> Floats:
    """`count` columns, of which the first has variance 1; zeros past the rank of `X`."""
    sample = X[:: -(-len(X) // _SAMPLE_ROWS)]
    mean = sample.mean(axis=0, dtype=np.float64)
    axes = randomized_svd(sample - mean, min(count, *sample.shape), n_iter=4, random_state=0)[2]
    components = np.zeros((len(X), count))
    components[:, : len(axes)] = X @ axes.T - mean @ axes.T
    return components / (components[:, 0].std() or 1)


def _descend(
    graph: sparse.csr_array, Y: Floats, strata: list[Stratum], max_leakage: float, workers: Workers
) -> FittedMap:
    schedule, descent = Schedule.of(len(Y)), Descent(Y)
    repulsion = Repulsion(len(Y), strata, workers)
    calibration = Calibration(graph, strata, max_leakage, workers)
    alignment = MeanAlignment(strata, Y.shape[1], aim_for(max_leakage))
    best = FittedMap(descent.Y, np.nan)
    for done in range(1, schedule.rounds + 1):
        is_early = done <= schedule.exaggerated
        exaggeration, momentum = (_EXAGGERATION, 0.5) if is_early else (1.0, 0.8)
        strengths = [far * exaggeration for far in calibration.far_strengths]
        for step in range((done - 1) * schedule.steps, done * schedule.steps):
            progress.report("Mapping", step, schedule.rounds * schedule.steps)
            forces = [
                partial(repulsion.gradient, descent.Y, strengths),
                partial(calibration.near_gradient, descent.Y),
                partial(alignment.gradient, descent.Y),
                partial(attraction, graph, descent.Y, workers),
            ]
            move = partial(_move, descent, workers.run(forces), exaggeration, momentum)
            workers.over(len(Y), _ROWS_PER_MOVE, move)
        if is_early:
            continue
        leakage = calibration.update(descent.Y, near=done >= schedule.near_from)
        if done <= schedule.judged_from or not leakage >= best.leakage:
            best = FittedMap(descent.Y - descent.Y.mean(axis=0), leakage)
    return best


def _move(
    descent: Descent,
    parts: list[Floats],
    exaggeration: float,
    momentum: float,
    start: int,
    stop: int,
) -> None:
    far, near, wide, pull = (part[start:stop] for part in parts)
    far += near + wide + exaggeration * pull
    rate = _RATE / exaggeration
    descent.step(far, rate=rate, momentum=momentum, longest=_LONGEST_STEP, start=start)


def _swap(
    Y: Floats, strata: list[Stratum], limit: float, rng: np.random.Generator, workers: Workers
) -> None:
    for done, stratum in enumerate(strata):
        progress.report("Mixing", done, len(strata))
        layout = Layout.of(Y[stratum.rows], workers)
        Y[stratum.rows] = swap_until_mixed(Y[stratum.rows], stratum.groupings, layout, limit, rng)


def _measure(Y: Floats, strata: list[Stratum], workers: Workers) -> float:
    layouts = ((s.groupings, Layout.of(Y[s.rows], workers)) for s in strata)
    return overall_leakage((g, layout.score(g)) for groupings, layout in layouts for g in groupings)
