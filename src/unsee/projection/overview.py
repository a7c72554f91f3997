"""The first pass: all that a projection needs if it has nothing to keep."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.errors import InputError
from unsee.labels import MISSING, Label, Quantity
from unsee.projection.logistic import Slope
from unsee.projection.moments import Comoments, Moments, Shifted
from unsee.roles import Labels
from unsee.streaming.chunks import Chunk, Source
from unsee.streaming.sampling import count_classes

_Key = TypeVar("_Key")


class Place(NamedTuple):
    """Which of the hidden labels, and in which subgroup. None stands for all rows."""

    attribute: int
    subgroup: int | None

    def rows(self, labels: Labels) -> Ints:
        """The rows that lie here and have the label."""
        inside = labels.hidden[self.attribute].known
        if labels.subgroups and self.subgroup is not None:
            inside = inside & (labels.subgroups.codes == self.subgroup)
        return np.flatnonzero(inside)


@dataclass(frozen=True)
class Tally:
    """How a few columns about a label vary with each other and with X. Those of chunks add up."""

    own: Comoments
    cross: Comoments
    slope: Slope | None = None

    def __add__(self, other: "Tally") -> "Tally":
        slope = self.slope + other.slope if self.slope and other.slope else None
        return Tally(self.own + other.own, self.cross + other.cross, slope)


@dataclass(frozen=True)
class Overview:
    """The moments of X, the size of each class, and a tally of `outcomes` for each place."""

    moments: Moments
    counts: Ints
    tallies: Mapping[Place, Tally]

    def __add__(self, other: "Overview") -> "Overview":
        tallies = merge_tallies(self.tallies, other.tallies)
        return Overview(self.moments + other.moments, self.counts + other.counts, tallies)


def take_overview(source: Source) -> Overview:
    """One pass over all rows."""
    with np.errstate(over="ignore", invalid="ignore"):
        overview = source.reduce(_overview, add)
        is_finite = np.isfinite(overview.moments.scale).all() and all(
            np.isfinite(tally.own.scatter).all() and np.isfinite(tally.cross.scatter).all()
            for tally in overview.tallies.values()
        )
    if not is_finite:
        raise InputError("X or the attribute holds numbers too large to square. Scale them down.")
    return overview


def outcomes(label: Label, rows: Ints) -> Floats:
    """`Z`: the values of a quantity, or a column of 0 and 1 for each class."""
    if isinstance(label, Quantity):
        return label.values[rows, None]
    return (label.codes[rows] == np.arange(len(label.names))[:, None]).astype(np.float64).T


def merge_tallies(first: Mapping[_Key, Tally], second: Mapping[_Key, Tally]) -> dict[_Key, Tally]:
    """The sum of two sets of tallies, either of which may lack some."""
    return {**first, **second} | {key: first[key] + second[key] for key in first if key in second}


@np.errstate(over="ignore", invalid="ignore")
def _overview(chunk: Chunk) -> Overview:
    X, tallies = Shifted.of(chunk.X), {}
    if not np.isfinite(X.drift).all():
        chunk.checked()
    for place in _places(chunk.labels):
        rows = place.rows(chunk.labels)
        if len(rows):
            label = chunk.labels.hidden[place.attribute]
            tallies[place] = _tally(Shifted.of(outcomes(label, rows)), X.take(rows))
    return Overview(Moments.of(X), count_classes(chunk.labels), tallies)


def _tally(Z: Shifted, X: Shifted) -> Tally:
    own = Comoments.of(Z, Z)
    if len(Z.origin) != 2:
        return Tally(own, Comoments.of(Z, X))
    # Two classes' columns sum to 1, and a product with one column is much the quicker.
    second = Comoments.of(Shifted(Z.origin[1:], Z.offsets[:, 1:]), X)
    return Tally(own, replace(second, left=own.left, scatter=np.outer([-1, 1], second.scatter)))


def _places(labels: Labels) -> Iterator[Place]:
    present = np.unique(labels.subgroups.codes).tolist() if labels.subgroups else []
    for attribute in range(len(labels.hidden)):
        yield from (Place(attribute, code) for code in [None, *present] if code != MISSING)
