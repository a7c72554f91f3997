"""Fit a projection from end to end, with any method, from any source of chunks."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unsee import progress
from unsee.arrays import Floats
from unsee.errors import UnseeWarning
from unsee.projection.balanced import balanced_directions
from unsee.projection.certificate import Certificate, Optimum, Overlap
from unsee.projection.floor import Floor, Scorer, chance_floors, fit_floors
from unsee.projection.kept import Kept, fit_kept
from unsee.projection.obstacles import Inquiry
from unsee.projection.overview import Overview, Place, take_overview
from unsee.projection.paper import PAPER_METHODS, check_two_groups, move_hyperplanes
from unsee.projection.removal import Removal
from unsee.projection.targets import Subgroup, check_hidden, impossible, screen_subgroups
from unsee.roles import Labels
from unsee.streaming.chunks import InMemory, Source
from unsee.streaming.sampling import draw

METHODS = ("balanced", *PAPER_METHODS)

SAMPLE_CELLS = 2**24
SAMPLE_ROWS = (2_000, 50_000)
"""The sample has about `SAMPLE_CELLS` cells, and a number of rows within these bounds."""

_STAGE = "Fitting the projection"


@dataclass(frozen=True)
class Projection:
    """A fitted map, the classifiers that it keeps, what those give away, and what it can prove."""

    removal: Removal
    kept: Kept
    floor: float
    subgroups: tuple[Subgroup, ...]
    certificate: Certificate


@dataclass(frozen=True)
class _Plan:
    """What a method decides. The `claims` are about the scores of `normals`."""

    directions: Floats
    kept: Kept
    floor: float
    normals: Floats
    claims: tuple[Optimum | Overlap, ...]
    subgroups: tuple[Subgroup, ...] = ()


def fit_projection(
    source: Source, *, normals: Floats, method: str, oblique: bool, time_limit: float | None
) -> Projection:
    """Hide each hidden label, overall and in subgroups, and keep the kept ones and `normals`."""
    progress.report(_STAGE, 0, 3)
    overview, labels = take_overview(source), source.labels
    check_hidden(labels, overview)
    progress.report(_STAGE, 1, 3)
    if method == "balanced":
        inquiry = _inquire(source, overview, normals) if labels.kept or len(normals) else None
        plan = _balance(source, overview, inquiry)
    else:
        check_two_groups(method, labels, overview)
        plan = _obstruct(method, overview, _inquire(source, overview, normals), time_limit)
    moments = overview.moments
    removal = Removal.along(plan.directions, moments, oblique=oblique)
    progress.report(_STAGE, 3, 3)
    for message in _cautions(method, plan, overview):
        warnings.warn(message, UnseeWarning, stacklevel=4)
    proof = Certificate(moments.n, len(labels.hidden), moments.mean, plan.normals, plan.claims)
    return Projection(removal, plan.kept, plan.floor, plan.subgroups, proof)


def _inquire(source: Source, overview: Overview, normals: Floats) -> Inquiry:
    """Draw the sample, and fit the kept classifiers to it."""
    size = int(np.clip(SAMPLE_CELLS // normals.shape[1], *SAMPLE_ROWS))
    sample = draw(source, size, overview.moments.n, overview.counts)
    rows = sample.chunk
    kept = fit_kept(rows.X, rows.labels.kept, normals)
    progress.report(_STAGE, 2, 3)
    if sample.is_whole:
        source = InMemory(rows.X, rows.labels)
    return Inquiry(source, sample, overview.moments, kept)


def _balance(source: Source, overview: Overview, inquiry: Inquiry | None) -> _Plan:
    labels = source.labels
    overall = [Place(attribute, None) for attribute in range(len(labels.hidden))]
    for place in overall:
        if inquiry and (obstacle := inquiry.obstacle(place)):
            raise impossible(labels.hidden[place.attribute], obstacle)
    records = dict(screen_subgroups(labels, overview, inquiry))
    places = overall + [place for place, record in records.items() if record.problem is None]
    kept = inquiry.kept if inquiry else Kept(np.empty((0, len(overview.moments.mean))), ())
    normals = overview.moments.whiten(kept.normals)
    floors = _floors(source, overview, places, inquiry, normals)
    return _Plan(
        balanced_directions(floors.values(), overview.moments),
        kept,
        max(floors[place].auc for place in overall),
        normals,
        tuple(_optimum(labels, place, floor) for place, floor in floors.items()),
        tuple(
            replace(record, floor=floors[place].auc) if place in floors else record
            for place, record in records.items()
        ),
    )


def _obstruct(method: str, overview: Overview, inquiry: Inquiry, time_limit: float | None) -> _Plan:
    place = Place(0, None)
    obstacle, evidence = inquiry.examine(place)
    if obstacle and method != "kirchberger":
        raise impossible(evidence.labels.hidden[0], obstacle)
    if obstacle:
        inquiry = replace(inquiry, kept=move_hyperplanes(inquiry, obstacle, time_limit))
    kept = inquiry.kept
    directions, claim = PAPER_METHODS[method](evidence, kept.normals)
    floors = _floors(
        inquiry.source, overview, [place], inquiry, overview.moments.whiten(kept.normals)
    )
    return _Plan(directions, kept, floors[place].auc, kept.normals, (claim,))


def _floors(
    source: Source,
    overview: Overview,
    places: Sequence[Place],
    inquiry: Inquiry | None,
    normals: Floats,
) -> dict[Place, Floor]:
    if inquiry is None or not len(normals):
        return chance_floors(overview, places, source)
    scorer = Scorer(overview.moments.mean, normals)
    return fit_floors(overview, places, inquiry.source, inquiry.sample, scorer)


def _optimum(labels: Labels, place: Place, floor: Floor) -> Optimum:
    names = getattr(labels.hidden[place.attribute], "names", ())
    within, code = labels.subgroups, place.subgroup
    subgroup = None if within is None or code is None else within.names[code]
    return Optimum(place.attribute, subgroup, tuple(names[c] for c in floor.classes), floor.weights)


def _cautions(method: str, plan: _Plan, overview: Overview) -> list[str]:
    cautions = [
        f"{subgroup.attribute!r} was not hidden inside subgroup {subgroup.name!r}: "
        f"{subgroup.problem}. Merge that subgroup with another to cover it."
        for subgroup in plan.subgroups
        if subgroup.problem
    ]
    if method == "kirchberger":
        cautions.append(
            "The method 'kirchberger' only makes the groups' hulls meet. That is no hiding: a "
            "linear model may still be right about nearly every row, far above the floor. "
            "To hide, use the method 'balanced'."
        )
    rank, removed = len(overview.moments.spectrum[1]), len(plan.directions)
    n_kept = len(overview.moments.whiten(plan.kept.normals))
    if removed and removed + n_kept >= rank:
        left = "nothing but the kept scores" if n_kept else "nothing"
        cautions.append(
            f"Hiding took {removed} of the {rank} dimensions of the data, and leaves {left}. "
            "Use more columns, or fewer groups and subgroups."
        )
    return cautions
