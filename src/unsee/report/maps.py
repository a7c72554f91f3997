"""Choose or make the maps that a report shows."""

import numpy as np

from unsee.arrays import Floats
from unsee.estimators.fair_map import FairMap
from unsee.probing.case import MAP_COLUMNS, Case
from unsee.probing.findings import Region
from unsee.progress import listening, report
from unsee.report.gallery import Gallery, Panel

_MAX_DRAWN_ROWS = 50_000
_MAX_MAPPED_ROWS = 5000


def make_gallery(case: Case, result: Floats | None, regions: list[Region]) -> Gallery:
    """The input beside the result, or the data alone if it was audited as it stands."""
    report("Drawing the report", 0, 1)
    tables = {"Data": case.X} if result is None else {"Before": case.X, "After": result}
    rows = np.random.default_rng(case.seed).permutation(len(case.X))
    panels = []
    for title, table in tables.items():
        n_axes = table.shape[1]
        if 2 <= n_axes <= MAP_COLUMNS:
            Y, boxes = table[rows[:_MAX_DRAWN_ROWS], :2], [] if title == "Before" else regions
            what = "The audited map" if title == "After" else "As given"
            what += ", on its first two axes" if n_axes > 2 else ""
        else:
            Y, boxes = _plain_map(table[rows[:_MAX_MAPPED_ROWS]], case.seed), []
            what = "A plain t-SNE map" + (" of the result" if title == "After" else "")
        shown = f"; a sample of {len(Y):,} rows" if len(Y) < len(table) else ""
        panels.append(Panel(title, f"{what}{shown}.", Y, boxes))
    return Gallery(rows[: max(len(panel.Y) for panel in panels)], panels)


def _plain_map(X: Floats, seed: int) -> Floats:
    """With no limit on leakage the groups play no part, so any will do."""
    model = FairMap(max_leakage=1, random_state=seed)
    with listening(lambda *_: None):
        return model.fit_transform(X, sensitive_features=np.arange(len(X)) % 2)
