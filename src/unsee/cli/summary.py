"""The closing table: how well each label is read before and after, and what that means."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from rich.cells import cell_len

from unsee.auditing import CHANCE, MIN_CLASS_ROWS, Reading
from unsee.cli.terminal import printable, say
from unsee.cli.wording import listed
from unsee.labels import Label, Quantity

Role: TypeAlias = Literal["hidden", "kept", "shown"]
Cast: TypeAlias = tuple[Sequence[Label], Sequence[Label], Sequence[Label]]
"""The hidden, the kept and the shown labels."""

NOTABLE = 0.05
"""The smallest gap between two AUCs that is worth a remark."""

_HEAVY_LOSS = 1 / 5
"""The share of a label's lead over chance whose loss draws a warning."""


@dataclass(frozen=True)
class Outcome:
    """One row of the table. A reading is None when too few rows have the label."""

    label: Label
    role: Role
    before: Reading | None
    after: Reading | None


def outcomes(
    cast: Cast, before: Sequence[Reading | None], after: Sequence[Reading | None]
) -> list[Outcome]:
    """Pair the labels with their readings, which are in the same order."""
    roles: tuple[Role, ...] = ("hidden", "kept", "shown")
    entries = [(label, role) for group, role in zip(cast, roles, strict=True) for label in group]
    return [Outcome(*entry, b, a) for entry, b, a in zip(entries, before, after, strict=True)]


def print_summary(
    rows: Sequence[Outcome], verdicts: Sequence[str], worth: Callable[[Reading], float]
) -> None:
    """The table, a command's `verdicts` on the hidden columns, and remarks on the rest.

    `worth` picks the score by which a kept or shown label is said to survive.
    """
    say()
    for line in _table(rows):
        say(line, wrap=False)
    say()
    remarks = (remark for row in rows for remark in _remarks(row, worth))
    for line in (_legend(rows), *verdicts, *remarks):
        say(line)


def _table(rows: Sequence[Outcome]) -> Iterator[str]:
    names = [printable(row.label.name) for row in rows]
    width = max(map(cell_len, ["column", *names]))
    yield f"{'':{width + 8}}{'linear probe':>17}{'nonlinear probe':>19}"
    yield f"{'column':{width}}  {'role':6}{'before':>10}{'after':>7}{'before':>12}{'after':>7}"
    for name, row in zip(names, rows, strict=True):
        (linear, nonlinear), (linear_after, nonlinear_after) = map(_cells, (row.before, row.after))
        yield (
            f"{name}{' ' * (width - cell_len(name))}  {row.role:6}"
            f"{linear:>10}{linear_after:>7}{nonlinear:>12}{nonlinear_after:>7}"
        )


def _cells(reading: Reading | None) -> tuple[str, str]:
    return ("-", "-") if reading is None else (f"{reading.linear:.2f}", f"{reading.nonlinear:.2f}")


def _legend(rows: Sequence[Outcome]) -> str:
    legend = f"Scores are AUCs on held-out rows: {CHANCE:.2f} is chance, 1.00 is fully readable."
    if any(isinstance(row.label, Quantity) for row in rows):
        legend += " For a number, the score is how often two rows are put in the right order."
    sampled = [
        reading.n_tested
        for row in rows
        for reading in (row.before, row.after)
        if reading and reading.n_tested < row.label.known.sum()
    ]
    if sampled:
        floor = "" if min(sampled) == max(sampled) else "at least "
        legend += f" They come from a sample of {floor}{min(sampled):,} rows."
    return legend


def _remarks(row: Outcome, worth: Callable[[Reading], float]) -> Iterator[str]:
    name, before, after = row.label.name, row.before, row.after
    if before is None:
        yield f"Too few rows to measure {name}: a group needs {MIN_CLASS_ROWS} tested rows."
    if before is None or after is None:
        return
    if after.unscored:
        yield f"These values of {name} are too rare to score: {listed(after.unscored)}."
    loss = worth(before) - worth(after)
    is_heavy = loss > max(_HEAVY_LOSS * (worth(before) - CHANCE), NOTABLE, after.margin)
    change = f"{name} fell from {worth(before):.2f} to {worth(after):.2f}"
    if is_heavy and row.role == "shown":
        yield f"Warning: {change}. To protect it, name it with --keep instead of --show."
    if is_heavy and row.role == "kept":
        yield f"Warning: {change}, although it was to be kept."
    if row.role == "hidden" and after.worst - before.worst > max(NOTABLE / 2, after.margin):
        yield (
            f"Warning: {name} is easier to read than before "
            f"({before.worst:.2f}, now {after.worst:.2f})."
        )
