"""The files of SPSS, Stata and SAS, with their value labels. They need the extra `stats`."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import polars as pl

from unsee.errors import InputError
from unsee.messages import listed, option
from unsee.process_state import filtering
from unsee.tables import limits
from unsee.tables.formats.typed import typed_chunk
from unsee.tables.input import Input, damaged
from unsee.tables.spelling import as_text
from unsee.tables.table import Declared, ReadOptions, Table, unique_names

_PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
_CATALOG = "formats.sas7bcat"


def read(source: Input, options: ReadOptions, kind: str) -> Table:
    """The table in a file that pyreadstat's `read_{kind}` reads."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{source.name} is a file of {_PROGRAMS[kind]}. To read it, install unsee with its "
            "stats extra, or save it as CSV."
        ) from None
    limits.check_held(source.unpacked_size(), source.name)
    content = b"".join(source.chunks())
    settings = {"output_format": "dict"} | ({} if kind == "por" else {"encoding": options.encoding})
    read_file = getattr(pyreadstat, f"read_{kind}")
    with _as_input_error(source, kind):
        _, about = read_file(io.BytesIO(content), metadataonly=True, **settings)
        limits.check_width(about.number_columns, source.name)
        n_cells = (about.number_rows or 0) * about.number_columns
        limits.check_unpacked(n_cells, source.size, source.name)
        limits.check_held(8 * limits.CELL_COST * n_cells, source.name)
        data, about = read_file(io.BytesIO(content), **settings)
        labels = about.variable_value_labels or _catalog_labels(source, about, settings)
    names, notes = unique_names(list(data)), list[str]()
    columns, categories = {}, set()
    for name, own in zip(names, list(data), strict=True):
        columns[name] = _series(data.pop(own), about.readstat_variable_types.get(own))
        if (labelled := _labelled(name, columns[name], labels.get(own, {}), notes)) is not None:
            columns[name] = labelled
            categories.add(name)
    chunk = typed_chunk(columns.items(), source.name)
    aliases = {
        label: name for label, name in zip(about.column_labels, names, strict=False) if label
    }
    return Table(
        source.name,
        lambda _: chunk.slices(limits.chunk_rows(len(names))),
        decimal=options.decimal or ".",
        notes=notes,
        declared=Declared(aliases, categories=frozenset(categories)),
    )


@contextmanager
def _as_input_error(source: Input, kind: str) -> Iterator[None]:
    from pyreadstat import PyreadstatError, ReadstatError

    try:
        with filtering("ignore", UserWarning):  # Of repeated names, which it numbers.
            yield
    except InputError:
        raise
    except (PyreadstatError, ReadstatError, ValueError, OverflowError, TypeError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "char" in str(error):
            raise InputError(
                f"The text in {source.name} is not in the encoding that was expected. Name its "
                f"own with {option('encoding', 'cp1252')} or the like."
            ) from None
        raise damaged(source, _PROGRAMS[kind]) from None


def _catalog_labels(source: Input, about: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """SAS keeps value labels in a catalog, which is looked for beside the data."""
    import pyreadstat

    paths = (source.path.with_suffix(".sas7bcat"), source.path.with_name(_CATALOG))
    path = next((path for path in paths if path.is_file()), None)
    if path is None or not about.variable_to_label:
        return {}
    with _as_input_error(Input(path), "sas7bdat"):
        formats = pyreadstat.read_sas7bcat(str(path), **settings)[1].value_labels
    return {name: formats.get(own, {}) for name, own in about.variable_to_label.items()}


def _series(values: Any, stored: str | None) -> pl.Series:
    cells = list(values)
    sample = next((cell for cell in cells if cell is not None and cell == cell), None)
    if stored == "string" or not isinstance(sample, int | float | None):  # Text, dates and times.
        texts = (None if cell is None or cell != cell else str(cell) for cell in cells)
        return pl.Series(list(texts), dtype=pl.String)
    numbers = pl.Series(cells, dtype=pl.Float64).fill_nan(None)
    # SPSS and SAS store every number as a float, an ID too.
    is_whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if is_whole else numbers


def _labelled(
    name: str, cells: pl.Series, labels: Mapping[Any, str], notes: list[str]
) -> pl.Series | None:
    """The cells as their labels, unless most values have none, as on a scale with named ends."""
    values = cells.drop_nulls().unique().sort() if labels else cells.clear()
    named = {value: labels[value] for value in values if labels.get(value)}
    if not named:
        return None
    if len(named) < len(values) / 2 and cells.dtype.is_numeric():
        pairs = listed([f"{value:g} = {label!r}" for value, label in named.items()])
        notes.append(
            f"{name!r} is read as numbers, also where they have labels: {pairs}. If one of them "
            "stands for no answer, declare it as missing in the file."
        )
        return None
    texts = [named.get(value, text) for value, text in zip(values, as_text(values), strict=True)]
    return cells.replace_strict(values, texts, default=None, return_dtype=pl.String)
