"""The verdict on each hidden label, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unsee.probing import remarks
from unsee.probing.case import Case
from unsee.probing.findings import Conclusion, Measurements, ProbeResult, Verdict
from unsee.probing.rules import worst
from unsee.probing.scoring import CHANCE, MIN_CLASS_ROWS
from unsee.probing.stages import Stages
from unsee.wording import counted, listed

_READERS = {"linear": "a linear probe", "neighbors": "nearest neighbours", "trees": "trees"}


def conclude(case: Case, stages: Stages, found: Measurements, notes: list[str]) -> Conclusion:
    """The worst label decides."""
    verdicts: list[Verdict] = []
    summary: list[str] = []
    warnings: list[str] = []
    advice: list[str] = []
    for label in case.hidden:
        own = _about(label.name, found)
        verdict = "leaks" if _leaking_parts(own) else worst(p.verdict for p in own.probes)
        verdicts.append(verdict)
        summary += _explain(label.name, verdict, own, case, stages)
        warnings += remarks.warn_of_leaks(label.name, own, stages)
        advice += remarks.advise(verdict, own, case, stages)
    is_measured = {p.attribute for p in found.probes} == {label.name for label in case.hidden}
    readings = [*(p.after for p in found.probes), *_leaking_parts(found)]
    return Conclusion(
        verdict=worst(verdicts),
        leakage=max(readings) if is_measured else None,
        summary=summary,
        warnings=[*warnings, *remarks.warn_of_losses(found, stages)],
        advice=list(dict.fromkeys(advice)),
        notes=[*notes, *remarks.describe_method(found, case, stages)],
    )


def _about(name: str, found: Measurements) -> Measurements:
    return replace(
        found,
        probes=[each for each in found.probes if each.attribute == name],
        subgroups=[each for each in found.subgroups if each.attribute == name],
        regions=[each for each in found.regions if each.attribute == name],
        columns=[each for each in found.columns if each.attribute == name],
    )


def _leaking_parts(found: Measurements) -> list[float]:
    groups = [p.worst_group for p in found.probes if p.worst_group]
    leaks = [part.after for part in groups if part.verdict == "leaks"]
    leaks += [part.after for part in found.subgroups if part.verdict == "leaks" and part.after]
    return leaks + [region.after for region in found.regions]


def _explain(
    name: str, verdict: Verdict, own: Measurements, case: Case, stages: Stages
) -> Iterator[str]:
    if not own.probes:
        yield f"Too few rows to measure {name}: two groups need {MIN_CLASS_ROWS} tested rows each."
        return
    if verdict == "leaks":
        yield from _explain_leaks(name, own, still="still " if stages.before else "")
        return
    top = max((p for p in own.probes if p.verdict == verdict), key=lambda p: p.after)
    reading = f"{top.after:.2f} ({top.interval[0]:.2f} to {top.interval[1]:.2f})"
    if verdict == "hidden":
        yield (
            f"{name} is hidden from these probes. The best reads it at {reading}, "
            f"within the limit of {own.max_leakage:g}."
        )
    elif verdict == "at_floor":
        kept = listed([label.name for label in case.kept]) or "what is kept"
        yield (
            f"{name} is at the floor. The best probe reads it at {reading}, "
            f"and keeping {kept} alone reveals it at {top.floor:.2f}."
        )
    else:
        yield (
            f"Too few rows to tell whether {name} is hidden. "
            f"A probe reads it at {reading}, which may be luck or a leak."
        )
    if unsure := [f"{s.column}: {s.name}" for s in own.subgroups if s.verdict == "inconclusive"]:
        yield f"Its groups are too rare or absent to tell inside {listed(unsure)}."
    groups = [p.worst_group for p in own.probes if p.worst_group]
    if unsure := sorted({group.name for group in groups if group.verdict == "inconclusive"}):
        yield f"There are too few rows to tell whether these stand out: {listed(unsure)}."


def _explain_leaks(name: str, own: Measurements, still: str) -> Iterator[str]:
    leaking = [p for p in own.probes if p.verdict == "leaks"]
    usual = _best_of_each_kind([p for p in leaking if p.trained_on != "fresh_rows"])
    fresh = [p for p in _best_of_each_kind(leaking) if _kind(p) not in map(_kind, usual)]
    if usual:
        first, *others = usual
        verb = "reads" if first.probe == "linear" else "read"
        rest = "".join(f", {_READERS[_kind(p)]} at {p.after:.2f}" for p in others)
        reader = _READERS[_kind(first)]
        yield f"{name} leaks: {reader} {still}{verb} {name} at {first.after:.2f}{rest}."
    elif fresh:
        yield f"{name} leaks to probes that learn from rows the transformer was not fitted on."
    else:
        yield f"{name} leaks in a part of the data, though no probe shows a leak over all rows."
    if leaking:
        yield from _explain_linear(own.probes[0])
    for p in fresh:
        verb = "reaches" if p.probe == "linear" else "reach"
        yield f"Trained on fresh rows instead, {_READERS[_kind(p)]} {verb} {p.after:.2f}."
    if any(p.reversed for p in usual):
        yield "A probe is reliably wrong, which reveals as much as being right."
    yield from _explain_parts(own)


def _explain_linear(linear: ProbeResult) -> Iterator[str]:
    probe = "A linear probe" + (" trained on the fit rows" if linear.trained_on else "")
    if linear.verdict == "at_floor":
        yield f"{probe} is at the floor: {linear.after:.2f}, against {linear.floor:.2f}."
    elif linear.verdict == "hidden":
        yield f"{probe} is near chance: {linear.after:.2f}, against {CHANCE:.2f}."


def _explain_parts(own: Measurements) -> Iterator[str]:
    groups = [p.worst_group for p in own.probes if p.worst_group]
    if leaking := [group for group in groups if group.verdict == "leaks"]:
        top = max(leaking, key=lambda group: group.after)
        yield f"The group that stands out most is {top.name}, at {top.after:.2f}."
    inside = [
        f"{s.column}: {s.name} ({s.after:.2f})" for s in own.subgroups if s.verdict == "leaks"
    ]
    if inside:
        yield f"It leaks inside {listed(inside)}."
    if own.regions:
        ranges = zip("xyz", own.regions[0].bounds, strict=False)
        place = ", ".join(f"{axis} from {low:.3g} to {high:.3g}" for axis, (low, high) in ranges)
        yield (
            f"It leaks in {counted(len(own.regions), 'region')} of the map, "
            f"most at {place} ({own.regions[0].after:.2f})."
        )


def _best_of_each_kind(results: Sequence[ProbeResult]) -> list[ProbeResult]:
    best = {_kind(p): p for p in sorted(results, key=lambda p: p.after)}
    return sorted(best.values(), key=lambda p: -p.after)


def _kind(result: ProbeResult) -> str:
    return result.probe.partition("_")[0]
