"""Probe one hidden label: on all rows, and inside each subgroup."""

from collections.abc import Iterator, Sequence
from typing import Literal

from unsee.arrays import Bools
from unsee.labels import Classes, Label, as_classes, combine
from unsee.probing.data import AuditData
from unsee.probing.findings import GroupResult, ProbeResult, SubgroupResult
from unsee.probing.folds import Fold, Folds
from unsee.probing.probes import LINEAR, PROBES, baseline_probes, family_of
from unsee.probing.rules import NO_FLOOR, SEVERITY, Rules, floor_level
from unsee.probing.scoring import CHANCE, Estimate, Score, measure

_MAX_COMBINATIONS = 16


def probe_label(
    data: AuditData, folds: Folds, label: Label, rules: Rules
) -> tuple[list[ProbeResult], dict[str, Score]]:
    """A result for each probe and kind of training rows, and the scores on the audited data."""
    before, after, fresh = (
        measure(PROBES, label, each, data.design_effect)
        for each in (folds.before, folds.after, folds.fresh)
    )
    floors = _floors(data, label, folds.floor)
    by_training: dict[Literal["fit_rows", "fresh_rows"] | None, dict[str, Score]] = (
        {"fit_rows": after, "fresh_rows": fresh} if folds.fresh else {None: after}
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


def divisions(data: AuditData, label: Label) -> list[Classes]:
    """The labels inside whose classes `label` is probed too. A column with two roles counts once.

    The other hidden labels are among them: if no hidden label can be read inside any combination
    of the others, neither can the combination of them all.
    """
    others = [as_classes(other) for other in data.labels.hidden if other is not label]
    if others and len((combined := combine(others)).names) <= _MAX_COMBINATIONS:
        others = [combined]
    by_content = {
        (classes.name, classes.codes.tobytes()): classes
        for classes in map(as_classes, [*data.labels.kept, *data.labels.within, *others])
    }
    return list(by_content.values())


def probe_subgroups(
    data: AuditData, folds: Folds, label: Label, division: Classes, rules: Rules
) -> Iterator[SubgroupResult]:
    """The worst probe in each class of `division`. Each learns from that class's rows alone."""
    for code, name in enumerate(division.names):
        inside = (division.codes == code) & label.known
        place = (label.name, division.name, name, int(inside.sum()))
        scores = measure(PROBES, label, _inside(folds.after, inside), data.design_effect)
        floors = _floors(data, label, _inside(folds.floor, inside))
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


def _inside(folds: Sequence[Fold], chosen: Bools) -> list[Fold]:
    return [fold.only(chosen) for fold in folds]


def _floors(data: AuditData, label: Label, folds: Sequence[Fold]) -> dict[str, Score]:
    varying = [fold for fold in folds if (fold.X[fold.train] != fold.X[fold.train[:1]]).any()]
    return measure(baseline_probes(), label, varying, data.design_effect)


def _floor(floors: dict[str, Score], probe: str, group: str | None = None) -> Estimate:
    """A probe's floor: the best baseline's AUC from what is kept; a linear one's, if linear."""
    is_linear = family_of(probe) == LINEAR
    rivals = [s for name, s in floors.items() if not is_linear or family_of(name) == LINEAR]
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
