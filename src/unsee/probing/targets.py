"""What there is to read in a label, as columns of numbers."""

import numpy as np
from scipy.stats import rankdata

from unsee.arrays import Floats, Ints
from unsee.labels import Classes, Label

_QUANTITY_TARGETS = ("order", "extreme values")


def target_names(label: Label) -> tuple[str, ...]:
    """A name for each column of `targets`."""
    return label.names if isinstance(label, Classes) else _QUANTITY_TARGETS


def targets(label: Label, rows: Ints) -> Floats:
    """Membership of each class; or a quantity's rank among `rows`, and its distance from mid-rank.

    Data can tell the young and the old from the middle-aged without putting any two in order.
    """
    if isinstance(label, Classes):
        return np.eye(len(label.names), dtype=np.float32)[label.codes[rows]]
    ranks = (rankdata(label.values[rows]) - (len(rows) + 1) / 2) / len(rows)
    return np.column_stack([ranks, np.abs(ranks)])
