"""`unsee project`: the same table, from which linear models cannot read the hidden columns."""

from typing import Annotated, Literal

from cyclopts import Parameter

from unsee.cli.audit_options import PRINT_ONLY, Outlets, Within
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
from unsee.errors import UnseeError
from unsee.messages import counted
from unsee.progress import report

_AUDITED_CELLS, _AUDITED_ROWS = 2**22, 30_000
"""The audit sees as many rows as either allows."""


def project(
    file: File,
    /,
    *,
    out: Out,
    roles: Roles,
    within: Within = None,
    model: Model = None,
    method: Annotated[
        Literal["balanced", "kirchberger", "max_overlap"], Parameter(group=METHOD)
    ] = "balanced",
    orthogonal: Annotated[bool, Parameter(group=METHOD, show_default=False)] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    outlets: Outlets = PRINT_ONLY,
    form: Format = SNIFFED,
) -> int:
    """Change the features so that linear models lose the hidden columns and keep the kept ones.

    Parameters
    ----------
    within
        Also hide inside each subgroup of this column.
    method
        How the directions to remove are chosen. balanced takes linear models down to the floor;
        kirchberger only makes the groups' hulls touch; max_overlap maximises their SVM overlap.
    orthogonal
        Project at right angles, as the paper does. It hides as much and moves the rows further.
    """
    with showing_progress():
        report("Reading", 0, 1)
        import numpy as np
        from threadpoolctl import threadpool_limits

        import unsee
        from unsee.cli.delivery import audit_dataset, check_outputs, deliver, warn_of_order
        from unsee.cli.loading import scan_file
        from unsee.cli.results import save_model, write_projected
        from unsee.estimators.fair_projection import fit_parts
        from unsee.streaming.cluster import connected

        check_outputs(outlets, file, roles.labels, out=out, model=model)
        projection = unsee.FairProjection(method=method, oblique=not orthogonal)
        with connected(scheduler) as client, threadpool_limits(jobs):
            scan = scan_file(file, roles, form, within or ()).held_if_small()
            fit_parts(projection, scan, client)
            write_projected(projection, scan, out, client)
        save_model(projection, scan, model)
        n_features = projection.n_features_in_
        data = scan.sample(
            max(_AUDITED_CELLS // n_features, _AUDITED_ROWS), np.random.default_rng(seed)
        )
        warn_of_order(data)
        try:
            result = audit_dataset(data, seed, jobs, transformer=projection)
        except UnseeError as error:
            tell(f"Warning: The output is audited as it stands, since a refit failed: {error}")
            result = audit_dataset(data, seed, jobs, result=projection.transform(data.X))
    done = [f"Wrote {counted(scan.n_rows, 'row')} of {counted(n_features, 'feature')} to {out}."]
    done += [
        f"{group.attribute} was not hidden within {group.name}: {group.problem}."
        for group in projection.subgroups_
        if group.problem
    ]
    settings = {"Method": method + (", orthogonal" if orthogonal else "")}
    return deliver(result, outlets, scan=scan, settings=settings, done=done)
