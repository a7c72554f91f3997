"""Take every measurement of an audit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from unsee.labels import Label
from unsee.probing.columns import leaking_columns
from unsee.probing.data import AuditData
from unsee.probing.distortion import measure_distortion
from unsee.probing.findings import Conclusion, LabelResult, Measurements, SubgroupResult
from unsee.probing.folds import Fold, Folds
from unsee.probing.leakage import divisions, probe_label, probe_subgroups
from unsee.probing.probes import PROBES, baseline_probes
from unsee.probing.regions import MAX_REGIONS, leaking_regions, region_probes
from unsee.probing.remarks import describe_scoring
from unsee.probing.rules import Rules
from unsee.probing.scoring import measure
from unsee.probing.targets import target_names
from unsee.probing.verdict import conclude
from unsee.progress import report

_SURVIVAL_ROWS = 6000


def run_probes(data: AuditData, folds: Folds) -> tuple[Measurements, Conclusion]:
    """Probe each label before and after, and say what the figures mean."""
    rules = _rules(data, folds)
    probes, regions, columns, tested = [], [], [], []
    subgroups: list[SubgroupResult] = []
    notes: list[str] = []
    for done, label in enumerate(data.labels.hidden):
        report("Auditing", done, len(data.labels.hidden) + 1)
        results, scores = probe_label(data, folds, label, rules)
        if not results:
            continue
        probes += results
        tested.append(scores[results[0].probe].n_tested)
        notes += describe_scoring(label, scores[results[0].probe])
        columns += leaking_columns(data, folds, label)
        regions += leaking_regions(data, folds, label, rules) if folds.is_low_dimensional else []
        for division in divisions(data, label):
            subgroups += probe_subgroups(data, folds, label, division, rules)
    report("Auditing", len(data.labels.hidden), len(data.labels.hidden) + 1)
    measurements = Measurements(
        n_rows=len(data.X),
        n_tested=min(tested, default=0),
        max_leakage=data.max_leakage,
        probes=probes,
        subgroups=subgroups,
        regions=regions,
        columns=columns,
        labels=[*_survival(data, folds, "kept"), *_survival(data, folds, "shown")],
        distortion=measure_distortion(data, folds),
    )
    return measurements, conclude(data, folds, measurements, notes)


def _rules(data: AuditData, folds: Folds) -> Rules:
    """The verdict's rules, with the number of tests for Bonferroni's correction."""
    n_readings = len(PROBES) * (2 if folds.fresh else 1)
    n_groups = sum(len(target_names(label)) for label in data.labels.hidden)
    n_subgroups = sum(len(d.names) for each in data.labels.hidden for d in divisions(data, each))
    n_regions = MAX_REGIONS * len(data.labels.hidden) if folds.is_low_dimensional else 0
    n_parts = n_readings * n_groups + len(PROBES) * n_subgroups + len(region_probes()) * n_regions
    return Rules(data.max_leakage, n_readings * len(data.labels.hidden), n_parts)


def _survival(
    data: AuditData, folds: Folds, role: Literal["kept", "shown"]
) -> Iterator[LabelResult]:
    for label in getattr(data.labels, role):
        before, after = (
            measure(baseline_probes(), label, _thinned(each, label), data.design_effect)
            for each in (folds.before, folds.after)
        )
        for probe, score in after.items():
            was = before[probe].overall.leakage if before else None
            found = score.overall
            yield LabelResult(label.name, role, probe, was, found.leakage, found.interval())


def _thinned(folds: list[Fold], label: Label) -> list[Fold]:
    """One fold of a large input, which will do: no verdict rests on how well a label survives."""
    first = folds[0].only(label.known) if folds else None
    if first is None or len(first.train) <= _SURVIVAL_ROWS:
        return folds
    return [replace(first, train=first.train[:_SURVIVAL_ROWS])]
