"""What an audit says besides its verdict: warnings, what to try next, and how it measured."""

import string
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from unsee.labels import Classes, Label, Quantity
from unsee.messages import listed
from unsee.probing.case import AXES, Case
from unsee.probing.findings import ColumnResult, Measurements, Verdict
from unsee.probing.folds import MAX_FIT_ROWS
from unsee.probing.scoring import CHANCE, Score
from unsee.probing.stages import Stages

_NOTABLE_RISE = 0.02
_CARRYING = 0.1
_NOTABLE_LOSS = 0.05
_HEAVY_LOSS = 1 / 5
"""The share of a label's lead over chance whose loss draws a warning."""
_N_NAMED_COLUMNS = 3
_LONG_SERIES = 10
_KEEP_IT = "keep it (--keep, or y in Python)"


def warn_of_leaks(name: str, own: Measurements, stages: Stages) -> Iterator[str]:
    """That a transformation raised leakage, or that a finished table may mislead the probes."""
    before = max((p.before for p in own.probes if p.before is not None), default=1.0)
    risen = [
        p.after
        for p in own.probes
        if p.verdict == "leaks" and p.interval[0] > before and p.after > before + _NOTABLE_RISE
    ]
    if risen:
        yield (
            f"The transformation raised leakage: {name} is easier to read than before "
            f"({before:.2f}, now {max(risen):.2f})."
        )
    if carriers := _carriers(own):
        top = sorted(carriers, key=lambda c: -(c.after or CHANCE))[:_N_NAMED_COLUMNS]
        named = listed([f"{c.name} ({c.before:.2f}, now {c.after:.2f})" for c in top])
        yield (
            f"The transformation moved {name} into columns that now reveal it alone, above all "
            f"{named}. This happens to columns of few values, and one threshold can be enough to "
            "read them."
        )
    if not stages.fresh and any(
        p.probe == "linear" and p.reversed and p.verdict == "leaks" for p in own.probes
    ):
        yield (
            f"The linear probe is reliably wrong about {name}, as happens on the very rows that a "
            "projection was fitted on. To learn how new rows fare, audit the transformer, as "
            "`unsee project` does."
        )


def warn_of_losses(found: Measurements, stages: Stages) -> Iterator[str]:
    """That a kept or shown label became much harder to read. A map need not keep it linear."""
    for (name, role), group in groupby(found.labels, lambda each: (each.name, each.role)):
        results = [each for each in group if stages.keeps_columns or each.probe != "linear"]
        for each in results:
            was = each.before or CHANCE
            is_heavy = was - each.after > max(_HEAVY_LOSS * (was - CHANCE), _NOTABLE_LOSS)
            if is_heavy and was > each.interval[1]:
                change = f"{name} fell from {was:.2f} to {each.after:.2f}"
                if not stages.keeps_columns and role == "kept":
                    yield f"{change}. Keeping spares it the mixing, but not what any map loses."
                elif not stages.keeps_columns:
                    yield f"{change}. Any map may lose some. To spare it the mixing, {_KEEP_IT}."
                elif role == "kept":
                    yield f"{change}, although it was to be kept."
                else:
                    yield f"{change}. To protect it, {_KEEP_IT}."
                break


def advise(verdict: Verdict, own: Measurements, case: Case, stages: Stages) -> Iterator[str]:
    """What to try next for one hidden label."""
    if verdict == "inconclusive":
        yield "Audit more rows, or merge rare groups. It takes some 500 rows a group."
    if verdict == "at_floor":
        yield "To go below the floor, only score the kept label (--show, or show in Python)."
    if verdict != "leaks":
        return
    leaking = {(p.probe, p.trained_on) for p in own.probes if p.verdict == "leaks"}
    if not stages.before:
        yield "Hide it from linear models with a projection, or from neighbours with a fair map."
    elif not stages.keeps_columns:
        fewer = ", or hide fewer columns at once" if len(case.hidden) > 1 else ""
        yield f"For a map, lower max_leakage (--max-leakage){fewer}."
    elif any(probe != "linear" for probe, _ in leaking):
        yield "A projection stops linear models only. Do not pass this on as anonymous data."
    elif leaking == {("linear", "fresh_rows")}:
        yield "Fit on more rows or fewer columns, so that what is removed is better estimated."
    if not leaking and stages.keeps_columns:
        inside = {s.label for s in own.subgroups if s.verdict == "leaks"}
        given = {label.name for label in (*case.kept, *case.within)}
        if inside & given:
            yield "Hide it inside each subgroup too (--within, or within in Python)."
        if inside - given:
            yield "Join the hidden columns into one and hide that, so as to hide their combination."
    if carriers := _carriers(own):
        names = list(dict.fromkeys(_column(c.name) for c in carriers))[:_N_NAMED_COLUMNS]
        yield f"Try leaving out all columns of few values (--ignore), such as {listed(names)}."
    elif sources := _sources(own, case.feature_names):
        yield f"Try leaving out the columns that reveal the most: {listed(sources)}."


def _carriers(own: Measurements) -> list[ColumnResult]:
    """The columns into which a transformation moved the label."""
    return [c for c in own.columns if (c.after or CHANCE) > (c.before or 1.0) + _CARRYING]


def _sources(own: Measurements, feature_names: list[str]) -> list[str]:
    """The columns that still tell the most, if leaving some out makes sense.

    It does not for a map's axes, nor for a long numbered series such as an embedding, where the
    other columns tell the same.
    """
    series = Counter(map(_series, feature_names))
    readings = {c.name: c.after or c.before or CHANCE for c in own.columns}
    telling = [name for name in readings if readings[name] > own.max_leakage]
    if len(telling) == len(feature_names) or set(feature_names) <= set(AXES):
        return []
    telling.sort(key=readings.__getitem__, reverse=True)
    columns = [_column(name) for name in telling if series[_series(name)] < _LONG_SERIES]
    return list(dict.fromkeys(columns))[:_N_NAMED_COLUMNS]


def _column(feature_name: str) -> str:
    """A category's feature is called `column=value`, and only the column can be left out."""
    return feature_name.partition("=")[0] or feature_name


def _series(feature_name: str) -> str:
    return feature_name if "=" in feature_name else feature_name.rstrip(string.digits)


def describe_scoring(label: Label, score: Score) -> Iterator[str]:
    """What the score of one hidden label does not cover."""
    names = label.names if isinstance(label, Classes) and score.groups else ()
    if rare := [name for name in names if name not in score.groups]:
        yield f"These values of {label.name} are too rare to score: {listed(rare)}."
    if score.n_tested < (n_known := int(label.known.sum())):
        yield f"{label.name} was tested on a sample of {score.n_tested:,} of its {n_known:,} rows."


def describe_method(found: Measurements, case: Case, stages: Stages) -> Iterator[str]:
    """How the figures came about, where that is not the usual way."""
    others = [*case.kept, *case.shown]
    scored = {each.name for each in found.labels}
    if unscored := [label.name for label in others if label.name not in scored]:
        yield f"Too few rows to measure {listed(unscored)}."
    if numbers := [label.name for label in (*case.hidden, *others) if isinstance(label, Quantity)]:
        yield f"For {listed(numbers)}, a score is how often two rows are put in the right order."
    if case.repeats > 1:
        yield "Rows that share an ID stayed in one fold, and the intervals count them as one."
    if stages.fresh:
        yield "Probes learn from the rows that the transformer was fitted on, or from fresh ones."
    if stages.fresh and len(stages.after[0].train) == MAX_FIT_ROWS:
        yield f"The transformer was refitted on a sample of {MAX_FIT_ROWS:,} rows."
