"""Cross-validation folds: of the input, of the result, and of what is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from unsee.arrays import Bools, Floats, Ints
from unsee.labels import Classes, Label, as_classes
from unsee.probing.data import MAP_COLUMNS, AuditData
from unsee.progress import report
from unsee.traits import Traits

MAX_FIT_ROWS = 100_000
"""The most rows that a transformer, or a linear probe, is fitted on."""

Refit: TypeAlias = Callable[[Ints], tuple[Floats, Floats | None]]
"""Fit a new transformer on some rows. Gives its result for every row, and any scores it keeps."""

_MIN_ROWS, _MAX_ROWS = 4000, 30_000
_MAX_CELLS = 1_000_000
_SPARED_CLASS_ROWS = 100


@dataclass(frozen=True)
class Fold:
    """Data for every row, with disjoint training and test rows, each in random order.

    With `leave_one_out`, the other test rows may serve as a test row's neighbours too.
    """

    X: Floats
    train: Ints
    test: Ints
    leave_one_out: bool = False

    def only(self, chosen: Bools) -> "Fold":
        """The same fold on some of the rows."""
        train, test = self.train[chosen[self.train]], self.test[chosen[self.test]]
        return replace(self, train=train, test=test)

    def sample(self, rows: Ints, label: Label) -> Ints:
        """The first of `rows` up to a limit, and more of each rare class."""
        chosen = np.arange(len(rows)) < _row_limit(self.X)
        if isinstance(label, Classes):
            codes = label.codes[rows]
            for code in range(len(label.names)):
                chosen[np.flatnonzero(codes == code)[:_SPARED_CLASS_ROWS]] = True
        return rows[chosen]


@dataclass(frozen=True)
class Folds:
    """The folds of an audit. A list is empty where it does not apply.

    `before` holds the input and `after` the audited data. `fresh` trains on rows that the
    transformer never saw, and `floor` holds only what is kept.
    """

    before: list[Fold]
    after: list[Fold]
    fresh: list[Fold]
    floor: list[Fold]
    traits: Traits | None

    @property
    def result(self) -> Floats:
        """The audited data; for a transformer, what its first fit makes of every row."""
        return self.after[0].X

    @property
    def is_low_dimensional(self) -> bool:
        return self.result.shape[1] <= MAP_COLUMNS

    @property
    def is_map(self) -> bool:
        """Whether a method made a map: as it declares, or else by the width of its result."""
        if self.traits:
            return self.traits.output == "map"
        is_same_width = self.fresh and self.result.shape == self.before[0].X.shape
        return bool(self.before) and self.is_low_dimensional and not is_same_width

    @property
    def keeps_columns(self) -> bool:
        """Whether the audited data can be compared with the input column by column."""
        return not self.before or (self.result.shape == self.before[0].X.shape and not self.is_map)


def folds_of_result(data: AuditData, result: Floats | None) -> Folds:
    """For a finished `result` of the features, or with None for the features as they stand."""

    def folds(X: Floats) -> list[Fold]:
        made = make_folds(data, X, np.arange(len(X)))
        return [replace(fold, leave_one_out=data.design_effect == 1) for fold in made]

    after = folds(data.X if result is None else result)
    kept = _as_features(data.labels.kept)
    floor = [] if kept is None else [replace(fold, X=kept) for fold in after]
    return Folds([] if result is None else folds(data.X), after, [], floor, data.traits)


def folds_of_transformer(data: AuditData, refit: Refit) -> Folds:
    """For a transformer, which is fitted on the training rows of each fold."""
    rows = np.arange(len(data.X))
    before = [replace(f, train=f.train[:MAX_FIT_ROWS]) for f in make_folds(data, data.X, rows)]
    labels = _as_features(data.labels.kept)
    after, floor = [], []
    for done, fold in enumerate(before):
        report("Refitting", done, len(before))
        result, scores = refit(np.sort(fold.train))
        after.append(replace(fold, X=result))
        if (kept := labels if scores is None else scores) is not None:
            floor.append(replace(fold, X=kept))
    fresh = [half for fold in after for half in make_folds(data, fold.X, fold.test, n_folds=2)]
    return Folds(before, after, fresh, floor, data.traits)


def make_folds(data: AuditData, X: Floats, rows: Ints, n_folds: int = 3) -> list[Fold]:
    """Stratified folds that never split an ID. Of many rows, only as many as test enough."""
    rows = np.random.default_rng(data.seed).permutation(rows)
    _, firsts, unit_of_row = np.unique(data.units[rows], return_index=True, return_inverse=True)
    # One label only: stratifying by the combinations of two would copy their chance association
    # from the training rows to the test rows, and so invent a floor.
    strata = as_classes(data.labels.hidden[0]).codes[rows[firsts]]
    fold_of_unit = np.empty(len(firsts), int)
    fold_of_unit[np.lexsort([firsts, strata])] = np.arange(len(firsts)) % n_folds
    fold = fold_of_unit[unit_of_row]
    needed = min(n_folds, -(-_row_limit(X) * n_folds // max(len(rows), 1)))
    return [Fold(X, rows[fold != index], rows[fold == index]) for index in range(needed)]


def _row_limit(X: Floats) -> int:
    return int(np.clip(_MAX_CELLS // X.shape[1], _MIN_ROWS, _MAX_ROWS))


def _as_features(labels: Sequence[Label]) -> Floats | None:
    columns = []
    for label in labels:
        if isinstance(label, Classes):
            columns += [label.codes == code for code in range(len(label.names))]
        else:
            columns.append(np.where(label.known, label.values, np.nanmean(label.values)))
    return np.column_stack(columns).astype(np.float64) if columns else None
