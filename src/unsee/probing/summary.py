"""The verdict on one hidden label, in plain words."""

from collections.abc import Iterator, Sequence

from unsee.messages import counted, listed
from unsee.probing.case import AXES, Case
from unsee.probing.findings import Measurements, ProbeResult, Verdict
from unsee.probing.scoring import CHANCE, MIN_CLASS_ROWS
from unsee.probing.stages import Stages

_READERS = {"linear": "a linear probe", "neighbors": "nearest neighbours", "trees": "trees"}


def explain(
    name: str, verdict: Verdict, own: Measurements, case: Case, stages: Stages
) -> Iterator[str]:
    """Why the hidden label `name`, whose figures are `own`, gets its verdict."""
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
        if case.kept and stages.fresh:  # A kept classifier can reveal more than its label does.
            kept = f"what predicts {kept}"
        yield (
            f"{name} is at the floor. The best probe reads it at {reading}, "
            f"and keeping {kept} alone reveals it at {top.floor:.2f}."
        )
    else:
        yield (
            f"Too few rows to tell whether {name} is hidden. "
            f"A probe reads it at {reading}, which may be luck or a leak."
        )
    if unsure := [s.title for s in own.subgroups if s.verdict == "inconclusive"]:
        yield f"Its groups are too rare or absent to tell inside {listed(unsure)}."
    if unsure := sorted(
        {group.name for group in own.worst_groups if group.verdict == "inconclusive"}
    ):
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
    if leaking := [group for group in own.worst_groups if group.verdict == "leaks"]:
        top = max(leaking, key=lambda group: group.after)
        yield f"The group that stands out most is {top.name}, at {top.after:.2f}."
    inside = [f"{s.title} ({s.after:.2f})" for s in own.subgroups if s.verdict == "leaks"]
    if inside:
        yield f"It leaks inside {listed(inside)}."
    if own.regions:
        ranges = zip(AXES, own.regions[0].bounds, strict=False)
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
