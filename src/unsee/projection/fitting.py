"""Fit a projection from end to end, with any method."""

import warnings
from dataclasses import dataclass

import numpy as np

from unsee import progress
from unsee.arrays import Floats
from unsee.errors import UnseeWarning
from unsee.labels import Classes, Label
from unsee.projection.balanced import balanced_directions
from unsee.projection.kept import Kept, fit_kept
from unsee.projection.moments import Moments
from unsee.projection.removal import Removal
from unsee.projection.targets import Subgroup, overall_target, subgroup_targets

METHODS = {"balanced": balanced_directions}
_STAGE = "Fitting the projection"


@dataclass(frozen=True)
class Projection:
    """A fitted map, the classifiers that it keeps, and what those still give away."""

    removal: Removal
    kept: Kept
    floor: float
    subgroups: tuple[Subgroup, ...]


def fit_projection(
    X: Floats,
    hidden: list[Label],
    keep: list[Label],
    *,
    normals: Floats | None,
    within: Classes | None,
    method: str,
    oblique: bool,
) -> Projection:
    """Hide each `hidden` label, overall and `within` subgroups, and keep the rest."""
    progress.report(_STAGE, 0, 3)
    kept = fit_kept(X, keep, normals)
    progress.report(_STAGE, 1, 3)
    targets = [overall_target(X, label, kept, keep) for label in hidden]
    floor = max(target.floor.auc for target in targets)
    subgroups: list[Subgroup] = []
    if within is not None:
        for label in hidden:
            more, records = subgroup_targets(X, label, kept, within)
            targets += more
            subgroups += records
    progress.report(_STAGE, 2, 3)
    moments = Moments.of(X)
    removal = Removal.along(METHODS[method](X, moments, kept, targets), moments, oblique=oblique)
    progress.report(_STAGE, 3, 3)
    _warn_of_subgroups(subgroups)
    _warn_if_emptied(removal, moments, kept)
    return Projection(removal, kept, floor, tuple(subgroups))


def _warn_of_subgroups(subgroups: list[Subgroup]) -> None:
    for subgroup in subgroups:
        if subgroup.problem:
            warnings.warn(
                f"{subgroup.attribute!r} was not hidden inside subgroup {subgroup.name!r}: "
                f"{subgroup.problem}. Merge that subgroup with another to cover it.",
                UnseeWarning,
                stacklevel=4,
            )


def _warn_if_emptied(removal: Removal, moments: Moments, kept: Kept) -> None:
    rank, removed = moments.whitener().shape[1], len(removal.directions)
    n_kept = np.linalg.matrix_rank(kept.normals * moments.scale) if kept.owners else 0
    if removed and removed + n_kept >= rank:
        left = "nothing but the kept scores" if n_kept else "nothing"
        warnings.warn(
            f"Hiding took {removed} of the {rank} dimensions of the data, and leaves {left}. "
            "Use more columns, or fewer groups and subgroups.",
            UnseeWarning,
            stacklevel=4,
        )
