"""Sentences on how a file's columns were read. None of them quotes a cell."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from unsee.messages import counted, listed, option
from unsee.tables.columns import Categories, Column, Numbers
from unsee.tables.encoding import MAX_CATEGORIES, Encoding
from unsee.tables.labelling import LabelColumn
from unsee.tables.table import Table


def on_labels(labels: Iterable[LabelColumn]) -> Iterator[str]:
    """Which numbers count as classes, and which labels have gaps."""
    for label in labels:
        column = label.column
        if isinstance(column, Numbers) and label.classes and len(label.classes) > 2:
            yield (
                f"{column.name!r} is read as {len(label.classes)} classes. "
                f"If it is an amount, name it with {option('numbers')} too."
            )
        if column.n_missing:
            yield f"{column.name!r} is missing in {counted(column.n_missing, 'row')}."


def on_set_aside(reasons: Mapping[str, str]) -> Iterator[str]:
    """Which columns are not used as features, and why."""
    if reasons:
        groups = (
            f"{listed([name for name in reasons if reasons[name] == reason])} ({reason})"
            for reason in dict.fromkeys(reasons.values())
        )
        copying = f" To copy an ID to the output, name it with {option('id')}."
        yield (
            f"Set aside: {'; '.join(groups)}. To use one as a feature, name it with "
            f"{option('numbers')} or {option('categories')}.{copying * ('ID' in reasons.values())}"
        )


def on_columns(
    table: Table, encoding: Encoding, features: Collection[Column], columns: Collection[Column]
) -> Iterator[str]:
    """The size of the table, the kind of each feature, and the cells that were changed."""
    numbers = [column for column in features if isinstance(column, Numbers)]
    categories = [column for column in features if isinstance(column, Categories)]
    n_features = counted(len(encoding.feature_names), "feature")
    yield f"Read {counted(table.n_rows, 'row')} of {table.source}, with {n_features}."
    remarks: dict[str, Collection[Column]] = {
        "Numbers": numbers,
        "Categories": categories,
        "Words among numbers count as missing in": [
            column for column in columns if isinstance(column, Numbers) and column.n_strays
        ],
        "Missing numbers are filled with the mean in": [c for c in numbers if c.n_missing],
        f"Categories past the {MAX_CATEGORIES} commonest count as one in": [
            column for column in categories if len(column.levels) > MAX_CATEGORIES
        ],
        "Spellings that differ in case or a full stop count as one in": [
            column
            for column in columns
            if isinstance(column, Categories) and not column.is_overfull and column.has_variants
        ],
    }
    for remark, affected in remarks.items():
        if affected:
            yield f"{remark}: {listed([column.name for column in affected])}."
