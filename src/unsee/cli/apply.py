"""`unsee apply`: put the rows of another file through a saved model."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from unsee.cli.options import SNIFFED, Dialect, File, Jobs, Out, Scheduler
from unsee.cli.terminal import say, showing_progress, tell
from unsee.errors import InputError
from unsee.messages import counted, listed
from unsee.progress import report


def apply(
    model: Path,
    file: File,
    /,
    *,
    out: Out,
    id: Annotated[str | None, Parameter(metavar="COL")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    dialect: Dialect = SNIFFED,
) -> None:
    """Project new rows, or place them in a map, with a model that --model saved.

    Parameters
    ----------
    model
        The saved model. Its columns are found in the file by name.
    id
        A column that names the rows, if it is not the one that the model knows.
    """
    with showing_progress():
        report("Reading", 0, 1)
        from threadpoolctl import threadpool_limits

        from unsee import FairMap, FairProjection
        from unsee.cli.loading import scan_like
        from unsee.cli.results import write_placed, write_projected
        from unsee.modelfile import load_with_recipe
        from unsee.streaming.cluster import connected
        from unsee.tables import check_output

        check_output(out, file, model)
        fitted, recipe = load_with_recipe(model)
        if not isinstance(fitted, FairMap | FairProjection):
            raise InputError(f"A {type(fitted).__name__} cannot take new rows. Fit a FairMap.")
        groups = list(fitted.groups_) if isinstance(fitted, FairMap) else []
        with connected(scheduler) as client, threadpool_limits(jobs):
            scan = scan_like(file, recipe, dialect, id, groups)
            if isinstance(fitted, FairProjection):
                write_projected(fitted, scan, out, client)
            else:
                if not scan.hidden:
                    tell(f"Without {listed(groups)}, the rows are mixed less well than with it.")
                write_placed(fitted.set_params(n_jobs=jobs or -1), scan, out, client)
    say(f"Wrote {counted(scan.n_rows, 'row')} to {out}. Check what they reveal: unsee audit.")
