"""What an audit is asked to judge."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.labels import Classes, Label

AXES = ("x", "y", "z")
MAP_COLUMNS = len(AXES)
"""Data with at most this many columns is taken for a map."""


@dataclass(frozen=True)
class Case:
    """The features and the labels of the rows. Rows that share one of `ids` belong together."""

    X: Floats
    feature_names: list[str]
    hidden: list[Label]
    kept: list[Label]
    shown: list[Label]
    within: list[Label]
    ids: Classes | None
    max_leakage: float
    seed: int

    @property
    def roles(self) -> dict[str, list[Label]]:
        """The labels, by the part that they play."""
        return {
            "hidden": self.hidden,
            "kept": self.kept,
            "shown": self.shown,
            "within": self.within,
        }

    @cached_property
    def units(self) -> Ints:
        """For each row a number that only the rows with the same ID share."""
        own = np.arange(len(self.X))
        if self.ids is None:
            return own
        return np.where(self.ids.known, self.ids.codes, len(self.ids.names) + own)

    @cached_property
    def repeats(self) -> float:
        """How many rows share a row's ID, on average: Kish's bound on the design effect."""
        return float(np.bincount(self.units)[self.units].mean())
