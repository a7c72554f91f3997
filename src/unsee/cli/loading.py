"""Open a file, split it by roles into features, labels and IDs, and tell how it was read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from unsee.cli.dataset import Scan
from unsee.cli.options import Dialect, Format, Roles
from unsee.cli.terminal import tell, transcript
from unsee.errors import InputError
from unsee.labels import MAX_CLASSES
from unsee.messages import counted, listed
from unsee.tables import (
    MAX_CATEGORIES,
    ROW,
    WORD,
    Categories,
    Column,
    Encoding,
    Kind,
    LabelColumn,
    NoHeaderError,
    Numbers,
    ReadOptions,
    Recipe,
    Table,
    choose_features,
    forced_kinds,
    join_labels,
    open_table,
    survey,
    why_no_feature,
)

_COMPATIBLE_WITH_WITHIN = {"--keep", "--show", "--ignore"}


def scan_file(file: Path, roles: Roles, form: Format, within: Sequence[str] = ()) -> Scan:
    """Fit an encoding to `file`, in bounded memory. A `within` column stays a feature."""
    table = open_table(file, _hints(form))
    id = _id_column(table, roles.id)
    own = table.names
    if roles.labels is not None:
        others = [*roles.keep, *roles.show, *within]
        table = _with_labels(table, roles.labels, roles.hide, others, id)
    elif table.names[0] == ROW and not all(map(table.look_up, roles.hide)):
        tell("An output never holds the hidden column. Take that from the input, with --labels.")
    named = _roles(table, roles, id, within)
    kinds = forced_kinds(table, form.numbers, form.categories)
    reserved = {name for flag in named if flag != "--within" for name in named[flag]}
    candidates = [name for name in own if name not in reserved]
    labelled = [named[flag] for flag in ("--hide", "--keep", "--show", "--within")]
    labels = [name for names in labelled for name in names]
    with transcript() as notes:
        columns = _survey(table, labels + candidates, kinds)
    with transcript() as summary:
        label = {name: _label(columns[name], kinds) for name in dict.fromkeys(labels)}
        is_vectors = table.shape != "table"
        features = _screen([columns[n] for n in candidates], candidates if is_vectors else kinds)
        encoding = Encoding.fit(features, scale=_scales(form.scale, is_vectors))
        _describe(table, encoding, features, columns.values())
    hidden, kept, shown, subgroups = ([label[name] for name in names] for names in labelled)
    copied = (*named["--keep"], *named["--show"])
    names = tuple(own) if form.names else ()
    return Scan(
        table=table,
        inputs=(file,) if roles.labels is None else (file, roles.labels),
        recipe=Recipe(encoding, names, tuple(named["--hide"]), id, copied, table.decimal),
        features=features,
        id=id,
        copied=[columns[name] for name in copied],
        hidden=hidden,
        kept=kept,
        shown=shown,
        within=subgroups,
        notes=notes,
        summary=summary,
    )


def scan_like(
    file: Path, recipe: Recipe, dialect: Dialect, id: str | None = None, hide: Sequence[str] = ()
) -> Scan:
    """Read `file` by an encoding that was fitted before, with the `hide` columns if it has all."""
    table = open_table(file, _hints(dialect, recipe))
    table.decimal = table.decimal or recipe.decimal
    kinds = recipe.encoding.match(table)
    id = _id_column(table, id or (recipe.id and table.look_up(recipe.id)))
    if id is not None and id in map(table.look_up, recipe.hidden):
        raise InputError(f"{id!r} is hidden, so it is never written. Give --id another column.")
    copied = [name for name in map(table.look_up, recipe.copied) if name and name != id]
    hidden = table.find_all(hide) if all(map(table.look_up, hide)) else []
    columns = _survey(table, [*kinds, *copied, *hidden], kinds)
    features = [columns[name] for name in kinds]
    recipe.encoding.check(features)
    _describe(table, recipe.encoding, features, ())
    return Scan(
        table=table,
        inputs=(file,),
        recipe=recipe,
        features=features,
        id=id,
        copied=[columns[name] for name in copied],
        hidden=[LabelColumn.as_it_is(columns[name]) for name in hidden],
    )


def _survey(table: Table, names: Sequence[str], kinds: Mapping[str, Kind]) -> dict[str, Column]:
    columns = survey(table, list(dict.fromkeys(names)), kinds)
    for note in table.notes:
        tell(note)
    return columns


def _hints(dialect: Dialect, recipe: Recipe | None = None) -> ReadOptions:
    return ReadOptions(
        names=None if dialect.names is None else dialect.names.split(","),
        spare_names=recipe.spare_names if recipe else (),
        header_line=dialect.header_line,
        separator=dialect.separator,
        decimal=dialect.decimal,
        encoding=dialect.encoding,
        sheet=dialect.sheet,
        may_be_one_column=recipe is not None and len(recipe.encoding.parts) == 1,
    )


def _id_column(table: Table, given: str | None) -> str | None:
    if given is not None:
        return table.find(given)
    return WORD if table.has_words else None


def _with_labels(
    table: Table, file: Path, hide: Sequence[str], others: Sequence[str], id: str | None
) -> Table:
    """The table with the labels that it lacks. An output has its own copy of the `others`."""
    try:
        labels = open_table(file, ReadOptions(may_be_one_column=True))
    except NoHeaderError:  # Its own remedy, --names, is for the main file.
        raise InputError(
            f"{file} seems to have no header. Put the names of its columns on its first line."
        ) from None
    foreign = [name for name in (*hide, *others) if not table.look_up(name)]
    if labels.shape == "array" and len(labels.names) == len(set(foreign)):
        # An array's columns have no names, so they take those that are asked for, in order.
        labels = open_table(file, ReadOptions(names=list(dict.fromkeys(foreign))))
    elif both := [name for name in hide if table.look_up(name) and labels.look_up(name)]:
        raise InputError(
            f"{table.source} and {labels.source} both have a column {both[0]!r}. Rename one."
        )
    if not foreign:
        raise InputError(
            f"No column of {labels.source} is named by --hide, --keep or --show. Name one of "
            f"{listed(labels.names)}, or leave out --labels."
        )
    if both := [name for name in others if table.look_up(name) and labels.look_up(name)]:
        tell(f"In both files, and taken from {table.source}: {listed(both)}.")
    return join_labels(table, labels, labels.find_all(foreign), id)


def _roles(
    table: Table, roles: Roles, id: str | None, within: Sequence[str]
) -> dict[str, list[str]]:
    given = {"--hide": roles.hide, "--keep": roles.keep, "--show": roles.show}
    named = _resolve(table, given | {"--ignore": roles.ignore, "--id": [id] if id else []})
    rivals = {flag: names for flag, names in named.items() if flag not in _COMPATIBLE_WITH_WITHIN}
    return named | _resolve(table, rivals | {"--within": within})


def _resolve(table: Table, given: dict[str, Sequence[str]]) -> dict[str, list[str]]:
    """The table's own names for each flag's columns. No column may be under two of the flags."""
    found = {flag: table.find_all(names) for flag, names in given.items()}
    flag_of: dict[str, str] = {}
    for flag, names in found.items():
        for name in names:
            if flag_of.setdefault(name, flag) != flag:
                raise InputError(f"{name!r} is named by {flag_of[name]} and {flag}. Choose one.")
    return found


def _label(column: Column, forced: Collection[str]) -> LabelColumn:
    has_many = isinstance(column, Categories) and len(column.levels) > MAX_CLASSES
    if has_many and why_no_feature(column) == "ID":
        raise InputError(
            f"{column.name!r} names single rows, so it has no groups to hide or keep. "
            "Leave it out with --ignore, or copy it to the output with --id."
        )
    label = LabelColumn.of(column, is_quantity=column.name in forced)
    if isinstance(column, Numbers) and label.classes and len(label.classes) > 2:
        tell(
            f"{column.name!r} is read as {len(label.classes)} classes. "
            "If it is an amount, name it with --numbers too."
        )
    if column.n_missing:
        tell(f"{column.name!r} is missing in {counted(column.n_missing, 'row')}.")
    return label


def _screen(candidates: list[Column], forced: Collection[str]) -> list[Column]:
    features, aside = choose_features(candidates, set(forced))
    if aside:
        by_reason = defaultdict(list)
        for name, reason in aside.items():
            by_reason[reason].append(name)
        reasons = "; ".join(f"{listed(names)} ({reason})" for reason, names in by_reason.items())
        copying = " To copy an ID to the output, name it with --id." * ("ID" in by_reason)
        tell(f"Set aside: {reasons}. To use one, name it with --numbers or --categories.{copying}")
    return features


def _scales(asked: bool | None, is_vectors: bool) -> bool:
    if asked is None and is_vectors:
        tell("Vectors are not standardised. If their columns differ in unit, add --scale.")
    return not is_vectors if asked is None else asked


def _describe(
    table: Table, encoding: Encoding, features: Sequence[Column], columns: Iterable[Column]
) -> None:
    numbers = [column for column in features if isinstance(column, Numbers)]
    categories = [column for column in features if isinstance(column, Categories)]
    n_features = counted(len(encoding.feature_names), "feature")
    tell(f"Read {counted(table.n_rows, 'row')} of {table.source}, with {n_features}.")
    remarks = {
        "Numbers": [column.name for column in numbers],
        "Categories": [column.name for column in categories],
        "Missing numbers are filled with the mean in": [
            column.name for column in numbers if column.n_missing
        ],
        f"Categories past the {MAX_CATEGORIES} commonest count as one in": [
            column.name for column in categories if len(column.levels) > MAX_CATEGORIES
        ],
        "Spellings that differ in case or a full stop count as one in": [
            column.name
            for column in columns
            if isinstance(column, Categories) and not column.is_overfull and column.has_variants
        ],
    }
    for remark, names in remarks.items():
        if names:
            tell(f"{remark}: {listed(names)}.")
