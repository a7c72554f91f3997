"""The data that an audit is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.errors import InputError
from unsee.labels import Classes, check_varies
from unsee.roles import Labels
from unsee.traits import Traits

AXES = ("x", "y", "z")
MAP_COLUMNS = len(AXES)
"""Data with at most this many columns is probed and drawn on its own axes."""

_MIN_ROWS = 3


@dataclass(frozen=True)
class AuditData:
    """The input's features and labels. Rows that share one of `ids` stay in one fold.

    `traits` are those of the method whose result is audited, if it declares any.
    """

    X: Floats
    feature_names: list[str]
    labels: Labels
    ids: Classes | None = None
    max_leakage: float = 0.55
    seed: int = 0
    traits: Traits | None = None

    def __post_init__(self) -> None:
        if len(self.X) < _MIN_ROWS:
            raise InputError(f"An audit needs at least {_MIN_ROWS} rows, not {len(self.X)}.")
        if len({label.name for label in self.labels.hidden}) < len(self.labels.hidden):
            raise InputError("Two columns of sensitive_features have one name. Rename one.")
        for label in self.labels:
            check_varies(label)

    @cached_property
    def units(self) -> Ints:
        """The sampling unit of each row: a number that only rows with the same ID share."""
        own = np.arange(len(self.X))
        if self.ids is None:
            return own
        return np.where(self.ids.known, self.ids.codes, len(self.ids.names) + own)

    @cached_property
    def design_effect(self) -> float:
        """Kish's bound on the variance that shared IDs add: the mean size of a row's unit."""
        return float(np.bincount(self.units)[self.units].mean())
