"""A caller's data frame or array as a matrix of numbers and codes, and back to its own types."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from narwhals.stable.v2 import dependencies as native

from unsee import frames
from unsee.arrays import Floats
from unsee.errors import InputError
from unsee.streaming.partitions import is_dask
from unsee.tables.codes import EXACT, Codes, Verbatim
from unsee.tables.columns import Categories
from unsee.tables.encoding import Encoding
from unsee.tables.formats.typed import from_numpy, numbered
from unsee.tables.screening import why_no_feature
from unsee.tables.spelling import as_text, tidy
from unsee.tables.table import unique_names
from unsee.validation import as_gappy_matrix

_FEW_LEVELS = 20
_UNUSABLE = {
    "dates": "Turn it into a number, such as days since some date, or drop it.",
    "ID": "Drop it, or make it the index. If it is no ID, give it a categorical type.",
    "free text": "Drop it. If its values are categories, give it a categorical type.",
    "too many values": "Merge them, or drop it.",
    "lists or objects": "Give each element a column of its own, or drop it.",
}


def fit_encoding(X: Any) -> Encoding:
    """By each column's type. Of a Dask frame, the values of its text columns are counted."""
    if (given := frames.column_names(X)) is None:
        return Encoding(tuple(map(Verbatim.of, numbered(X.shape[1], "X"))), False)
    parts: list[Any] = []
    columns = frames.columns(X._meta if is_dask(X) else X)
    for name, (key, column) in zip(unique_names(list(map(str, given))), columns, strict=True):
        is_typed, series = frames.is_categorical(column), _as_polars(column, name)
        if series.dtype.is_numeric() and not is_typed:
            parts.append(Verbatim.of(name, (-EXACT, EXACT) if series.dtype.is_integer() else ()))
            continue
        if is_dask(X):
            counts = X[key].value_counts().compute()
            texts = as_text(_as_polars(counts.index.to_series(), name))
            tally = Counter(dict(zip(texts, counts, strict=True)))
        else:
            tally = Counter(dict(as_text(series).drop_nulls().rename("cell").value_counts().rows()))
        why = (
            None
            if is_typed or len(tally) <= _FEW_LEVELS
            else why_no_feature(Categories(name, tally))
        )
        if why in _UNUSABLE:
            raise _unusable(name, why)
        parts.append(Codes.of(name, sorted(+tally)))
    return Encoding(tuple(parts), False)


def encode(encoding: Encoding, X: Any) -> Floats:
    """The columns of `X`, which go with the encoding's by position."""
    if frames.column_names(X) is None:
        if any(isinstance(part, Codes) for part in encoding.parts):
            raise InputError("The fit had categories. Give a data frame with the same columns.")
        return as_gappy_matrix(X)
    matrix = np.empty(X.shape, order="F")
    for part, (_, column), out in zip(encoding.parts, frames.columns(X), matrix.T, strict=True):
        series = _as_polars(column, part.column)
        if isinstance(part, Codes):
            out[:] = _codes(part, as_text(series))
        elif series.dtype.is_numeric() or series.null_count() == len(series):
            out[:] = series.cast(pl.Float64).to_numpy()
        else:
            raise InputError(
                f"Column {part.column!r} held numbers in the fit. Convert it to those."
            )
        if np.isinf(out).any():
            raise InputError(f"Column {part.column!r} holds infinity. Make such cells missing.")
    return matrix


def decode(encoding: Encoding, X: Any, before: Floats, after: Floats, *, as_floats: bool) -> Any:
    """`after` in the form of `X`, which was encoded as `before`.

    A type is widened only if it cannot hold a new value, or if the numbers are to be `as_floats`.
    """
    if frames.column_names(X) is None:
        return np.ascontiguousarray(after, before.dtype)
    is_pandas, found = native.is_pandas_like_dataframe(X), []
    for part, (name, column), old, new in zip(
        encoding.parts, frames.columns(X), before.T, after.T, strict=True
    ):
        series = _as_polars(column, part.column)
        if isinstance(part, Codes):
            texts = part.decode(new)
            own = _pandas_categories(column, part.levels, old, new) if is_pandas else None
            found.append(own if is_pandas else _polars_categories(texts, series.dtype).alias(name))
        else:
            numbers = _numbers(series, old, new, as_floats)
            found.append(_pandas_numbers(column, numbers) if is_pandas else numbers.alias(name))
    if not is_pandas:
        return pl.DataFrame(found)
    return type(X)(dict(enumerate(found)), index=X.index).set_axis(X.columns, axis=1)


def _as_polars(column: Any, name: str) -> pl.Series:
    if native.is_pandas_like_series(column):
        column = column.infer_objects()
        if column.dtype.kind in "mM":
            raise _unusable(name, "dates")
    series = frames.to_polars(column, from_numpy)
    if series.dtype.is_temporal():
        raise _unusable(name, "dates")
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
        raise _unusable(name, "lists or objects")
    return series


def _unusable(name: str, why: str) -> InputError:
    found = "IDs" if why == "ID" else why
    return InputError(f"Column {name!r} holds {found}, which cannot be repaired. {_UNUSABLE[why]}")


def _codes(part: Codes, texts: pl.Series) -> Floats:
    """A text that is no level as it stands is read as a file's cell is."""
    distinct = texts.drop_nulls().unique().sort()
    is_level = distinct.is_in(pl.Series(part.levels, dtype=pl.String).implode())
    spelled = distinct.zip_with(is_level, tidy(distinct))
    codes = np.where(spelled.is_null(), np.nan, part.look_up(spelled.fill_null("").to_list()))
    part.warn(distinct.filter(codes == len(part.levels)).to_list())
    found = texts.replace_strict(distinct, pl.Series(codes), default=None, return_dtype=pl.Float64)
    return found.cast(pl.Float64).to_numpy()


def _numbers(series: pl.Series, old: Floats, new: Floats, as_floats: bool) -> pl.Series:
    """Cells that did not change are the caller's own, so that large integers stay exact."""
    floats = pl.Series(new, nan_to_null=True)
    if series.dtype.is_float():
        return floats.cast(series.dtype)
    if as_floats or not series.dtype.is_numeric():
        return floats
    is_same = pl.Series(old == new)
    cast = series.zip_with(is_same, floats.cast(series.dtype, strict=False))
    is_exact = cast.cast(pl.Float64).eq_missing(floats).all() or series.dtype.is_decimal()
    return cast if is_exact else floats


def _pandas_numbers(column: Any, numbers: pl.Series) -> Any:
    is_nullable = hasattr(column.dtype, "numpy_dtype")
    if is_nullable and numbers.dtype.is_float() == (column.dtype.kind == "f"):
        return native.get_pandas().array(numbers.to_list(), column.dtype)
    return numbers.to_numpy(writable=True)


def _polars_categories(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Boolean:
        return texts.str.to_lowercase() == "true"
    if isinstance(dtype, pl.Enum):
        dtype = pl.Enum(
            pl.concat([dtype.categories, texts.drop_nulls().sort()]).unique(maintain_order=True)
        )
    cast = texts.cast(dtype, strict=False)
    return cast if cast.null_count() == texts.null_count() else texts


def _pandas_categories(column: Any, levels: Sequence[str], old: Floats, new: Floats) -> Any:
    """Each level as this column spells it, so that changed cells look like the others."""
    pandas, dtype = native.get_pandas(), column.dtype
    kind = (dtype.categories.dtype if frames.is_categorical(column) else dtype).kind
    parse: Any = {"b": "true".__eq__, "i": int, "u": int, "f": float}.get(kind, str)
    try:
        values = np.array([*map(parse, levels), None], object)
    except ValueError:
        values, dtype = np.array([*levels, None], object), object
    present, rows = np.unique(np.nan_to_num(old, nan=len(levels)), return_index=True)
    rows = rows[present < len(levels)]
    values[present[: len(rows)].astype(int)] = column.iloc[rows].astype(object).to_numpy()
    codes = np.nan_to_num(new, nan=len(levels)).astype(int)
    if isinstance(dtype, pandas.CategoricalDtype):
        extra = [v for v in values[np.unique(codes)] if v is not None and v not in dtype.categories]
        dtype = column.cat.add_categories(extra).dtype if extra else dtype
    elif isinstance(dtype, np.dtype) and kind in "biu" and (codes == len(levels)).any():
        dtype = object
    return pandas.Series(values[codes], index=column.index, dtype=dtype)
