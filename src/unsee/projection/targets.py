"""What a projection has to hide: each hidden label on all rows, and inside each subgroup."""

from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.errors import ImpossibleError
from unsee.labels import Classes, Label, Quantity
from unsee.projection.floor import Floor, fit_floor
from unsee.projection.kept import Kept
from unsee.projection.obstacles import Obstacle, find_obstacle, find_twin

MIN_SUBGROUP_ROWS = 20
"""Below this, a subgroup's direction is mostly noise, and would still cost a dimension."""


@dataclass(frozen=True)
class Target:
    """A hidden label on the `rows` of X that have it, in one subgroup or (None) overall."""

    label: Label
    rows: Ints
    subgroup: str | None
    floor: Floor


@dataclass(frozen=True)
class Subgroup:
    """How one hidden label fared in one subgroup: its floor, or why it was not hidden there."""

    name: str
    attribute: str
    n_rows: int
    floor: float | None
    problem: str | None


def overall_target(X: Floats, hidden: Label, kept: Kept, kept_labels: list[Label]) -> Target:
    """The label on all the rows that have it. Raises if the kept labels rule out hiding it."""
    rows = np.flatnonzero(hidden.known)
    label = hidden.take(rows)
    if obstacle := find_twin(hidden, kept_labels) or find_obstacle(X[rows], label, kept):
        raise ImpossibleError(_impossible(hidden, obstacle))
    return Target(label, rows, None, fit_floor(kept.scores(X[rows]), label))


def subgroup_targets(
    X: Floats, hidden: Label, kept: Kept, within: Classes
) -> tuple[list[Target], list[Subgroup]]:
    """A target for each subgroup where the label can be hidden, and a record of every subgroup."""
    targets, records = [], []
    for code, name in enumerate(within.names):
        rows = np.flatnonzero(hidden.known & (within.codes == code))
        label = hidden.take(rows)
        problem, auc = _problem(X[rows], label, kept), None
        if problem is None:
            floor = fit_floor(kept.scores(X[rows]), label)
            targets.append(Target(label, rows, name, floor))
            auc = floor.auc
        records.append(Subgroup(name, hidden.name, len(rows), auc, problem))
    return targets, records


def _problem(X: Floats, label: Label, kept: Kept) -> str | None:
    if len(X) < MIN_SUBGROUP_ROWS:
        return f"too small: {len(X)} rows, and {MIN_SUBGROUP_ROWS} are needed"
    if isinstance(label, Quantity):
        if np.ptp(label.values) == 0:
            return "one value only"
    elif len(label.names) == 1:
        return f"one group only ({label.names[0]!r})"
    obstacle = find_obstacle(X, label, kept)
    return None if obstacle is None else str(obstacle)


def _impossible(hidden: Label, obstacle: Obstacle) -> str:
    which = "that label" if len(obstacle.culprits) == 1 else "one of those labels"
    return f"No projection can hide {hidden.name!r}: {obstacle}. Stop keeping {which}."
