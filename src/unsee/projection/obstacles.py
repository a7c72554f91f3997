"""Find out whether the kept labels rule out hiding, and which of them do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unsee.arrays import Floats
from unsee.geometry import separate
from unsee.labels import Classes, Label, Quantity, combine
from unsee.projection.kept import Kept
from unsee.projection.moments import whiten

_EXACT_FIT = 1e-9
"""Residuals this small, against the spread of a quantity, mean that the fit is exact."""


@dataclass(frozen=True)
class Obstacle:
    """Kept labels that give the hidden one away, none of them needlessly named, and how."""

    culprits: tuple[str, ...]
    reason: str

    def __str__(self) -> str:
        return f"keeping {' and '.join(map(repr, self.culprits))} {self.reason}"


def find_obstacle(X: Floats, hidden: Label, kept: Kept) -> Obstacle | None:
    """Why no projection that keeps the `kept` scores hides the label, which all rows must have."""

    def reason(names: Sequence[str]) -> str | None:
        return _given_away(kept.only(names).scores(X), hidden)

    if reason(kept.names) is None:
        return None
    culprits = _fewest(kept.names, lambda names: reason(names) is not None)
    return Obstacle(culprits, str(reason(culprits)))


def find_twin(hidden: Label, kept: Sequence[Label]) -> Obstacle | None:
    """A kept label whose class tells the hidden class, so that to read one is to read the other."""
    if not isinstance(hidden, Classes):
        return None
    for label in kept:
        if isinstance(label, Classes):
            pairs = combine([label, hidden])
            n_classes, n_groups = (len(one.take(pairs.known).names) for one in (label, hidden))
            if n_groups > 1 and len(pairs.names) == n_classes:
                return Obstacle((label.name,), "keeps classes that each hold one group only")
    return None


def _given_away(scores: Floats, hidden: Label) -> str | None:
    scores = whiten(scores)
    if scores.shape[1] == 0:
        return None
    if isinstance(hidden, Quantity):
        values = hidden.values - hidden.values.mean()
        missed = values - scores @ np.linalg.lstsq(scores, values)[0]
        is_exact = np.linalg.norm(missed) <= _EXACT_FIT * np.linalg.norm(values)
        return "keeps scores from which it can be computed exactly" if is_exact else None
    # Among many groups, one of a few rows lies at the rim of the scores by chance. That is no
    # reason to leave the others readable, and the floor accounts for it.
    by_chance = 2 * (scores.shape[1] + 1) if len(hidden.names) > 2 else 0
    for code in np.flatnonzero(hidden.counts > by_chance):
        inside = hidden.codes == code
        if separate(scores[inside], scores[~inside]).separable:
            return f"keeps scores that alone separate {hidden.names[code]!r} from the other rows"
    return None


def _fewest(names: Sequence[str], suffice: Callable[[Sequence[str]], bool]) -> tuple[str, ...]:
    """One name that suffices if there is one, or else a set from which none can be dropped."""
    for name in names:
        if suffice([name]):
            return (name,)
    needed = list(names)
    for name in names:
        others = [other for other in needed if other != name]
        if suffice(others):
            needed = others
    return tuple(needed)
