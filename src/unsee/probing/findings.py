"""What an audit found. The names of these fields are the keys of its JSON."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

Verdict: TypeAlias = Literal["hidden", "at_floor", "leaks", "inconclusive"]
Interval: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class GroupResult:
    """One group of a hidden label, told from all the others."""

    name: str
    after: float
    interval: Interval
    floor: float
    verdict: Verdict


@dataclass(frozen=True)
class ProbeResult:
    """One probe's reading of one hidden label. If `reversed`, it is reliably wrong."""

    attribute: str
    probe: str
    trained_on: Literal["fit_rows", "fresh_rows"] | None
    before: float | None
    after: float
    interval: Interval
    chance: float
    floor: float
    reversed: bool
    worst_group: GroupResult | None
    verdict: Verdict


@dataclass(frozen=True)
class SubgroupResult:
    """The worst probe among the rows whose `label` is `name`; none if it cannot be measured."""

    attribute: str
    label: str
    name: str
    n_rows: int
    verdict: Verdict = "inconclusive"
    probe: str | None = None
    after: float | None = None
    interval: Interval | None = None
    floor: float | None = None

    @property
    def title(self) -> str:
        return f"{self.label}: {self.name}"


@dataclass(frozen=True)
class Region:
    """A box on a map, with a range for each axis, where a row's neighbours reveal its group."""

    attribute: str
    bounds: list[Interval]
    n_rows: int
    after: float
    interval: Interval


@dataclass(frozen=True)
class ColumnResult:
    """How well one column alone reveals a hidden label."""

    attribute: str
    name: str
    before: float | None
    after: float | None


@dataclass(frozen=True)
class LabelResult:
    """How well one probe reads a kept or shown label."""

    name: str
    role: Literal["kept", "shown"]
    probe: str
    before: float | None
    after: float
    interval: Interval


@dataclass(frozen=True)
class Distortion:
    """How far rows moved, relative to their spread, and the share of neighbours that they kept."""

    movement: float | None
    neighbor_recall: float | None


@dataclass(frozen=True)
class Measurements:
    """Every figure of an audit."""

    n_rows: int
    n_tested: int
    max_leakage: float
    probes: list[ProbeResult]
    subgroups: list[SubgroupResult]
    regions: list[Region]
    columns: list[ColumnResult]
    labels: list[LabelResult]
    distortion: Distortion

    @property
    def worst_groups(self) -> list[GroupResult]:
        return [probe.worst_group for probe in self.probes if probe.worst_group]

    def about(self, attribute: str) -> "Measurements":
        """Without the figures of the other hidden labels."""
        lists = {key: getattr(self, key) for key in ("probes", "subgroups", "regions", "columns")}
        own: Any = {k: [x for x in v if x.attribute == attribute] for k, v in lists.items()}
        return replace(self, **own)


@dataclass(frozen=True)
class Conclusion:
    """What the figures mean. `leakage` is None if a hidden label could not be measured."""

    verdict: Verdict
    leakage: float | None
    summary: list[str]
    warnings: list[str]
    advice: list[str]
    notes: list[str]
