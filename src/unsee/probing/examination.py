"""Take every measurement of an audit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from unsee.labels import Label
from unsee.probing.case import Case
from unsee.probing.columns import leaking_columns
from unsee.probing.distortion import measure_distortion
from unsee.probing.findings import Conclusion, LabelResult, Measurements, SubgroupResult
from unsee.probing.folds import Trial
from unsee.probing.leakage import divisions, probe_label, probe_subgroups
from unsee.probing.probes import NEIGHBOR_COUNTS, linear, trees
from unsee.probing.regions import MAX_REGIONS, leaking_regions
from unsee.probing.remarks import describe_scoring
from unsee.probing.rules import Rules
from unsee.probing.scoring import measure
from unsee.probing.stages import Stages
from unsee.probing.targets import target_names
from unsee.probing.verdict import conclude
from unsee.progress import report

_N_PROBES = 2 + len(NEIGHBOR_COUNTS)
_SURVIVAL_ROWS = 6000


def examine(case: Case, stages: Stages) -> tuple[Measurements, Conclusion]:
    """Probe each label at each stage, and say what the figures mean."""
    rules = _rules(case, stages)
    probes, regions, columns, tested = [], [], [], []
    subgroups: list[SubgroupResult] = []
    notes: list[str] = []
    for done, label in enumerate(case.hidden):
        report("Auditing", done, len(case.hidden) + 1)
        results, scores = probe_label(case, stages, label, rules)
        if not results:
            continue
        probes += results
        tested.append(scores["linear"].n_tested)
        notes += describe_scoring(label, scores["linear"])
        columns += leaking_columns(case, stages, label)
        regions += leaking_regions(case, stages, label, rules) if stages.is_map else []
        for division in divisions(case, label):
            subgroups += probe_subgroups(case, stages, label, division, rules)
    report("Auditing", len(case.hidden), len(case.hidden) + 1)
    measurements = Measurements(
        n_rows=len(case.X),
        n_tested=min(tested, default=0),
        max_leakage=case.max_leakage,
        probes=probes,
        subgroups=subgroups,
        regions=regions,
        columns=columns,
        labels=[*_survival(case, stages, "kept"), *_survival(case, stages, "shown")],
        distortion=measure_distortion(case, stages),
    )
    return measurements, conclude(case, stages, measurements, notes)


def _rules(case: Case, stages: Stages) -> Rules:
    n_readings = _N_PROBES * (2 if stages.fresh else 1)
    n_groups = sum(len(target_names(label)) for label in case.hidden)
    n_subgroups = sum(len(each.names) for label in case.hidden for each in divisions(case, label))
    n_regions = MAX_REGIONS * len(case.hidden) if stages.is_map else 0
    n_parts = n_readings * n_groups + _N_PROBES * n_subgroups + len(NEIGHBOR_COUNTS) * n_regions
    return Rules(case.max_leakage, n_readings * len(case.hidden), n_parts)


def _survival(case: Case, stages: Stages, role: Literal["kept", "shown"]) -> Iterator[LabelResult]:
    for label in case.roles[role]:
        before, after = (
            measure((linear, trees), label, _thinned(trials, label), case.repeats)
            for trials in (stages.before, stages.after)
        )
        for probe, score in after.items():
            was = before[probe].overall.leakage if before else None
            found = score.overall
            yield LabelResult(label.name, role, probe, was, found.leakage, found.interval())


def _thinned(trials: list[Trial], label: Label) -> list[Trial]:
    """No verdict rests on how well a label survives, so one fold of a large input will do."""
    first = trials[0].only(label.known) if trials else None
    if first is None or len(first.train) <= _SURVIVAL_ROWS:
        return trials
    return [replace(first, train=first.train[:_SURVIVAL_ROWS])]
