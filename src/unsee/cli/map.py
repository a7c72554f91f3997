"""`unsee map`: a map of the rows on which the hidden columns cannot be made out."""

from typing import Annotated

from cyclopts import Parameter, validators

from unsee.cli.audit_options import PRINT_ONLY, MaxLeakage, Outlets
from unsee.cli.options import METHOD, SNIFFED, File, Format, Jobs, Out, Roles, Seed
from unsee.cli.terminal import showing_progress, tell, transcript
from unsee.progress import report
from unsee.wording import counted, listed


def map_file(
    file: File,
    /,
    *,
    out: Out,
    roles: Roles,
    max_leakage: MaxLeakage = 0.55,
    perplexity: Annotated[float, Parameter(group=METHOD, validator=validators.Number(gt=1))] = 20,
    dimensions: Annotated[int, Parameter(group=METHOD, validator=validators.Number(gte=1))] = 2,
    seed: Seed = 0,
    jobs: Jobs = None,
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
        import unsee
        from unsee.cli.delivery import audit_dataset, check_outputs, deliver
        from unsee.cli.loading import load
        from unsee.labels import Quantity

        check_outputs(outlets, file, roles.labels, out=out)
        with transcript() as reading:
            data = load(file, roles, form)
        model = unsee.FairMap(
            n_components=dimensions,
            perplexity=perplexity,
            max_leakage=max_leakage,
            random_state=seed,
            n_jobs=jobs or -1,
        )
        Y = model.fit_transform(data.X, data.kept or None, sensitive_features=data.hidden)
        for name in (label.name for label in data.hidden if isinstance(label, Quantity)):
            tell(f"{name!r} is a number, so it is mixed in ranges: {listed(model.groups_[name])}.")
        result = audit_dataset(data, seed, jobs, result=Y, max_leakage=max_leakage)
        report("Writing", 0, 1)
        data.write(out, _axis_names(dimensions), Y)
    settings = {"Method": f"FairMap, perplexity {perplexity:g}"}
    done = [f"Wrote a map of {counted(len(Y), 'row')} to {out}."]
    return deliver(result, outlets, file=file, settings=settings, reading=reading, done=done)


def _axis_names(dimensions: int) -> list[str]:
    if dimensions <= 3:
        return list("xyz"[:dimensions])
    return [f"x{axis + 1}" for axis in range(dimensions)]
