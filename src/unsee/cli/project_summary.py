"""Measure a projection and say what it hides."""

import warnings
from collections.abc import Iterator, Sequence

from sklearn.base import clone

from unsee.arrays import Floats, Ints
from unsee.auditing import CHANCE, Reading, probe_table, probe_transformer
from unsee.cli.loading import Dataset
from unsee.cli.summary import NOTABLE, Outcome, outcomes, print_summary
from unsee.cli.terminal import say, tell
from unsee.cli.wording import counted, listed
from unsee.errors import UnseeError, UnseeWarning
from unsee.estimators.fair_projection import FairProjection
from unsee.progress import listening

_AT_FLOOR = 0.02


def judge_projection(model: FairProjection, data: Dataset, seed: int) -> list[Outcome]:
    """How well each label is read before, and after a fit of `model` that lacks the tested rows."""

    def refit(rows: Ints) -> Floats:
        hidden, kept, within = (
            [label.take(rows) for label in labels] or None
            for labels in (data.hidden, data.kept, data.within)
        )
        # The fit on all rows has given its warnings and shown its stages already.
        with warnings.catch_warnings(), listening(lambda *_: None):
            warnings.simplefilter("ignore", UnseeWarning)
            copy = clone(model).fit(data.X[rows], kept, sensitive_features=hidden, within=within)
        return copy.transform(data.X)

    labels = [*data.hidden, *data.kept, *data.shown]
    before = probe_table(data.X, labels, seed)
    try:
        after = probe_transformer(refit, labels, seed)
    except UnseeError as error:
        tell(f"Warning: The result is unmeasured. A fit without the tested rows failed: {error}")
        after = [None] * len(labels)
    return outcomes((data.hidden, data.kept, data.shown), before, after)


def print_projection_summary(rows: Sequence[Outcome], model: FairProjection) -> None:
    """The closing table, the floor, a verdict on each hidden column, and the subgroups."""
    hidden = [row for row in rows if row.role == "hidden"]
    kept = [row.label.name for row in rows if row.role == "kept"]
    floor = model.leakage_floor_
    lines = []
    if kept:
        subject = hidden[0].label.name if len(hidden) == 1 else "one of the hidden columns"
        lines.append(
            f"The floor is {floor:.2f}: the kept scores for {listed(kept)} reveal {subject} that "
            "well on the fitted rows. No projection that keeps them can hide it further."
        )
    for row in hidden:
        if row.after:
            lines += _verdicts(row.label.name, row.after, floor, "the floor" if kept else "chance")
    print_summary(rows, lines, worth=lambda reading: reading.linear)
    if model.subgroups_:
        say()
    for group in model.subgroups_:
        found = f"floor {group.floor:.2f}" if group.problem is None else group.problem
        say(f"{group.attribute} within {group.name} ({counted(group.n_rows, 'row')}): {found}")


def _verdicts(name: str, after: Reading, floor: float, floor_name: str) -> Iterator[str]:
    tolerance = max(_AT_FLOOR, after.margin)
    found = f"A linear probe reads {name} at {after.linear:.2f}"
    if after.linear <= floor + _AT_FLOOR:
        yield f"{found}, no better than {floor_name}."
    elif after.linear <= floor + tolerance:
        yield f"{found}. With so few rows, that cannot be told from {floor_name}."
    else:
        yield f"{found}, above {floor_name}."
    linear = max(after.linear, floor, CHANCE)
    if after.fresh_linear and after.fresh_linear > linear + tolerance:
        yield (
            f"One trained on other projected rows reaches {after.fresh_linear:.2f}: the guarantee "
            "covers the fitted rows as a whole, not new rows or a part of the file."
        )
    if after.nonlinear > linear + max(NOTABLE, after.margin):
        yield (
            f"Nonlinear models still read {name} at {after.nonlinear:.2f}: "
            "a projection hides it from linear models only."
        )
