"""`unsee project`: the same table, from which linear models cannot read the hidden columns."""

from typing import Annotated, Literal

from cyclopts import Parameter

from unsee.cli.audit_options import PRINT_ONLY, Outlets, Within
from unsee.cli.options import METHOD, SNIFFED, File, Format, Jobs, Out, Roles, Seed
from unsee.cli.terminal import showing_progress, tell, transcript
from unsee.errors import UnseeError
from unsee.progress import report
from unsee.wording import counted


def project(
    file: File,
    /,
    *,
    out: Out,
    roles: Roles,
    within: Within = None,
    method: Annotated[
        Literal["balanced", "kirchberger", "max_overlap"], Parameter(group=METHOD)
    ] = "balanced",
    orthogonal: Annotated[bool, Parameter(group=METHOD, show_default=False)] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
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
        from threadpoolctl import threadpool_limits

        import unsee
        from unsee.cli.delivery import audit_dataset, check_outputs, deliver
        from unsee.cli.loading import load

        check_outputs(outlets, file, roles.labels, out=out)
        with transcript() as reading:
            data = load(file, roles, form, within or ())
        model = unsee.FairProjection(method=method, oblique=not orthogonal)
        with threadpool_limits(jobs):
            report("Projecting", 0, 1)
            projected = model.fit_transform(
                data.X,
                data.kept or None,
                sensitive_features=data.hidden,
                within=data.within or None,
            )
        try:
            result = audit_dataset(data, seed, jobs, transformer=model)
        except UnseeError as error:
            tell(f"Warning: The output is audited as it stands, since a refit failed: {error}")
            result = audit_dataset(data, seed, jobs, result=projected)
        report("Writing", 0, 1)
        data.write(out, data.encoder.feature_names, data.encoder.to_own_units(projected))
    n_rows, n_features = projected.shape
    done = [f"Wrote {counted(n_rows, 'row')} of {counted(n_features, 'feature')} to {out}."]
    done += [
        f"{group.attribute} was not hidden within {group.name}: {group.problem}."
        for group in model.subgroups_
        if group.problem
    ]
    settings = {"Method": method + (", orthogonal" if orthogonal else "")}
    return deliver(result, outlets, file=file, settings=settings, reading=reading, done=done)
