"""All that is needed to read a later file as the first was read, and its form as plain data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from unsee.errors import InputError
from unsee.tables.encoding import Encoding, OneHot, Scaling
from unsee.tables.limits import MAX_COLUMNS


@dataclass(frozen=True)
class Recipe:
    """An encoding, and how the file that it was fitted on was read.

    `names` were given for a file with no header. `id` and `copied` are the columns that an output
    repeats, if a later file has them. `decimal` settles numbers if a later file does not.
    """

    encoding: Encoding
    names: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    id: str | None = None
    copied: tuple[str, ...] = ()
    decimal: str | None = None

    @property
    def spare_names(self) -> list[list[str]]:
        """What a file with no header may hold: all columns, all but the hidden, the features."""
        features = {part.column for part in self.encoding.parts}
        choices = (
            list(self.names),
            [name for name in self.names if name not in self.hidden],
            [name for name in self.names if name in features],
        )
        return [names for names in choices if names]

    def to_data(self) -> dict[str, Any]:
        """Dicts, lists, text, finite numbers, flags and None, as `json` takes them."""
        return {
            "columns": [_part_data(part) for part in self.encoding.parts],
            "dtype": self.encoding.dtype.name,
            "names": list(self.names),
            "hidden": list(self.hidden),
            "id": self.id,
            "copied": list(self.copied),
            "decimal": self.decimal,
        }

    @classmethod
    def from_data(cls, data: Any) -> "Recipe":
        """The reverse of `to_data`. Anything that it could not have made is an `InputError`."""
        fields = _checked(data, _RECIPE)
        parts = tuple(map(_part, fields.pop("columns")))
        encoding = Encoding(parts, fields.pop("dtype") == "float32")
        is_unique = len({part.column for part in parts}) == len(parts)
        if not (is_unique and 0 < len(encoding.feature_names) <= MAX_COLUMNS):
            raise _damaged("columns")
        return cls(encoding, **fields)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value.encode(errors="replace").decode() == value


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_number(value: Any) -> bool:
    return (
        math.isfinite(value) if type(value) is float else type(value) is int and abs(value) < 2**53
    )


_Checks = dict[str, Callable[[Any], bool]]
_RECIPE: _Checks = {
    "columns": lambda value: isinstance(value, list),
    "dtype": lambda value: value in ("float32", "float64"),
    "names": _are_texts,
    "hidden": _are_texts,
    "id": lambda value: value is None or _is_text(value),
    "copied": _are_texts,
    "decimal": lambda value: value in (None, ".", ","),
}
_NUMBERS: _Checks = {
    "column": _is_text,
    "fill": _is_number,
    "centre": _is_number,
    "scale": lambda value: _is_number(value) and value > 0,
}
_CATEGORIES: _Checks = {
    "column": _is_text,
    "levels": _are_texts,
    "rare": _are_texts,
    "has_missing": lambda value: isinstance(value, bool),
}


def _part_data(part: Scaling | OneHot) -> dict[str, Any]:
    kind, checks = (
        ("numbers", _NUMBERS) if isinstance(part, Scaling) else ("categories", _CATEGORIES)
    )
    fields = {key: getattr(part, key) for key in checks}
    return {"kind": kind} | {k: list(v) if isinstance(v, tuple) else v for k, v in fields.items()}


def _part(data: Any) -> Scaling | OneHot:
    if not isinstance(data, dict) or data.get("kind") not in ("numbers", "categories"):
        raise _damaged("kind")
    fields = {key: value for key, value in data.items() if key != "kind"}
    if data["kind"] == "numbers":
        return Scaling(**_checked(fields, _NUMBERS))
    part = OneHot(**_checked(fields, _CATEGORIES))
    levels = part.levels + part.rare
    if len(set(levels)) < len(levels) or not part.feature_names:
        raise _damaged("levels")
    return part


def _checked(data: Any, checks: _Checks) -> dict[str, Any]:
    if not isinstance(data, dict) or data.keys() != checks.keys():
        raise _damaged(", ".join(checks))
    for key, check in checks.items():
        if not check(data[key]):
            raise _damaged(key)
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}


def _damaged(entry: str) -> InputError:
    return InputError(f"The saved column encoding is damaged (at {entry}). Fit the model again.")
