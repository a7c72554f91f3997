"""`unsee map`: a map of the rows on which the hidden columns cannot be made out."""

from typing import Annotated

from cyclopts import Parameter, validators

from unsee.cli.options import METHOD, SNIFFED, File, Format, Jobs, Out, Roles, Seed
from unsee.cli.terminal import say, showing_progress
from unsee.cli.wording import counted
from unsee.progress import report


def map_file(
    file: File,
    /,
    *,
    out: Out,
    roles: Roles,
    max_leakage: Annotated[
        float, Parameter(group=METHOD, validator=validators.Number(gte=0.5, lte=1))
    ] = 0.55,
    perplexity: Annotated[float, Parameter(group=METHOD, validator=validators.Number(gt=1))] = 20,
    dimensions: Annotated[int, Parameter(group=METHOD, validator=validators.Number(gte=1))] = 2,
    seed: Seed = 0,
    jobs: Jobs = None,
    form: Format = SNIFFED,
) -> None:
    """Map the rows so that similar ones are close and the hidden groups are mixed.

    Parameters
    ----------
    max_leakage
        The highest AUC at which the map may reveal a hidden column. 0.5 is chance.
    perplexity
        About how many neighbours each row has.
    dimensions
        How many coordinates each row gets.
    """
    with showing_progress():
        report("Reading", 0, 1)
        import unsee
        from unsee.cli.loading import load
        from unsee.cli.map_summary import judge_map, print_map_summary
        from unsee.tables import check_output

        check_output(out, file)
        data = load(file, roles, form)
        model = unsee.FairMap(
            n_components=dimensions,
            perplexity=perplexity,
            max_leakage=max_leakage,
            random_state=seed,
            n_jobs=jobs or -1,
        )
        Y = model.fit_transform(data.X, data.kept or None, sensitive_features=data.hidden)
        rows = judge_map(data.X, Y, (data.hidden, data.kept, data.shown), seed, jobs)
        report("Writing", 0, 1)
        data.write(out, _axis_names(dimensions), Y)
    say(f"Wrote a map of {counted(len(Y), 'row')} to {out}.")
    print_map_summary(rows, max_leakage)


def _axis_names(dimensions: int) -> list[str]:
    if dimensions <= 3:
        return list("xyz"[:dimensions])
    return [f"x{axis + 1}" for axis in range(dimensions)]
