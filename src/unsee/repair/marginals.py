"""Give columns with a spike, such as many zeros, their own distribution back.

A transport moves a spike to another place in each group, and trees read that at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unsee.arrays import Bools, Floats

_SPIKE = 0.1
"""The share of rows with one value that makes a spike."""
_SCREENED_ROWS, _N_KNOTS = 2000, 256


@dataclass(frozen=True)
class Marginal:
    """A map from the quantiles `source` of a column to its `target` ones, the same for all rows."""

    column: int
    source: Floats
    target: Floats

    def apply(self, values: Floats) -> Floats:
        return np.interp(values, self.source, self.target)

    def is_sound(self, width: int) -> bool:
        is_paired = self.source.shape == self.target.shape == (_N_KNOTS,)
        return is_paired and 0 <= self.column < width


def has_spike(X: Floats) -> Bools:
    """Which columns vary, and yet have one value in many rows."""
    few = np.sort(X[:: -(-len(X) // _SCREENED_ROWS)], axis=0)
    run = max(int(_SPIKE * len(few)), 2)
    return (few[run:] == few[:-run]).any(axis=0) & (few[0] != few[-1])


def fit_marginals(X: Floats, repaired: Callable[[], Floats]) -> tuple[Marginal, ...]:
    """For each column of `X` with a spike. `repaired` is called only if there is one."""
    if not len(columns := np.flatnonzero(has_spike(X))):
        return ()
    levels = np.linspace(0, 1, _N_KNOTS)
    source, target = (
        np.quantile(Y[:, columns], levels, axis=0, method="nearest").T for Y in (repaired(), X)
    )
    return tuple(map(Marginal, columns.tolist(), source.copy(), target.copy()))
