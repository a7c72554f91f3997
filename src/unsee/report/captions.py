"""The words that the text and the page share."""

from unsee.probing.findings import Distortion, ProbeResult, Verdict
from unsee.probing.probes import probe_named

VERDICTS: dict[Verdict, str] = {
    "hidden": "hidden",
    "at_floor": "at the floor",
    "leaks": "leaks",
    "inconclusive": "too few rows to tell",
}
LEGEND = (
    "A probe is a model that is trained to read a column. Its score is an AUC on held-out rows: "
    "0.50 is chance, 1.00 is fully readable."
)


def probe_name(probe: str | None) -> str:
    """A probe's caption, or a dash."""
    return probe_named(probe).title if probe else "-"


def probe_title(result: ProbeResult) -> str:
    """The probe, and for a transformer the rows that it learned from."""
    rows = f", {result.trained_on.replace('_', ' ')}" if result.trained_on else ""
    return probe_name(result.probe) + rows


def figure(value: float | None) -> str:
    """A score, or a dash for one that was not measured."""
    return "-" if value is None else f"{value:.2f}"


def span(interval: tuple[float, float] | None) -> str:
    """An interval of scores."""
    return "-" if interval is None else " to ".join(map(figure, interval))


def describe_distortion(distortion: Distortion) -> str:
    """One or two sentences; none for data that was audited as it stands."""
    sentences = []
    if distortion.movement is not None:
        sentences.append(f"Rows moved by {distortion.movement:.0%} of their spread.")
    if distortion.neighbor_recall is not None:
        share = distortion.neighbor_recall
        sentences.append(f"Among its own group, a row kept {share:.0%} of its nearest neighbours.")
    return " ".join(sentences)
