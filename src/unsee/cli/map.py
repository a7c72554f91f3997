"""`unsee map`: a map of the rows on which the hidden columns cannot be made out."""

from typing import Annotated

from cyclopts import Parameter, validators

from unsee.cli.audit_options import PRINT_ONLY, MaxLeakage, Outlets
from unsee.cli.options import (
    METHOD,
    SNIFFED,
    File,
    Format,
    Jobs,
    Model,
    Out,
    Roles,
    Scheduler,
    Seed,
)
from unsee.cli.terminal import showing_progress, tell
from unsee.messages import counted, listed
from unsee.progress import report

_WHOLE_BYTES = 2**30
"""Of a file with more features than this, a sample is fitted."""


def map_file(
    file: File,
    /,
    *,
    out: Out,
    roles: Roles,
    model: Model = None,
    max_leakage: MaxLeakage = 0.55,
    perplexity: Annotated[float, Parameter(group=METHOD, validator=validators.Number(gt=1))] = 20,
    dimensions: Annotated[int, Parameter(group=METHOD, validator=validators.Number(gte=1))] = 2,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    outlets: Outlets = PRINT_ONLY,
    form: Format = SNIFFED,
) -> int:
    """Map the rows so that similar ones are close and the hidden groups are mixed.

    Parameters
    ----------
    perplexity
        About how many neighbours each row has.
    dimensions
        How many coordinates each row gets.
    """
    with showing_progress():
        report("Reading", 0, 1)
        import numpy as np

        import unsee
        from unsee.cli.delivery import audit_dataset, check_outputs, deliver, warn_of_order
        from unsee.cli.loading import scan_file
        from unsee.cli.results import axis_names, save_model, write_placed
        from unsee.estimators.fair_map import SAMPLE_ROWS
        from unsee.labels import Quantity
        from unsee.streaming.cluster import connected

        check_outputs(outlets, file, roles.labels, out=out, model=model)
        fair_map = unsee.FairMap(dimensions, perplexity, max_leakage, seed, jobs or -1)
        with connected(scheduler) as client:
            scan = scan_file(file, roles, form)
            rng = np.random.default_rng(seed)
            is_whole = client is None and scan.n_bytes <= _WHOLE_BYTES
            data = scan.sample(scan.n_rows if is_whole else SAMPLE_ROWS, rng)
            Y = fair_map.fit_transform(data.X, data.kept or None, sensitive_features=data.hidden)
            for name in (label.name for label in data.hidden if isinstance(label, Quantity)):
                ranges = listed(fair_map.groups_[name])
                tell(f"{name!r} is a number, so it is mixed in ranges: {ranges}.")
            if len(Y) == scan.n_rows:
                data.write(out, axis_names(dimensions), Y)
            else:
                tell(f"The map is fitted on {len(Y):,} rows, and the others are placed in it.")
                write_placed(fair_map, scan, out, client)
                # Placed rows leak more than fitted ones, so the audit draws from all of them.
                data = scan.sample(SAMPLE_ROWS, rng)
                Y = fair_map.transform(data.X, data.hidden)
        save_model(fair_map, scan, model)
        warn_of_order(data)
        result = audit_dataset(data, seed, jobs, result=Y, max_leakage=max_leakage)
    settings = {"Method": f"FairMap, perplexity {perplexity:g}"}
    done = [f"Wrote a map of {counted(scan.n_rows, 'row')} to {out}."]
    return deliver(result, outlets, scan=scan, settings=settings, done=done)
