"""Print an audit, write its files, and turn it into an exit status."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unsee.auditing.result import Audit, as_lines, as_page, is_shown_within, write_text
from unsee.cli.options import AuditOutputs
from unsee.cli.terminal import print_note, print_result, showing_progress
from unsee.errors import InputError
from unsee.loading.scan import Scan
from unsee.tables.writer import check_output, check_writable

_DASH = Path("-")
_TOO_LEAKY = 1


def check_outputs(
    outputs: AuditOutputs, *sources: Path | None, out: Path | None = None, model: Path | None = None
) -> None:
    """Refuse, before the work starts, a path that cannot be written or that has another use."""
    if outputs.no_rows and outputs.report is None:
        raise InputError("--no-rows changes only the report. Add --report, or leave it out.")
    if outputs.report and outputs.report.suffix.lower() not in ("", ".html", ".htm"):
        print_note(
            f"Warning: The report is HTML, whatever its name. Call it {outputs.report.stem}.html, "
            "so that a browser opens it. The browser can print it as a PDF."
        )
    json_file = None if outputs.json == _DASH else outputs.json
    flag_of: dict[str, str] = {}
    paths = {"--out": out, "--model": model, "--report": outputs.report, "--json": json_file}
    for flag, path in paths.items():
        if path is not None:
            (check_output if flag == "--out" else check_writable)(path, *sources)
            if (other := flag_of.setdefault(os.path.realpath(path), flag)) != flag:
                raise InputError(f"{path} is given to {other} and {flag}. Give each its own file.")


def write_audit(
    result: Audit,
    outputs: AuditOutputs,
    *,
    scan: Scan | None = None,
    settings: Mapping[str, Any] | None = None,
    done: Sequence[str] = (),
) -> int:
    """Write the files, print what was `done` and the audit, and return the exit status."""
    lines = list(done)
    if outputs.report:
        reading = []
        if scan is not None:
            settings = {"File": scan.inputs[0].name, **(settings or {})}
            reading = _reading(scan, rows=not outputs.no_rows)
        with showing_progress():
            page = as_page(result, rows=not outputs.no_rows, settings=settings, reading=reading)
        write_text(outputs.report, page)
        caution = "" if outputs.no_rows else " It contains the hidden values."
        lines.append(f"Wrote a report to {outputs.report}.{caution}")
    if outputs.json and outputs.json != _DASH:
        write_text(outputs.json, json.dumps(result.to_dict(), indent=2) + "\n")
    if outputs.json == _DASH:
        for line in lines:
            print_note(line)
        print_result(json.dumps(result.to_dict()), wrap=False)
    else:
        _print(result, lines)
    return 0 if outputs.fail_above is None else _status(result, outputs.fail_above)


def _reading(scan: Scan, *, rows: bool) -> list[str]:
    """How the files were read. A report is passed on, so it leaves out the folders above them."""
    lines = [*(scan.notes if rows else ()), *scan.summary]
    for path in sorted(scan.inputs, key=lambda path: -len(str(path))):
        lines = [line.replace(str(path), path.name) for line in lines]
    return lines


def _print(result: Audit, opening: Sequence[str]) -> None:
    tables, prose = as_lines(result)
    for line in [*opening, ""] if opening else []:
        print_result(line)
    for line in tables:
        print_result(line, wrap=False)
    for line in prose:
        print_result(line)


def _status(result: Audit, limit: float) -> int:
    leakage = result.leakage
    if leakage is None or leakage > limit:
        found = "could not be measured, and may be" if leakage is None else f"is {leakage:.3f},"
        print_note(
            f"Failed: the leakage {found} above {limit:g}. That is the highest AUC of any probe "
            "or column, on all rows or on a group, subgroup or region that leaks."
        )
        return _TOO_LEAKY
    if not is_shown_within(result, limit):
        print_note(
            f"Warning: The leakage of {leakage:.3f} passes, but with so few rows it may truly be "
            f"well above {limit:g}. Audit more rows."
        )
    return 0
