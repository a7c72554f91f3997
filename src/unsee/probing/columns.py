"""Which columns give a hidden label away, each on its own."""

from collections.abc import Sequence

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.labels import Classes, Label, as_classes
from unsee.probing.data import AuditData
from unsee.probing.findings import ColumnResult
from unsee.probing.folds import Fold, Folds
from unsee.probing.rules import critical_z
from unsee.probing.scoring import CHANCE, MIN_CLASS_ROWS, Estimate, null_variance

_MAX_SOURCES, _MAX_CARRIERS = 7, 3
_MAX_BINS = 16
_ROWS_PER_BIN = 40
_SLIGHT = 0.52


def leaking_columns(data: AuditData, folds: Folds, label: Label) -> list[ColumnResult]:
    """The input columns that reveal the most, then a few more that do so in the result.

    Only significant readings count. A projection can move a leak into columns that had none.
    """
    groups = as_classes(label)
    before = _read_columns(folds.before, groups, data.design_effect)
    after = _read_columns(folds.after, groups, data.design_effect) if folds.keeps_columns else {}
    sources = _strongest(before or after)[:_MAX_SOURCES]
    carriers = [column for column in _strongest(after) if column not in sources]
    return [
        ColumnResult(
            label.name,
            data.feature_names[column],
            *(max(stage[column].auc, CHANCE) if stage else None for stage in (before, after)),
        )
        for column in sources + carriers[:_MAX_CARRIERS]
    ]


def _strongest(estimates: dict[int, Estimate]) -> list[int]:
    z = critical_z(len(estimates))
    telling = [c for c, e in estimates.items() if e.auc > _SLIGHT and e.interval(z)[0] > CHANCE]
    return sorted(telling, key=lambda column: -estimates[column].auc)


def _read_columns(
    folds: Sequence[Fold], groups: Classes, design_effect: float
) -> dict[int, Estimate]:
    """Bin each column, learn each group's share of each bin, and rank the tested rows by that."""
    if not folds:
        return {}
    fold = folds[0].only(groups.known)
    train, test = fold.sample(fold.train, groups), fold.sample(fold.test, groups)
    inside = np.bincount(groups.codes[test], minlength=len(groups.names))
    scored = np.flatnonzero(np.minimum(inside, len(test) - inside) >= MIN_CLASS_ROWS)
    if len(scored) == 0 or len(train) == 0:
        return {}
    variances = [null_variance(np.array([n, len(test) - n])) for n in inside[scored]]
    variance = design_effect * float(np.mean(variances)) / max(len(scored) - 1, 1)
    n_bins = int(np.clip(len(train) // _ROWS_PER_BIN, 2, _MAX_BINS))
    estimates = {}
    for column, (x_train, x_test) in enumerate(zip(fold.X[train].T, fold.X[test].T, strict=True)):
        cuts = np.unique(np.sort(x_train)[np.arange(1, n_bins) * len(train) // n_bins])
        trained = _histogram(x_train, cuts, groups.codes[train], len(groups.names))
        tested = _histogram(x_test, cuts, groups.codes[test], len(groups.names))
        estimates[column] = Estimate(_mean_auc(trained, tested, scored), variance)
    return estimates


def _histogram(values: Floats, cuts: Floats, codes: Ints, n_groups: int) -> Ints:
    """Rows by bin and group. A cut is a bin of its own, since many rows may sit right on it."""
    bins = np.searchsorted(cuts, values, "left") + np.searchsorted(cuts, values, "right")
    counts = np.bincount(bins * n_groups + codes, minlength=(2 * len(cuts) + 1) * n_groups)
    return counts.reshape(-1, n_groups)


def _mean_auc(trained: Ints, tested: Ints, scored: Ints) -> float:
    shares = (trained + trained.sum(axis=0) / trained.sum()) / (trained.sum(axis=1)[:, None] + 1)
    members, others = tested[:, scored], (tested.sum(axis=1)[:, None] - tested)[:, scored]
    wins = (1 + np.sign(shares[:, None, scored] - shares[None, :, scored])) / 2
    pairs = members.sum(axis=0) * others.sum(axis=0)
    return float((np.einsum("ag,abg,bg->g", members, wins, others) / pairs).mean())
