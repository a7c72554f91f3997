"""Columns as labels, coded alike in every batch, and labels that come in a file of their own."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from unsee.errors import InputError
from unsee.labels import MISSING, Classes, Label, Quantity, check_varies, read_labels
from unsee.tables.columns import Categories, Column
from unsee.tables.limits import check_held
from unsee.tables.spelling import as_text
from unsee.tables.table import Batch, Table

_SPECIMEN_ROWS = 10_000  # Enough for `read_labels` to see whether values repeat.
_LISTED_IDS = 3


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

    def read(self, batch: Batch) -> Label:
        """The label of a batch. It names all classes, also those that the batch lacks."""
        column = self.column
        if isinstance(column, Categories):
            return Classes(column.name, column.codes(batch), column.levels)
        values = column.values(batch).astype(np.float64)
        if self.classes is None or column.distinct is None:
            return Quantity(column.name, values)
        codes = np.where(np.isnan(values), MISSING, np.searchsorted(column.distinct, values))
        return Classes(column.name, codes, self.classes)


def join_labels(table: Table, labels: Table, names: Sequence[str], id: str | None) -> Table:
    """`table` with the columns `names` of `labels`, matched by the column `id` or else by row.

    The notes say how they were matched.
    """
    whole = _held(labels)
    ids = pl.concat(_ids(batch, id) for batch in table.batches([id])) if id else None
    key = _key_column(labels, whole, names, id, ids)
    if key is None or ids is None:
        rows, how = _by_row(table, labels, whole), "by row."
    else:
        rows, how = _by_id(table, labels, whole, key, names, ids)

    def read(needed: Collection[str] | None) -> Iterator[Batch]:
        for batch in table.batches(needed):
            own = rows[batch.start : batch.start + batch.n_rows]
            cells = {name: whole.cells[name].gather(own) for name in names}
            places = dict.fromkeys(names, partial(_place, labels.source, whole, own))
            yield replace(batch, cells=batch.cells | cells, borrowed=places)

    notes = [*table.notes, *labels.notes, f"The labels in {labels.source} are matched {how}"]
    return Table(table.source, read, decimal=table.decimal, notes=notes, shape=table.shape)


def _place(source: str, whole: Batch, rows: pl.Series, row: int) -> str:
    return f"{whole.place('', rows[row])} of {source}"


def _held(table: Table) -> Batch:
    batches, n_bytes = [], 0
    for batch in table.batches():
        batches.append(batch)
        check_held(n_bytes := n_bytes + batch.n_bytes, table.source)
    cells = {name: pl.concat(batch.cells[name] for batch in batches) for name in table.names}
    lines = [batch.lines for batch in batches if batch.lines is not None]
    return Batch(cells, np.concatenate(lines) if lines else None)


def _ids(batch: Batch, name: str) -> pl.Series:
    return as_text(batch.cells[name]).str.strip_chars(" \t").replace("", None).rename("id")


def _key_column(
    labels: Table, whole: Batch, names: Sequence[str], id: str | None, ids: pl.Series | None
) -> str | None:
    """The column that is called as the IDs are, or else the first other one that holds IDs."""
    if id is None or ids is None:
        return None
    others = (_ids(whole, name).alias(name) for name in labels.names if name not in names)
    alike = (
        keys.name
        for keys in others
        if keys.n_unique() > len(keys) / 2 and keys.is_in(ids.implode()).any()
    )
    return labels.look_up(id) or next(alike, None)


def _by_row(table: Table, labels: Table, whole: Batch) -> pl.Series:
    for name in labels.names:
        if (shared := table.look_up(name)) and _is_reordered(table, shared, _ids(whole, name)):
            raise InputError(
                f"{table.source} and {labels.source} both have a column {shared!r}, in different "
                "orders. If it names the rows, give it as --id. To match by row, remove it from "
                "the labels."
            )
    n_labels = whole.n_rows
    n_rows = sum(batch.n_rows for batch in table.batches(table.names[:1]))
    if n_rows != n_labels:
        raise InputError(
            f"{labels.source} has {n_labels:,} rows, but {table.source} has {n_rows:,}. Give a "
            "row for each, with NA where the label is unknown, or give both files a column of "
            "the same IDs and name it with --id."
        )
    return pl.int_range(n_rows, dtype=pl.UInt32, eager=True)


def _is_reordered(table: Table, name: str, keys: pl.Series) -> bool:
    """Whether `keys` could name the table's rows, and would pair them otherwise than by row."""
    if keys.n_unique() <= len(keys) / 2:
        return False
    own = pl.concat(_ids(batch, name) for batch in table.batches([name]))
    return own.is_in(keys.implode()).sum() > min(len(own), len(keys)) / 2 and not own.equals(keys)


def _by_id(
    table: Table, labels: Table, whole: Batch, key: str, names: Sequence[str], ids: pl.Series
) -> tuple[pl.Series, str]:
    values = [whole.cells[name].alias(str(position)) for position, name in enumerate(names)]
    frame = pl.DataFrame([_ids(whole, key), *values]).with_row_index("row").drop_nulls("id")
    frame = frame.unique(pl.exclude("row"), keep="first", maintain_order=True)
    if len(clashes := frame.filter(pl.col("id").is_duplicated())):
        raise InputError(
            f"{labels.source} gives different labels to {clashes['id'][0]!r}. Keep one row for it."
        )
    unmatched = frame["id"].filter(~frame["id"].is_in(ids.implode()))
    if len(unmatched) == len(frame):
        raise InputError(
            f"No {key!r} of {labels.source} is in {table.source}. Spell the IDs alike, "
            "with the same letter case and leading zeros."
        )
    how = f"by {key!r}."
    if len(unmatched):
        some = ", ".join(map(repr, unmatched.head(_LISTED_IDS)))
        how += f" Not in {table.source}: {len(unmatched):,} of {len(frame):,}, such as {some}."
    return ids.replace_strict(frame["id"], frame["row"], default=None), how
