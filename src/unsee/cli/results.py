"""Put a file through a fitted model, chunk by chunk, and write what comes out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from unsee.arrays import Floats
from unsee.cli.dataset import Dataset, Scan
from unsee.cli.terminal import tell
from unsee.estimators.fair_map import FairMap
from unsee.estimators.fair_projection import FairProjection
from unsee.labels import Label
from unsee.modelfile import save_with_recipe
from unsee.progress import report
from unsee.streaming.cluster import spread
from unsee.tables import Encoding

_Rows = tuple[Floats, list[Label]]


def write_projected(model: FairProjection, scan: Scan, out: Path, client: Any) -> None:
    """The features of every row after the projection, with numbers in their own units."""
    encoding = scan.recipe.encoding
    results = _results(partial(_project, model, encoding), scan, client)
    scan.write(out, encoding.feature_names, results)


def write_placed(model: FairMap, scan: Scan, out: Path, client: Any) -> None:
    """The position of every row in the map."""
    names = axis_names(model.embedding_.shape[1])
    scan.write(out, names, _results(partial(_place, model), scan, client))


def axis_names(dimensions: int) -> Sequence[str]:
    if dimensions <= 3:
        return list("xyz"[:dimensions])
    return [f"x{axis + 1}" for axis in range(dimensions)]


def save_model(model: FairMap | FairProjection, scan: Scan, path: Path | None) -> None:
    """Save the model with the way that its file was read, if there is a `path`."""
    if path is not None:
        save_with_recipe(model, scan.recipe, scan.table.names, path)
        is_map = isinstance(model, FairMap)
        caution = " It holds the fitted rows and their hidden values." if is_map else ""
        tell(f"Saved the model to {path}.{caution}")


def _results(
    function: Callable[[_Rows], Floats], scan: Scan, client: Any
) -> Iterator[tuple[Dataset, Floats]]:
    chunks: list[Dataset] = []

    def inputs() -> Iterator[_Rows]:
        for rows in scan:
            chunks.append(rows)
            yield rows.X, rows.hidden

    done = 0
    for _, result in spread(function, inputs(), client):
        report("Writing", done := done + len(result), scan.n_rows)
        yield chunks.pop(0), result


def _project(model: FairProjection, encoding: Encoding, rows: _Rows) -> Floats:
    return encoding.to_own_units(np.asarray(model.transform(rows[0])))


def _place(model: FairMap, rows: _Rows) -> Floats:
    return np.asarray(model.transform(rows[0], rows[1] or None))
