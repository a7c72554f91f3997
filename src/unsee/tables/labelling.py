"""Columns as labels, coded alike in every batch."""

from dataclasses import dataclass

import numpy as np

from unsee.labels import MISSING, Classes, Label, Quantity, check_varies, read_labels
from unsee.tables.columns import Categories, Column
from unsee.tables.table import CellBatch

_SPECIMEN_ROWS = 10_000  # Enough for `read_labels` to see whether values repeat.


@dataclass(frozen=True)
class LabelColumn:
    """A column with its `classes`, or with None if it is a quantity."""

    column: Column
    classes: tuple[str, ...] | None

    @classmethod
    def of(cls, column: Column, *, is_quantity: bool = False) -> "LabelColumn":
        """Numbers that repeat like codes are classes, unless `is_quantity`."""
        specimen: Label
        if isinstance(column, Categories):
            specimen = Classes(column.name, np.arange(len(column.levels)), column.levels)
        elif column.distinct is None:
            specimen = Quantity(column.name, np.array([column.low, column.high]))
        elif is_quantity or not column.n_known:
            specimen = Quantity(column.name, column.distinct)
        else:
            values = np.resize(column.distinct, min(column.n_known, _SPECIMEN_ROWS))
            (specimen,) = read_labels({column.name: values}, len(values), column.name)
        check_varies(specimen)
        return cls(column, specimen.names if isinstance(specimen, Classes) else None)

    @classmethod
    def as_it_is(cls, column: Column) -> "LabelColumn":
        """Categories as classes and numbers as a quantity, even if all rows are alike."""
        return cls(column, column.levels if isinstance(column, Categories) else None)

    def read(self, batch: CellBatch) -> Label:
        """The label of a batch. It names all classes, also those that the batch lacks."""
        column = self.column
        if isinstance(column, Categories):
            return Classes(column.name, column.codes(batch), column.levels)
        values = column.values(batch).astype(np.float64)
        if self.classes is None or column.distinct is None:
            return Quantity(column.name, values)
        codes = np.where(np.isnan(values), MISSING, np.searchsorted(column.distinct, values))
        return Classes(column.name, codes, self.classes)
