"""Find out whether the kept labels rule out hiding, and which of them do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.geometry import separate
from unsee.labels import Classes, Quantity
from unsee.projection.kept import Kept
from unsee.projection.moments import Moments
from unsee.projection.overview import Place
from unsee.streaming.chunks import Chunk, Source
from unsee.streaming.sampling import Sample

_EXACT_FIT = 1e-7
"""Residuals this small, against the spread of a quantity, mean that the fit is exact."""

_COUNTEREXAMPLES = 200


@dataclass(frozen=True)
class Obstacle:
    """Kept labels that give the hidden one away, none of them needlessly named, and how.

    `doubt` is positive for the rows of a chunk that contradict this. If `is_twin`, the labels
    themselves are at fault, whichever classifiers read them.
    """

    culprits: tuple[str, ...]
    reason: str
    doubt: Callable[[Chunk], Floats]
    is_twin: bool = False

    def __str__(self) -> str:
        return f"keeping {' and '.join(map(repr, self.culprits))} {self.reason}"


@dataclass(frozen=True)
class Inquiry:
    """Looks for obstacles in a sample, and believes one only if all rows bear it out."""

    source: Source
    sample: Sample
    moments: Moments
    kept: Kept

    def obstacle(self, place: Place) -> Obstacle | None:
        """Why no projection that keeps the scores hides the label here."""
        return self.examine(place)[0]

    def examine(self, place: Place) -> tuple[Obstacle | None, Chunk]:
        """The obstacle, and the rows that settle it: the sample's, and any that refuted one."""
        evidence = self.sample.chunk.take(place.rows(self.sample.chunk.labels))
        while obstacle := self._suspect(evidence, place):
            if self.sample.is_whole:
                break
            doubters = partial(_doubters, obstacle, place, evidence.numbers)
            against = self.source.reduce(doubters, partial(_merge_doubters, obstacle))
            if not len(against.X):
                break
            evidence = Chunk.join([evidence, against])
        return obstacle, evidence

    def _suspect(self, evidence: Chunk, place: Place) -> Obstacle | None:
        def given_away(names: Sequence[str]) -> Obstacle | None:
            normals = self.moments.whiten(self.kept.only(names))
            if not len(normals):
                return None
            score = partial(_scores, self.moments.mean, normals)
            is_quantity = isinstance(evidence.labels.hidden[place.attribute], Quantity)
            find = _exact_fit if is_quantity else _separation
            return find(evidence, place.attribute, score, tuple(names))

        if place.subgroup is None and (twin := _twin(evidence, place.attribute)):
            return twin
        if given_away(self.kept.names) is None:
            return None
        return given_away(_fewest(self.kept.names, lambda names: given_away(names) is not None))


def _scores(mean: Floats, normals: Floats, chunk: Chunk) -> Floats:
    return (chunk.X - mean) @ normals.T


def _twin(evidence: Chunk, attribute: int) -> Obstacle | None:
    """A kept label whose class tells the hidden class, so that to read one is to read the other."""
    hidden = evidence.labels.hidden[attribute]
    for index, label in enumerate(evidence.labels.kept):
        if isinstance(hidden, Classes) and isinstance(label, Classes):
            occurs = np.zeros((len(label.names), len(hidden.names)), bool)
            occurs[label.codes[label.known], hidden.codes[label.known]] = True
            # Classes of one row each hold one group, whatever the groups are.
            repeats = label.known.sum() > occurs.sum()
            if repeats and occurs.any(axis=0).sum() > 1 and occurs.sum(axis=1).max() == 1:
                doubt = partial(_new_pairs, occurs, index, attribute)
                reason = "keeps classes that each hold one group only"
                return Obstacle((label.name,), reason, doubt, is_twin=True)
    return None


def _new_pairs(occurs: Floats, index: int, attribute: int, chunk: Chunk) -> Floats:
    label = chunk.labels.kept[index]
    assert isinstance(label, Classes)
    return 1.0 * (label.known & ~occurs[label.codes, _cells(chunk, attribute)])


def _exact_fit(
    evidence: Chunk, attribute: int, score: Callable[[Chunk], Floats], names: tuple[str, ...]
) -> Obstacle | None:
    scores, values = score(evidence), _cells(evidence, attribute)
    centre, level = scores.mean(axis=0), values.mean()
    weights = np.linalg.lstsq(scores - centre, values - level, rcond=_EXACT_FIT)[0]
    slack = _EXACT_FIT * values.std()

    def doubt(chunk: Chunk) -> Floats:
        return np.abs(_cells(chunk, attribute) - level - (score(chunk) - centre) @ weights) - slack

    if doubt(evidence).max() > 0:
        return None
    return Obstacle(names, "keeps scores from which it can be computed exactly", doubt)


def _separation(
    evidence: Chunk, attribute: int, score: Callable[[Chunk], Floats], names: tuple[str, ...]
) -> Obstacle | None:
    scores, hidden = score(evidence), evidence.labels.hidden[attribute]
    assert isinstance(hidden, Classes)
    present = np.flatnonzero(hidden.counts)
    # Among many groups, one of a few rows lies at the rim of the scores by chance. That is no
    # reason to leave the others readable, and the floor accounts for it.
    by_chance = 2 * (scores.shape[1] + 1)
    for code in present[:1] if len(present) == 2 else np.flatnonzero(hidden.counts > by_chance):
        inside = hidden.codes == code
        plane = separate(scores[inside], scores[~inside])
        if plane.separable:
            break
    else:
        return None

    def doubt(chunk: Chunk) -> Floats:
        heights = score(chunk) @ np.asarray(plane.normal) - plane.offset
        # The smallest float makes a row on the hyperplane count against it.
        wrong_side = np.where(_cells(chunk, attribute) == code, -heights, heights)
        return wrong_side + np.finfo(np.float64).tiny

    reason = f"keeps scores that alone separate {hidden.names[code]!r} from the other rows"
    return Obstacle(names, reason, doubt)


def _cells(chunk: Chunk, attribute: int) -> np.ndarray:
    label = chunk.labels.hidden[attribute]
    return label.values if isinstance(label, Quantity) else label.codes


def _doubters(obstacle: Obstacle, place: Place, heard: Ints, chunk: Chunk) -> Chunk:
    rows = place.rows(chunk.labels)
    return _worst(obstacle, chunk.take(rows[~np.isin(chunk.numbers[rows], heard)]))


def _merge_doubters(obstacle: Obstacle, first: Chunk, second: Chunk) -> Chunk:
    return _worst(obstacle, Chunk.join([first, second]))


def _worst(obstacle: Obstacle, chunk: Chunk) -> Chunk:
    doubts = obstacle.doubt(chunk)
    rows = np.sort(np.argsort(-doubts, kind="stable")[:_COUNTEREXAMPLES])
    return chunk.take(rows[doubts[rows] > 0])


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
