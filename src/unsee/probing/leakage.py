"""Probe one hidden label: on all rows, and inside each subgroup."""

from collections.abc import Iterator, Sequence
from typing import Literal

from unsee.arrays import Bools
from unsee.labels import Classes, Label, as_classes, combine
from unsee.probing.case import Case
from unsee.probing.findings import GroupResult, ProbeResult, SubgroupResult
from unsee.probing.folds import Trial
from unsee.probing.probes import linear, neighbors, trees
from unsee.probing.rules import NO_FLOOR, SEVERITY, Rules, floor_level
from unsee.probing.scoring import CHANCE, Estimate, Score, measure
from unsee.probing.stages import Stages

_PROBES = (linear, neighbors, trees)
_MAX_COMBINATIONS = 16


def probe_label(
    case: Case, stages: Stages, label: Label, rules: Rules
) -> tuple[list[ProbeResult], dict[str, Score]]:
    """A result for each probe and kind of training rows, and the scores on the audited data."""
    before, after, fresh = (
        measure(_PROBES, label, trials, case.repeats)
        for trials in (stages.before, stages.after, stages.fresh)
    )
    floors = _floors(case, label, stages.floor)
    by_training: dict[Literal["fit_rows", "fresh_rows"] | None, dict[str, Score]] = (
        {"fit_rows": after, "fresh_rows": fresh} if stages.fresh else {None: after}
    )
    results = []
    for trained_on, scores in by_training.items():
        for probe, score in scores.items():
            floor = _floor(floors, probe)
            result = ProbeResult(
                attribute=label.name,
                probe=probe,
                trained_on=trained_on,
                before=before[probe].overall.leakage if before else None,
                after=score.overall.leakage,
                interval=score.overall.interval(),
                chance=CHANCE,
                floor=floor_level(floor),
                reversed=score.overall.auc < CHANCE < score.overall.interval()[0],
                worst_group=_worst_group(score, floors, probe, rules),
                verdict=rules.whole(score.overall, floor),
            )
            results.append(result)
    return results, after


def divisions(case: Case, label: Label) -> list[Classes]:
    """The labels inside whose classes `label` is probed too. A column with two roles counts once.

    The other hidden labels are among them: if no hidden label can be read inside any combination
    of the others, neither can the combination of them all.
    """
    others = [as_classes(other) for other in case.hidden if other is not label]
    if others and len((combined := combine(others)).names) <= _MAX_COMBINATIONS:
        others = [combined]
    by_content = {
        (classes.name, classes.codes.tobytes()): classes
        for classes in map(as_classes, [*case.kept, *case.within, *others])
    }
    return list(by_content.values())


def probe_subgroups(
    case: Case, stages: Stages, label: Label, division: Classes, rules: Rules
) -> Iterator[SubgroupResult]:
    """The worst probe in each class of `division`. Each learns from that class's rows alone."""
    for code, name in enumerate(division.names):
        inside = (division.codes == code) & label.known
        place = (label.name, division.name, name, int(inside.sum()))
        scores = measure(_PROBES, label, _inside(stages.after, inside), case.repeats)
        floors = _floors(case, label, _inside(stages.floor, inside))
        results = [
            SubgroupResult(
                *place,
                verdict=rules.part(score.overall, _floor(floors, probe)),
                probe=probe,
                after=score.overall.leakage,
                interval=score.overall.interval(),
                floor=floor_level(_floor(floors, probe)),
            )
            for probe, score in scores.items()
        ]
        yield max(
            results, key=lambda r: (SEVERITY[r.verdict], r.after), default=SubgroupResult(*place)
        )


def _inside(trials: Sequence[Trial], chosen: Bools) -> list[Trial]:
    return [trial.only(chosen) for trial in trials]


def _floors(case: Case, label: Label, trials: Sequence[Trial]) -> dict[str, Score]:
    varying = [
        trial for trial in trials if (trial.X[trial.train] != trial.X[trial.train[:1]]).any()
    ]
    return measure((linear, trees), label, varying, case.repeats)


def _floor(floors: dict[str, Score], probe: str, group: str | None = None) -> Estimate:
    """What is kept reveals this much to a linear probe, or to any other the better of two."""
    rivals = [score for name, score in floors.items() if probe != "linear" or name == "linear"]
    found = [s.overall if group is None else s.groups.get(group, NO_FLOOR) for s in rivals]
    return max(found, key=lambda estimate: estimate.auc, default=NO_FLOOR)


def _worst_group(
    score: Score, floors: dict[str, Score], probe: str, rules: Rules
) -> GroupResult | None:
    results = []
    for name, found in score.groups.items():
        floor = _floor(floors, probe, name)
        verdict = rules.part(found, floor)
        results.append(
            GroupResult(name, found.leakage, found.interval(), floor_level(floor), verdict)
        )
    return max(results, key=lambda r: (r.verdict == "leaks", r.after), default=None)
