"""Set up the trials of an audit: on the input, on the result, and on what is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from unsee.arrays import Floats, Ints
from unsee.labels import Classes, Label
from unsee.probing.case import MAP_COLUMNS, Case
from unsee.probing.folds import MAX_FIT_ROWS, Trial, deal
from unsee.progress import report

Refit: TypeAlias = Callable[[Ints], tuple[Floats, Floats | None]]
"""Fit a new transformer on some rows. Gives its result for every row, and any scores it keeps."""


@dataclass(frozen=True)
class Stages:
    """The trials at each stage; none where a stage does not apply.

    `fresh` teaches with rows that the transformer never saw. `floor` holds only what is kept.
    """

    before: list[Trial]
    after: list[Trial]
    fresh: list[Trial]
    floor: list[Trial]

    @property
    def result(self) -> Floats:
        """The audited data; for a transformer, what its first fit makes of every row."""
        return self.after[0].X

    @property
    def is_map(self) -> bool:
        return self.result.shape[1] <= MAP_COLUMNS

    @property
    def keeps_columns(self) -> bool:
        """Whether the audited data has the input's columns, as far as its shape can tell."""
        if not self.before:
            return True
        is_finished_map = self.is_map and not self.fresh
        return self.result.shape == self.before[0].X.shape and not is_finished_map


def stage_finished(case: Case, result: Floats | None) -> Stages:
    """For a `result` that was made from the features, or else for the features as they stand."""

    def trials(X: Floats) -> list[Trial]:
        dealt = deal(case, X, np.arange(len(X)))
        return [replace(trial, leave_one_out=case.repeats == 1) for trial in dealt]

    after = trials(case.X if result is None else result)
    kept = _as_features(case.kept)
    floor = [] if kept is None else [replace(trial, X=kept) for trial in after]
    return Stages([] if result is None else trials(case.X), after, [], floor)


def stage_refitted(case: Case, refit: Refit) -> Stages:
    """For a transformer, which is fitted without the rows that it is tested on."""
    rows = np.arange(len(case.X))
    before = [replace(t, train=t.train[:MAX_FIT_ROWS]) for t in deal(case, case.X, rows)]
    labels = _as_features(case.kept)
    after, floor = [], []
    for done, trial in enumerate(before):
        report("Refitting", done, len(before))
        result, scores = refit(np.sort(trial.train))
        after.append(replace(trial, X=result))
        if (kept := labels if scores is None else scores) is not None:
            floor.append(replace(trial, X=kept))
    fresh = [half for trial in after for half in deal(case, trial.X, trial.test, n_folds=2)]
    return Stages(before, after, fresh, floor)


def _as_features(labels: Sequence[Label]) -> Floats | None:
    columns = []
    for label in labels:
        if isinstance(label, Classes):
            columns += [label.codes == code for code in range(len(label.names))]
        else:
            columns.append(np.where(label.known, label.values, np.nanmean(label.values)))
    return np.column_stack(columns).astype(np.float64) if columns else None
