"""Measure a map and say what it hides."""

from collections.abc import Iterator, Sequence

from threadpoolctl import threadpool_limits

from unsee.arrays import Floats
from unsee.auditing import CHANCE, probe_map, probe_table
from unsee.cli.summary import Cast, Outcome, outcomes, print_summary


def judge_map(X: Floats, Y: Floats, cast: Cast, seed: int, jobs: int | None) -> list[Outcome]:
    """How well each label is read from the features `X` and from their map `Y`."""
    labels = [label for group in cast for label in group]
    with threadpool_limits(jobs):
        return outcomes(cast, probe_table(X, labels, seed), probe_map(Y, labels, seed))


def print_map_summary(rows: Sequence[Outcome], max_leakage: float) -> None:
    """The closing table, with a verdict on each hidden column."""
    print_summary(rows, list(_verdicts(rows, max_leakage)), worth=lambda reading: reading.worst)


def _verdicts(rows: Sequence[Outcome], max_leakage: float) -> Iterator[str]:
    has_kept = any(row.role == "kept" for row in rows)
    for row in rows:
        if row.role != "hidden" or row.after is None:
            continue
        name, worst, margin = row.label.name, row.after.worst, row.after.margin
        best_probe = f"The best probe reads {name} from the map at {worst:.2f}"
        if round(worst, 2) <= max_leakage:
            yield f"{best_probe}, within the limit of {max_leakage:g}."
        elif worst <= CHANCE + margin:
            yield f"{best_probe}. There are too few rows to tell whether that is luck or a leak."
        else:
            cause = " The kept columns may give it away." if has_kept else ""
            yield f"{best_probe}, above the limit of {max_leakage:g}: it still shows.{cause}"
