"""`unsee demo`: the main job on generated data."""

from pathlib import Path

from unsee import progress
from unsee.cli.audit_options import Outlets
from unsee.cli.options import Jobs, Seed
from unsee.cli.terminal import say, showing_progress


def demo(*, report: Path = Path("unsee-demo.html"), seed: Seed = 0, jobs: Jobs = None) -> None:
    """Map generated data, hiding one set of clusters and showing that the other survives.

    Parameters
    ----------
    report
        Where to write the report.
    """
    say("The Syn data: 1,000 rows of 5 numbers. Columns x0 to x2 hold three sensitive groups.")
    say("Columns x3 and x4 hold three clusters, which the map is told nothing about.")
    outlets = Outlets(report=report)
    with showing_progress():
        progress.report("Starting", 0, 1)
        import unsee
        from unsee.cli.delivery import check_outputs, deliver

        check_outputs(outlets)
        X, sensitive, cluster = unsee.datasets.make_syn(n_rows=1000, random_state=seed)
        hidden, shown = {"sensitive": sensitive}, {"cluster": cluster}
        model = unsee.FairMap(random_state=seed, n_jobs=jobs or -1)
        Y = model.fit_transform(X, sensitive_features=hidden)
        result = unsee.audit(X, sensitive_features=hidden, show=shown, result=Y, random_state=seed)
    deliver(result, outlets, settings={"Data": "Syn, generated", "Method": "FairMap"})
    say()
    say("On your own file: unsee map FILE --hide COLUMN --out map.csv --report map.html")
