"""The long-range forces: t-SNE's repulsion, and the paper's fairness term made relative.

Let `Z_i` be the kernel sum over all rows, `r_i` the share of row i's own group in its kernel sum
over its stratum, and `x_i = log(r_i / u_i)`, where `u_i` is that share by chance. The cost is

    n log Σ_i Z_i  +  Σ_i μ_i max(0, 1 + κ x_i)² / 2κ  +  Σ_i λ_i max(0, x_i)² / 2

The μ term aims a little below chance, and so acts on rows as close as the kernel can see. The λ
term acts only where a group is too dense, and evens out wide areas. `calibration` steers both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.embedding.density import Density, density
from unsee.embedding.fair.strata import Stratum
from unsee.fastmath import f32, log
from unsee.parallel import Workers, kernel

STIFFNESS = 6.0
"""κ: how much harder a row is pushed as its group grows denser around it."""
_MIN_GROUP_ROWS = 4
"""A smaller group has no density to speak of. The short-range force still mixes it."""


@dataclass(frozen=True)
class _Group:
    """A group's set and its stratum's, its rows in that stratum, and its grouping's number."""

    own: int
    stratum: int
    members: Ints
    chance: float
    grouping: int


class Repulsion:
    """The long-range forces, from a kernel density of each group, each stratum and (set 0) all."""

    def __init__(self, n_rows: int, strata: Sequence[Stratum], workers: Workers) -> None:
        self._sets: list[Ints] = [np.arange(n_rows)]
        self._groups: list[_Group] = []
        self._workers = workers
        number = 0
        for stratum in strata:
            whole = 0 if len(stratum.rows) == n_rows else self._add_set(stratum.rows)
            for grouping in stratum.groupings:
                for members, chance in zip(grouping.members, grouping.chance, strict=True):
                    if len(members) >= _MIN_GROUP_ROWS:
                        own = self._add_set(stratum.rows[members])
                        self._groups.append(_Group(own, whole, members, chance, number))
                number += 1

    def gradient(self, Y: Floats, strengths: Sequence[Floats]) -> Floats:
        """At `Y`. `strengths` has μ and λ for each grouping's rows, in the order of the strata."""
        fields = self._workers.run([partial(self._density, Y, rows) for rows in self._sets])
        charges = [np.zeros(len(rows), f32) for rows in self._sets]
        charges[0] += 1 / fields[0].sums.mean()
        for group in self._groups:
            sums = fields[group.own].sums, fields[group.stratum].sums
            weights = strengths[group.grouping], f32(group.chance)
            _charge(*sums, group.members, *weights, charges[group.own], charges[group.stratum])
        parts = self._workers.run(
            [partial(field.gradient, charge) for field, charge in zip(fields, charges, strict=True)]
        )
        for rows, part in zip(self._sets[1:], parts[1:], strict=True):
            add_rows(parts[0], rows, part)
        return parts[0]

    def _add_set(self, rows: Ints) -> int:
        self._sets.append(rows)
        return len(self._sets) - 1

    def _density(self, Y: Floats, rows: Ints) -> Density:
        return density(Y.take(rows, axis=0), self._workers)


@kernel
def add_rows(total: Floats, rows: Ints, part: Floats) -> None:
    """`total[rows] += part`, without NumPy's copies and without the interpreter lock."""
    for place in range(len(rows)):
        for axis in range(total.shape[1]):
            total[rows[place], axis] += part[place, axis]


@kernel
def _charge(
    own_sums: Floats,
    stratum_sums: Floats,
    members: Ints,
    strengths: Floats,
    chance: np.float32,
    own_charges: Floats,
    stratum_charges: Floats,
) -> None:
    """The cost's derivatives with respect to the two sums whose ratio is r."""
    for place, i in enumerate(members):
        excess = log(own_sums[place] / (stratum_sums[i] * chance))
        slope = strengths[i, 0] * max(f32(0), f32(1) + f32(STIFFNESS) * excess)
        slope += strengths[i, 1] * max(f32(0), excess)
        own_charges[place] = slope / own_sums[place]
        stratum_charges[i] -= slope / stratum_sums[i]
