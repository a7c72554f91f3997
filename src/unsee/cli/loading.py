"""Read a file and split it by roles into features, labels and IDs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from unsee.arrays import Floats
from unsee.cli.options import Format, Roles
from unsee.cli.terminal import tell
from unsee.cli.wording import counted, listed
from unsee.errors import InputError
from unsee.labels import Classes, Label, check_varies
from unsee.tables import (
    MAX_CATEGORIES,
    Categories,
    Column,
    Kind,
    Numbers,
    Table,
    TableEncoder,
    as_label,
    read_column,
    read_table,
    why_no_feature,
    write_table,
)

_COMPATIBLE_WITH_WITHIN = {"--keep", "--show", "--ignore"}


@dataclass(frozen=True)
class Dataset:
    """A file as the methods take it. `ids` and `copied` are what an output repeats of it."""

    X: Floats
    encoder: TableEncoder
    hidden: list[Label]
    kept: list[Label]
    shown: list[Label]
    within: list[Label]
    ids: tuple[str, pl.Series]
    copied: list[Column]

    def write(self, path: Path, names: Sequence[str], result: Floats) -> None:
        """Write the IDs, the columns of `result`, and the kept and shown columns."""
        columns = zip(names, map(pl.Series, result.T), strict=True)
        copies = ((column.name, column.to_series()) for column in self.copied)
        write_table(path, [self.ids, *columns, *copies])


def load(file: Path, roles: Roles, form: Format, within: Sequence[str] = ()) -> Dataset:
    """Read `file`, and tell how it was read. A `within` column stays a feature."""
    table = _read(file, form)
    ids = [] if roles.id is None else [roles.id]
    given = {"--hide": roles.hide, "--keep": roles.keep, "--show": roles.show}
    named = _resolve(table, given | {"--ignore": roles.ignore, "--id": ids})
    subgroups = _resolve(
        table,
        {flag: names for flag, names in named.items() if flag not in _COMPATIBLE_WITH_WITHIN}
        | {"--within": within},
    )["--within"]
    forced = _resolve(table, {"--numbers": form.numbers, "--categories": form.categories})
    kinds: dict[str, Kind] = dict.fromkeys(forced["--numbers"], "numbers")
    kinds.update(dict.fromkeys(forced["--categories"], "categories"))

    reserved = {name for names in named.values() for name in names}
    candidates = [name for name in table.cells if name not in reserved]
    needed = dict.fromkeys([*(n for flag in given for n in named[flag]), *subgroups, *candidates])
    columns = {name: read_column(table, name, kinds.get(name)) for name in needed}
    hidden, kept, shown = ([_label(columns[n], kinds) for n in named[flag]] for flag in given)
    features = _screen([columns[name] for name in candidates], forced=kinds)
    encoder = TableEncoder.fit(features, scale=not form.no_scale)
    _describe(table, features, columns.values(), encoder)
    return Dataset(
        X=encoder.transform(features),
        encoder=encoder,
        hidden=hidden,
        kept=kept,
        shown=shown,
        within=[_label(columns[name], kinds) for name in subgroups],
        ids=_ids(table, named["--id"]),
        copied=[columns[name] for name in (*named["--keep"], *named["--show"])],
    )


def _read(file: Path, form: Format) -> Table:
    table = read_table(
        file,
        names=None if form.names is None else form.names.split(","),
        header_line=form.header_line,
        separator=form.separator,
        decimal=form.decimal,
        encoding=form.encoding,
    )
    for note in table.notes:
        tell(note)
    return table


def _resolve(table: Table, given: dict[str, Sequence[str]]) -> dict[str, list[str]]:
    """The table's own names for each flag's columns. No column may be under two of the flags."""
    found = {flag: list(dict.fromkeys(map(table.find, names))) for flag, names in given.items()}
    flag_of: dict[str, str] = {}
    for flag, names in found.items():
        for name in names:
            if flag_of.setdefault(name, flag) != flag:
                raise InputError(f"{name!r} is named by {flag_of[name]} and {flag}. Choose one.")
    return found


def _label(column: Column, forced: dict[str, Kind]) -> Label:
    is_quantity = isinstance(column, Numbers) and column.name in forced
    label = as_label(column, is_quantity=is_quantity)
    check_varies(label)
    if isinstance(column, Numbers) and isinstance(label, Classes) and len(label.names) > 2:
        tell(
            f"{label.name!r} is read as {len(label.names)} classes. "
            "If it is an amount, name it with --numbers too."
        )
    if n_missing := int((~label.known).sum()):
        tell(f"{label.name!r} is missing in {counted(n_missing, 'row')}.")
    return label


def _screen(candidates: list[Column], forced: dict[str, Kind]) -> list[Column]:
    features, aside = [], defaultdict(list)
    for column in candidates:
        if column.name not in forced and (reason := why_no_feature(column)):
            aside[reason].append(column.name)
        else:
            features.append(column)
    if aside:
        reasons = "; ".join(f"{listed(names)} ({reason})" for reason, names in aside.items())
        tell(f"Set aside: {reasons}. To use one, name it with --numbers or --categories.")
    if not features:
        raise InputError("No column is left to use as a feature. Name fewer, or use a wider table.")
    return features


def _describe(
    table: Table, features: list[Column], columns: Iterable[Column], encoder: TableEncoder
) -> None:
    numbers = [column for column in features if isinstance(column, Numbers)]
    categories = [column for column in features if isinstance(column, Categories)]
    n_features = counted(len(encoder.feature_names), "feature")
    tell(f"Read {counted(table.n_rows, 'row')} of {table.source}, with {n_features}.")
    remarks = {
        "Numbers": [column.name for column in numbers],
        "Categories": [column.name for column in categories],
        "Missing numbers are filled with the mean in": [
            column.name for column in numbers if np.isnan(column.values).any()
        ],
        f"Categories past the {MAX_CATEGORIES} commonest count as one in": [
            column.name for column in categories if len(column.levels) > MAX_CATEGORIES
        ],
        "Spellings that differ in case or a full stop count as one in": [
            column.name for column in columns if isinstance(column, Categories) and column.merged
        ],
    }
    for remark, names in remarks.items():
        if names:
            tell(f"{remark}: {listed(names)}.")


def _ids(table: Table, names: list[str]) -> tuple[str, pl.Series]:
    if names:
        return names[0], table.cells[names[0]]
    return "row", pl.Series(np.arange(1, table.n_rows + 1))
