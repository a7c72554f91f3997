"""`unsee project`: the same table, from which linear models cannot read the hidden columns."""

from typing import Annotated

from cyclopts import Parameter

from unsee.cli.options import COLUMNS, METHOD, SNIFFED, File, Format, Jobs, Out, Roles, Seed
from unsee.cli.terminal import say, showing_progress
from unsee.cli.wording import counted
from unsee.progress import report


def project(
    file: File,
    /,
    *,
    out: Out,
    roles: Roles,
    within: Annotated[list[str] | None, Parameter(group=COLUMNS, metavar="COL")] = None,
    method: Annotated[str, Parameter(group=METHOD)] = "balanced",
    orthogonal: Annotated[bool, Parameter(group=METHOD, show_default=False)] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    form: Format = SNIFFED,
) -> None:
    """Change the features so that linear models lose the hidden columns and keep the kept ones.

    Parameters
    ----------
    within
        Also hide inside each subgroup of this column.
    method
        How the directions to remove are chosen.
    orthogonal
        Project at right angles, as the paper does. It hides as much and moves the rows further.
    """
    with showing_progress():
        report("Reading", 0, 1)
        from threadpoolctl import threadpool_limits

        import unsee
        from unsee.cli.loading import load
        from unsee.cli.project_summary import judge_projection, print_projection_summary
        from unsee.tables import check_output

        check_output(out, file)
        data = load(file, roles, form, within or ())
        model = unsee.FairProjection(method=method, oblique=not orthogonal)
        with threadpool_limits(jobs):
            report("Projecting", 0, 1)
            model.fit(
                data.X,
                data.kept or None,
                sensitive_features=data.hidden,
                within=data.within or None,
            )
            rows = judge_projection(model, data, seed)
            report("Writing", 0, 1)
            projected = data.encoder.to_own_units(model.transform(data.X))
        data.write(out, data.encoder.feature_names, projected)
    n_rows, n_features = projected.shape
    say(f"Wrote {counted(n_rows, 'row')} of {counted(n_features, 'feature')} to {out}.")
    print_projection_summary(rows, model)
