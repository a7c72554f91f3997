"""`unsee demo`: the main job on generated data."""

from pathlib import Path

from unsee import progress
from unsee.cli.options import AuditOutputs, Jobs, Seed
from unsee.cli.terminal import print_result, showing_progress


def demo(*, report: Path = Path("unsee-demo.html"), seed: Seed = 0, jobs: Jobs = None) -> None:
    """Map generated data, hiding one set of clusters and showing that the other survives.

    Parameters
    ----------
    report
        Where to write the report.
    """
    print_result("1,000 generated rows of 5 numbers. Columns x0 to x2 hold three groups to hide.")
    print_result("Columns x3 and x4 hold three clusters, which the map is told nothing about.")
    outputs = AuditOutputs(report=report)
    with showing_progress():
        progress.report("Starting", 0, 1)
        import unsee
        from unsee.auditing.run import audit_result
        from unsee.cli.audit_output import check_outputs, write_audit
        from unsee.estimators.inputs import read_roles
        from unsee.probing.data import AuditData
        from unsee.probing.features import Features

        check_outputs(outputs)
        X, sensitive, cluster = unsee.datasets.make_syn(n_rows=1000, random_state=seed)
        labels = read_roles(len(X), {"sensitive": sensitive}, show={"cluster": cluster})
        model = unsee.FairMap(random_state=seed, n_jobs=jobs or -1)
        Y = model.fit_transform(X, sensitive_features=labels.hidden)
        data = AuditData(Features.of(X), labels, seed=seed, traits=model.traits)
        result = audit_result(data, Y, jobs or -1)
    write_audit(result, outputs, settings={"Data": "Syn, generated", "Method": "FairMap"})
    print_result()
    print_result("On your own file: unsee map FILE --hide COLUMN --out map.csv --report map.html")
