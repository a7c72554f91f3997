"""`unsee demo`: the main job on generated data."""

from unsee.cli.options import Jobs, Seed
from unsee.cli.terminal import say, showing_progress
from unsee.progress import report


def demo(*, seed: Seed = 0, jobs: Jobs = None) -> None:
    """Map generated data, hiding one set of clusters and showing that the other survives."""
    say("The Syn data: 1,000 rows of 5 numbers. Columns 1 to 3 hold three sensitive groups.")
    say("Columns 4 and 5 hold three clusters, which the map is told nothing about.")
    with showing_progress():
        report("Starting", 0, 1)
        import unsee
        from unsee.cli.map_summary import judge_map, print_map_summary
        from unsee.labels import read_labels

        X, sensitive, cluster = unsee.datasets.make_syn(n_rows=1000, random_state=seed)
        hidden, shown = read_labels({"sensitive": sensitive, "cluster": cluster}, len(X), "Syn")
        model = unsee.FairMap(random_state=seed, n_jobs=jobs or -1)
        Y = model.fit_transform(X, sensitive_features=[hidden])
        rows = judge_map(X, Y, ([hidden], [], [shown]), seed, jobs)
    print_map_summary(rows, model.max_leakage)
    say()
    say("On your own file: unsee map FILE --hide COLUMN --show COLUMN --out map.csv")
