"""Choose the two-dimensional views of the data that a report draws."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from unsee.arrays import Floats
from unsee.estimators.fair_map import FairMap
from unsee.probing.data import AuditData
from unsee.probing.features import Features
from unsee.probing.findings import Region
from unsee.probing.refitting import quietly
from unsee.probing.task import robustly_scaled
from unsee.progress import report
from unsee.report.gallery import Gallery, Panel

_MAX_DRAWN_ROWS = 50_000
_MAX_REDUCED_ROWS = 5000


def make_gallery(
    data: AuditData, result: Features | None, regions: list[Region], *, is_map: bool
) -> Gallery:
    """The input beside the result, or the data alone if it was audited as it stands.

    A map is set beside a plain map. Other wide data is shown by its principal components.
    """
    report("Drawing the report", 0, 1)
    tables = (
        {"Data": data.features} if result is None else {"Before": data.features, "After": result}
    )
    rows = np.random.default_rng(data.seed).permutation(len(data.X))
    panels = []
    for title, features in tables.items():
        table, n_axes, boxes = features.X, features.X.shape[1], []
        sample = table[rows[:_MAX_REDUCED_ROWS]]
        sample = robustly_scaled(sample) if features.is_table else sample
        if n_axes > 1 and features.is_low_dimensional:
            Y, boxes = table[rows[:_MAX_DRAWN_ROWS], :2], [] if title == "Before" else regions
            what = "The audited map" if title == "After" and is_map else "As given"
            what += ", on its first two axes" if n_axes > 2 else ""
        elif is_map:
            Y = plain_map(sample, 2, data.seed)
            what = "A plain t-SNE map" + (" of the result" if title == "After" else "")
        else:
            Y = _principal_components(sample)
            what = "The first two principal components"
        shown = f"; a sample of {len(Y):,} rows" if len(Y) < len(table) else ""
        panels.append(Panel(title, f"{what}{shown}.", Y, boxes))
    return Gallery(rows[: max(len(panel.Y) for panel in panels)], panels)


def plain_map(X: Floats, n_axes: int, seed: int) -> Floats:
    """A t-SNE map that hides nothing."""
    with quietly():
        return np.asarray(FairMap(n_axes, max_leakage=1, random_state=seed).fit_transform(X))


def _principal_components(X: Floats) -> Floats:
    centred = np.pad(X - X.mean(axis=0), [(0, 0), (0, 1)])  # A single column needs a second.
    axes, lengths, _ = randomized_svd(centred, 2, random_state=0)
    return axes * lengths
