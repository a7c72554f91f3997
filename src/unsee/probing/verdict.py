"""What the figures of an audit come to."""

from unsee.probing import remarks
from unsee.probing.data import AuditData
from unsee.probing.findings import Conclusion, Measurements, Verdict
from unsee.probing.folds import Folds
from unsee.probing.rules import SEVERITY, worst
from unsee.probing.summary import explain


def conclude(data: AuditData, folds: Folds, found: Measurements, notes: list[str]) -> Conclusion:
    """The worst label decides, and is spoken of first."""
    verdicts = {label.name: _verdict(found.about(label.name)) for label in data.labels.hidden}
    summary: list[str] = []
    warnings: list[str] = []
    advice: list[str] = []
    for name, verdict in sorted(verdicts.items(), key=lambda item: -SEVERITY[item[1]]):
        own = found.about(name)
        summary += explain(name, verdict, own, data, folds)
        warnings += remarks.warn_of_leaks(name, own, folds)
        advice += remarks.advise(verdict, own, data, folds)
    is_measured = {p.attribute for p in found.probes} == verdicts.keys()
    readings = [*(p.after for p in found.probes), *_leaking_parts(found)]
    return Conclusion(
        verdict=worst(verdicts.values()),
        leakage=max(readings) if is_measured else None,
        summary=summary,
        warnings=[*warnings, *remarks.warn_of_losses(found, folds)],
        advice=list(dict.fromkeys(advice)),
        notes=[*notes, *remarks.describe_method(found, data, folds)],
    )


def _verdict(own: Measurements) -> Verdict:
    return "leaks" if _leaking_parts(own) else worst(p.verdict for p in own.probes)


def _leaking_parts(found: Measurements) -> list[float]:
    leaks = [part.after for part in found.worst_groups if part.verdict == "leaks"]
    leaks += [part.after for part in found.subgroups if part.verdict == "leaks" and part.after]
    return leaks + [region.after for region in found.regions]
