"""The maps of a report and their F1 curves, and the numbers that draw them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.labels import MAX_CLASSES, Classes, Label, as_classes
from unsee.metrics import soft_f1_curve
from unsee.plotting.colors import PALETTE, RAMP, UNKNOWN, class_colors, marker_size
from unsee.probing.data import AuditData
from unsee.probing.findings import Region

_MAX_ID_LENGTH = 40
_DIGITS = 5
_N_CURVE_POINTS = 60
_N_CURVE_QUERIES = 500


@dataclass(frozen=True)
class Panel:
    """A 2-D map of the first `len(Y)` of a gallery's rows, with its leaking regions."""

    title: str
    caption: str
    Y: Floats
    regions: list[Region]


@dataclass(frozen=True)
class Gallery:
    """Some rows of the data, in random order, and one or two maps of them."""

    rows: Ints
    panels: list[Panel]


@dataclass(frozen=True)
class Curve:
    """The soft F1 of one label at each k, with the value that a random map would give."""

    name: str
    color: str
    chance: float
    k: Ints
    f1: Floats


def titled_labels(data: AuditData) -> list[tuple[str, Label]]:
    """Every label of the audit, after its name and role."""
    return [
        (f"{each.name} ({role})", each) for role, given in data.labels.items() for each in given
    ]


def f1_curves(data: AuditData, gallery: Gallery, panel: Panel) -> list[Curve]:
    """On the rows that every panel shows, so that k means the same in each."""
    rows = gallery.rows[: min(len(each.Y) for each in gallery.panels)]
    curves = []
    for (title, label), color in zip(titled_labels(data), PALETTE, strict=False):
        classes = as_classes(label).take(rows)
        if 1 < len(classes.names) <= MAX_CLASSES and classes.known.sum() > 2:
            k, f1 = soft_f1_curve(panel.Y[: len(rows)], [classes], max_queries=_N_CURVE_QUERIES)
            at = np.unique(np.geomspace(1, len(k), _N_CURVE_POINTS).round().astype(int)) - 1
            curves.append(Curve(title, color, 1 / len(classes.names), k[at], f1[at]))
    return curves


def row_data(data: AuditData, gallery: Gallery) -> dict[str, Any]:
    """What the page's script needs: the only part of a report that tells of single rows."""
    return {
        "idName": "row" if data.ids is None else data.ids.name,
        "ids": _ids(data.ids, gallery.rows),
        "labels": [_label_data(label, gallery.rows) for _, label in titled_labels(data)],
        "maps": [_map_data(panel) for panel in gallery.panels],
        "ramp": RAMP,
        "unknown": UNKNOWN,
    }


def _ids(ids: Classes | None, rows: Ints) -> list[Any]:
    if ids is None:
        return rows.tolist()
    return [ids.names[code][:_MAX_ID_LENGTH] if code >= 0 else "" for code in ids.codes[rows]]


def _label_data(label: Label, rows: Ints) -> dict[str, Any]:
    if isinstance(label, Classes):
        values: list[Any] = label.codes[rows].tolist()
        classes = {"classes": label.names, "colors": class_colors(label)}
    else:
        values, classes = [float(f"{value:.7g}") for value in label.values[rows]], {}
    values = [v if known else None for v, known in zip(values, label.known[rows], strict=True)]
    return {"name": label.name, "values": values, **classes}


def _map_data(panel: Panel) -> dict[str, Any]:
    """Coordinates as whole numbers, which are short, and safe in WebGL's single precision."""
    Y = panel.Y.astype(np.float64)
    corner, unit = Y.min(axis=0), float(np.ptp(Y, axis=0).max()) / 10**_DIGITS or 1.0

    def on_grid(points: Any) -> list[list[int]]:
        return np.round((points - corner) / unit).astype(int).T.tolist()

    x, y = on_grid(Y)
    boxes = [on_grid(np.transpose(region.bounds[:2])) for region in panel.regions]
    return {"x": x, "y": y, "size": marker_size(len(Y)), "boxes": boxes}
