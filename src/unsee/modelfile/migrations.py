"""The format's version, and how the document of each older version becomes that of the next."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Document: TypeAlias = dict[str, Any]

VERSION = 2


def _recipes_as_records(document: Document) -> Document:
    """Version 1 gave an encoder's recipe a layout of its own."""
    records = {"numbers": "Scaling", "categories": "OneHot"}
    for step in document["steps"]:
        if step["kind"] == "TableEncoder":
            recipe = step["state"]["recipe"]
            parts = [{"record": records[p.pop("kind")], **p} for p in recipe.pop("columns")]
            is_single = {"float32": True, "float64": False}[recipe.pop("dtype")]
            encoding = {"record": "Encoding", "parts": parts, "is_single": is_single}
            recipe.update(record="Recipe", encoding=encoding)
    return document


MIGRATIONS: Mapping[int, Callable[[Document], Document]] = {1: _recipes_as_records}
