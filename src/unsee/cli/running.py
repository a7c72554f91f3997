"""The path that the commands share: from a file, through a method, to the output and its audit."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from unsee.arrays import Floats
from unsee.auditing.result import Audit
from unsee.auditing.run import audit_result, audit_transformer, read_ids
from unsee.cli.audit_output import check_outputs, warn_of_order, write_audit
from unsee.cli.options import AuditOutputs, ColumnOptions, FitOptions, LayoutOptions, ReadingOptions
from unsee.cli.terminal import print_note, print_result, showing_progress
from unsee.errors import InputError, UnseeError
from unsee.estimators.base import Method
from unsee.estimators.table_encoder import encoder_of
from unsee.loading.files import scan_file
from unsee.loading.scan import Scan
from unsee.messages import counted
from unsee.modelfile import save
from unsee.probing.data import AXES, AuditData
from unsee.progress import report
from unsee.streaming.chunks import Chunk, ChunkFunction
from unsee.streaming.cluster import connected
from unsee.tables.encoding import Encoding
from unsee.tables.table import ReadOptions

_AUDITED_CELLS, _AUDITED_ROWS = 2**22, 30_000
"""The audit of a method's features sees as many rows as either allows."""


def run_method(
    method: Method,
    file: Path,
    fit: FitOptions,
    columns: ColumnOptions,
    reading: ReadingOptions,
    outputs: AuditOutputs,
    *,
    within: Sequence[str] | None = None,
    max_leakage: float = 0.55,
) -> int:
    """Fit `method` to a file, write its result, save it and audit it. Returns the exit status."""
    needs_groups = method.needs_groups or outputs != AuditOutputs()
    check_outputs(outputs, file, columns.labels, out=fit.out, model=fit.model)
    with showing_progress():
        with connected(fit.scheduler) as client, threadpool_limits(fit.jobs):
            scan = load(file, columns, reading, within, needs_groups)
            scan.client = client
            function = method.fit_source(scan)
            done = [write_result(method, scan, function, fit.out), *method.describe_fit()]
        if method.traits.output == "map" and scan.n_fitted < scan.n_rows:
            print_note(f"The map is fitted on {scan.n_fitted:,} rows. The rest are placed in it.")
        if fit.model is not None:
            encoder = encoder_of(scan.recipe, scan.table.names)
            save(Pipeline([("encoder", encoder), ("model", method)]), fit.model)
            caution = " It holds the fitted rows and any hidden values of theirs."
            print_note(f"Saved the model to {fit.model}.{caution * method.traits.holds_rows}")
        if not columns.hide:
            print_result(f"{done[0]} Nothing was hidden, so there is no audit.")
            return 0
        with threadpool_limits(fit.jobs):
            audit = _audit_method(method, function, scan, fit.seed, max_leakage)
    return write_audit(audit, outputs, scan=scan, settings={"Method": repr(method)}, done=done)


def load(
    file: Path,
    columns: ColumnOptions,
    reading: ReadingOptions,
    within: Sequence[str] | None = None,
    needs_groups: bool = True,
) -> Scan:
    """Survey a file as the options say, and print how it was read."""
    if needs_groups and not columns.hide:
        raise InputError("Name the column to hide with --hide.")
    report("Reading", 0, 1)
    kinds = {key: getattr(reading, key) for key in ("numbers", "categories", "scale")}
    scan = scan_file(file, read_options(reading), within=within or (), **asdict(columns), **kinds)
    print_reading(scan)
    return scan


def read_options(layout: LayoutOptions) -> ReadOptions:
    keys = ("header_line", "separator", "decimal", "encoding", "sheet")
    names = None if layout.names is None else layout.names.split(",")
    return ReadOptions(names=names, **{key: getattr(layout, key) for key in keys})


def print_reading(scan: Scan) -> None:
    for line in (*scan.notes, *scan.summary):
        print_note(line)


def write_result(method: Method, scan: Scan, function: ChunkFunction, out: Path) -> str:
    """Write `function` of every row, as the method's kind of output. Returns a line on that."""
    encoding, rows = scan.recipe.encoding, counted(scan.n_rows, "row")
    if method.traits.output == "features":
        scan.write(out, encoding.feature_names, partial(_in_own_units, encoding, function))
        return f"Wrote {rows} of {counted(len(encoding.feature_names), 'feature')} to {out}."
    n_axes = len(method.get_feature_names_out())
    names = AXES[:n_axes] if n_axes <= len(AXES) else [f"x{axis + 1}" for axis in range(n_axes)]
    scan.write(out, names, function)
    return f"Wrote a map of {rows} to {out}."


def audit_data(scan: Scan, rows: Chunk, seed: int, max_leakage: float) -> AuditData:
    """Some rows of a file, for an audit."""
    n_rows, names = len(rows.X), scan.recipe.encoding.feature_names
    if n_rows < scan.n_rows:
        print_note(f"The audit sees a sample: {n_rows:,} of the {scan.n_rows:,} rows.")
    ids = read_ids(scan.ids(rows.numbers), n_rows)
    return AuditData(rows.X, names, rows.labels, ids, max_leakage, seed)


def _audit_method(
    method: Method, function: ChunkFunction, scan: Scan, seed: int, max_leakage: float
) -> Audit:
    """A map is audited as it was drawn. Features are audited on rows that a refit never saw."""
    is_map = method.traits.output == "map"
    size = scan.n_fitted if is_map else max(_AUDITED_CELLS // method.n_features_in_, _AUDITED_ROWS)
    # Placed rows leak more than fitted ones, so the sample must not be the fit's own.
    rows = scan.sample(size, seed + 1)
    data = replace(audit_data(scan, rows, seed, max_leakage), traits=method.traits)
    warn_of_order(data.labels.hidden)
    if not is_map:
        try:
            return audit_transformer(data, method, data.X, {})
        except UnseeError as error:
            print_note(f"Warning: A refit failed, so the output is audited as it is: {error}")
    return audit_result(data, function(rows))


def _in_own_units(encoding: Encoding, function: ChunkFunction, chunk: Chunk) -> Floats:
    return encoding.to_own_units(function(chunk))
