"""Choose the two-dimensional views of the data that a report draws."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from unsee.arrays import Floats
from unsee.estimators.fair_map import FairMap
from unsee.probing.data import MAP_COLUMNS, AuditData
from unsee.probing.findings import Region
from unsee.probing.refitting import quietly
from unsee.progress import report
from unsee.report.gallery import Gallery, Panel

_MAX_DRAWN_ROWS = 50_000
_MAX_REDUCED_ROWS = 5000


def make_gallery(
    data: AuditData, result: Floats | None, regions: list[Region], *, is_map: bool
) -> Gallery:
    """The input beside the result, or the data alone if it was audited as it stands.

    A map is set beside a plain map. Other wide data is shown by its principal components.
    """
    report("Drawing the report", 0, 1)
    tables = {"Data": data.X} if result is None else {"Before": data.X, "After": result}
    rows = np.random.default_rng(data.seed).permutation(len(data.X))
    panels = []
    for title, table in tables.items():
        n_axes, boxes = table.shape[1], []
        if 2 <= n_axes <= MAP_COLUMNS:
            Y, boxes = table[rows[:_MAX_DRAWN_ROWS], :2], [] if title == "Before" else regions
            what = "The audited map" if title == "After" and is_map else "As given"
            what += ", on its first two axes" if n_axes > 2 else ""
        elif is_map:
            with quietly():
                plain = FairMap(max_leakage=1, random_state=data.seed)
                Y = plain.fit_transform(table[rows[:_MAX_REDUCED_ROWS]])
            what = "A plain t-SNE map" + (" of the result" if title == "After" else "")
        else:
            Y = _principal_components(table[rows[:_MAX_REDUCED_ROWS]])
            what = "The first two principal components"
        shown = f"; a sample of {len(Y):,} rows" if len(Y) < len(table) else ""
        panels.append(Panel(title, f"{what}{shown}.", Y, boxes))
    return Gallery(rows[: max(len(panel.Y) for panel in panels)], panels)


def _principal_components(X: Floats) -> Floats:
    centred = np.pad(X - X.mean(axis=0), [(0, 0), (0, 1)])  # A single column needs a second.
    axes, lengths, _ = randomized_svd(centred, 2, random_state=0)
    return axes * lengths
