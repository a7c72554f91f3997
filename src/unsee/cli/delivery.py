"""Audit a command's data, and deliver the audit."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from unsee.auditing.entry import audit
from unsee.auditing.result import Audit, as_lines, as_page, is_shown_within, write_text
from unsee.cli.audit_options import Outlets
from unsee.cli.dataset import Dataset, Scan
from unsee.cli.terminal import say, showing_progress, tell
from unsee.errors import InputError
from unsee.labels import as_classes
from unsee.tables import check_output, check_writable

_DASH = Path("-")
_TOO_LEAKY = 1
_LUCKY_CHANGES = 5


def check_outputs(
    outlets: Outlets, *sources: Path | None, out: Path | None = None, model: Path | None = None
) -> None:
    """Refuse, before the work starts, a path that cannot be written or that has another use."""
    if outlets.no_rows and outlets.report is None:
        raise InputError("--no-rows changes only the report. Add --report, or leave it out.")
    json_file = None if outlets.json == _DASH else outlets.json
    flag_of: dict[str, str] = {}
    paths = {"--out": out, "--model": model, "--report": outlets.report, "--json": json_file}
    for flag, path in paths.items():
        if path is not None:
            (check_output if flag == "--out" else check_writable)(path, *sources)
            if (other := flag_of.setdefault(os.path.realpath(path), flag)) != flag:
                raise InputError(f"{path} is given to {other} and {flag}. Give each its own file.")


def audit_dataset(data: Dataset, seed: int, jobs: int | None, **subject: Any) -> Audit:
    """Audit a file. `subject` holds further arguments of `unsee.audit`."""
    ids = data.ids
    if len(ids) < data.scan.n_rows:
        tell(f"The audit sees a sample: {len(ids):,} of the {data.scan.n_rows:,} rows.")
    with threadpool_limits(jobs):
        return audit(
            data.X,
            data.kept or None,
            sensitive_features=data.hidden,
            show=data.shown or None,
            within=data.within or None,
            ids={ids.name: ids},
            feature_names=data.encoding.feature_names,
            random_state=seed,
            **subject,
        )


def warn_of_order(data: Dataset) -> None:
    """An output keeps the order of the rows, which no method hides."""
    for label in map(as_classes, data.hidden):
        codes = label.codes[label.known]
        by_chance = 1 - np.square(label.counts / len(codes)).sum()
        if np.count_nonzero(np.diff(codes)) + _LUCKY_CHANGES < by_chance * len(codes) / 2:
            tell(
                f"Warning: The rows are grouped by {label.name!r}, so the output's order, and "
                "any IDs that follow it, give that away. Shuffle and renumber before sharing."
            )


def deliver(
    result: Audit,
    outlets: Outlets,
    *,
    scan: Scan | None = None,
    settings: Mapping[str, Any] | None = None,
    done: Sequence[str] = (),
) -> int:
    """Write the files, print what was `done` and the audit, and return the exit status."""
    lines = list(done)
    if outlets.report:
        reading = []
        if scan is not None:
            settings = {"File": scan.inputs[0].name, **(settings or {})}
            reading = _reading(scan, rows=not outlets.no_rows)
        with showing_progress():
            page = as_page(result, rows=not outlets.no_rows, settings=settings, reading=reading)
        write_text(outlets.report, page)
        caution = "" if outlets.no_rows else " It contains the hidden values."
        lines.append(f"Wrote a report to {outlets.report}.{caution}")
    if outlets.json and outlets.json != _DASH:
        write_text(outlets.json, json.dumps(result.to_dict(), indent=2) + "\n")
    if outlets.json == _DASH:
        for line in lines:
            tell(line)
        say(json.dumps(result.to_dict()), wrap=False)
    else:
        _print(result, lines)
    return 0 if outlets.fail_above is None else _status(result, outlets.fail_above)


def _reading(scan: Scan, *, rows: bool) -> list[str]:
    """How the files were read. A report is passed on, so it leaves out the folders above them."""
    lines = [*(scan.notes if rows else ()), *scan.summary]
    for path in sorted(scan.inputs, key=lambda path: -len(str(path))):
        lines = [line.replace(str(path), path.name) for line in lines]
    return lines


def _print(result: Audit, opening: Sequence[str]) -> None:
    tables, prose = as_lines(result)
    for line in [*opening, ""] if opening else []:
        say(line)
    for line in tables:
        say(line, wrap=False)
    for line in prose:
        say(line)


def _status(result: Audit, limit: float) -> int:
    leakage = result.leakage
    if leakage is None or leakage > limit:
        found = "could not be measured, and may be" if leakage is None else f"is {leakage:.3f},"
        tell(f"Failed: the leakage {found} above {limit:g}. The worst probe or part counts.")
        return _TOO_LEAKY
    if not is_shown_within(result, limit):
        tell(
            f"Warning: The leakage of {leakage:.3f} passes, but with so few rows it may truly be "
            f"well above {limit:g}. Audit more rows."
        )
    return 0
