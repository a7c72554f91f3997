"""What an audit says besides its verdict: warnings, what to try next, and how it measured."""

import re
import string
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from unsee.labels import Classes, Label, Quantity
from unsee.messages import listed, option, phrase
from unsee.probing.data import AXES, AuditData
from unsee.probing.findings import ColumnResult, Measurements, Verdict
from unsee.probing.folds import MAX_FIT_ROWS, Folds
from unsee.probing.probes import LINEAR, family_of
from unsee.probing.scoring import CHANCE, Score
from unsee.traits import Leak

_NOTABLE_RISE = 0.02
_CARRYING = 0.1
_NOTABLE_LOSS = 0.05
_HEAVY_LOSS = 1 / 5
"""The share of a label's lead over chance whose loss draws a warning."""
_N_NAMED_COLUMNS = 3
_LONG_SERIES = 10
_ANY_MAP = " Any map loses some of a label, for lack of dimensions."


def warn_of_leaks(name: str, own: Measurements, folds: Folds) -> Iterator[str]:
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
    if not folds.fresh and any(
        family_of(p.probe) == LINEAR and p.reversed and p.verdict == "leaks" for p in own.probes
    ):
        yield (
            f"The linear probe is reliably wrong about {name}. That happens when the groups' means "
            "were made equal on these very rows, as a projection does. To learn how new rows fare, "
            "audit the transformer, as `unsee project` does."
        )


def warn_of_losses(found: Measurements, folds: Folds) -> Iterator[str]:
    """That a kept or shown label became much harder to read. A map need not keep it linear."""
    keep_it = phrase(command="name it with --keep", python="pass it as y")
    for (name, role), group in groupby(found.labels, lambda each: (each.name, each.role)):
        for each in group:
            was = each.before or CHANCE
            is_heavy = was - each.after > max(_HEAVY_LOSS * (was - CHANCE), _NOTABLE_LOSS)
            is_owed = not (folds.is_map and family_of(each.probe) == LINEAR)
            if is_heavy and is_owed and was > each.interval[1]:
                change = f"{name} fell from {was:.2f} to {each.after:.2f}"
                if role == "kept":
                    yield f"{change}, although it is kept.{_ANY_MAP * folds.is_map}"
                else:
                    yield f"{change}.{_ANY_MAP * folds.is_map} To protect it, {keep_it}."
                break


def advise(verdict: Verdict, own: Measurements, data: AuditData, folds: Folds) -> Iterator[str]:
    """What to try next for one hidden label: first what the method advises, then the columns."""
    if verdict == "inconclusive":
        yield "Audit more rows, or merge rare groups. It takes some 500 rows a group."
    if verdict == "at_floor":
        yield f"To hide it fully, stop keeping that label, and only score it with {option('show')}."
    if verdict != "leaks":
        return
    if data.traits:
        leaks = set(_kinds_of_leak(own, data))
        for advice in (text for leak, text in data.traits.advice.items() if leak in leaks):
            yield re.sub(r"\{(\w+)\}", lambda name: option(name[1]), advice)
    else:
        project = phrase(command="unsee project", python="FairProjection")
        draw = phrase(command="unsee map", python="FairMap")
        yield f"{project} hides it from linear models, and {draw} draws a map that hides it."
    if carriers := _carriers(own):
        names = list(dict.fromkeys(_column(c.name) for c in carriers))[:_N_NAMED_COLUMNS]
        yield f"Try leaving out all columns of few values, such as {listed(names)}."
    elif sources := _sources(own, data.feature_names):
        yield f"Try leaving out the columns that reveal the most: {listed(sources)}."


def _kinds_of_leak(own: Measurements, data: AuditData) -> Iterator[Leak]:
    yield "any"
    leaking = {(family_of(p.probe), p.trained_on) for p in own.probes if p.verdict == "leaks"}
    if any(family != LINEAR for family, _ in leaking):
        yield "nonlinear"
    elif leaking == {(LINEAR, "fresh_rows")}:
        yield "fresh_rows"
    elif not leaking:
        given = {label.name for label in (*data.labels.kept, *data.labels.within)}
        for subgroup in own.subgroups:
            if subgroup.verdict == "leaks":
                yield "subgroups" if subgroup.label in given else "combination"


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


def describe_method(found: Measurements, data: AuditData, folds: Folds) -> Iterator[str]:
    """How the figures came about, where that is not the usual way."""
    others = [*data.labels.kept, *data.labels.shown]
    scored = {each.name for each in found.labels}
    if unscored := [label.name for label in others if label.name not in scored]:
        yield f"Too few rows to measure {listed(unscored)}."
    if numbers := [x.name for x in (*data.labels.hidden, *others) if isinstance(x, Quantity)]:
        yield f"For {listed(numbers)}, a score is how often two rows are put in the right order."
    if any(p.floor > CHANCE for p in found.probes):
        yield "The floor is what the kept labels alone reveal."
    if data.design_effect > 1:
        yield "Rows that share an ID stayed in one fold, and the intervals count them as one."
    if folds.fresh:
        yield (
            "Each probe is trained twice: on the rows that the method was fitted on (fit rows), "
            "and on rows that it never saw (fresh rows)."
        )
    if folds.fresh and len(folds.after[0].train) == MAX_FIT_ROWS:
        yield f"The transformer was refitted on a sample of {MAX_FIT_ROWS:,} rows."
