"""unsee beside its peers: leakage, structure kept, time and memory, as the manual's tables.

python benchmarks/compare.py [--rows N] [--no-maps]

Each method gets a new process, which warms up once and then forks a process for each fit. So no
fit pays for compiling, or sees another's memory. Times are CPU times on one thread. Linux only.
"""

import argparse
import os
import sys
import time
import warnings
from dataclasses import dataclass

import numpy as np
import public_data
from map_quality import heading, row
from map_speed import (
    WARM_UP_ROWS,
    fair_map,
    fair_nerv,
    harmony,
    in_new_process,
    local_map,
    mixture,
    open_tsne,
    peak_gigabytes,
    umap,
)
from public_data import judge, judge_features
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import unsee

# Read by the new processes. numba's OpenMP layer would refuse to run after a fork.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "NUMBA_THREADING_LAYER": "workqueue",
}
FIT, OTHER = slice(0, None, 2), slice(1, None, 2)
CELLS = "Cell lines"
FEW_ROWS = 4000


@dataclass(frozen=True)
class Fit:
    result: np.ndarray
    seconds: float
    gigabytes: float


def leace(X, groups, rows=slice(None)):
    import torch
    from concept_erasure import LeaceEraser

    one_hot = np.eye(groups.max() + 1)[groups]
    eraser = LeaceEraser.fit(torch.tensor(X[rows]), torch.tensor(one_hot[rows]))
    return eraser(torch.tensor(X)).numpy()


def correlation_remover(X, groups):
    from fairlearn.preprocessing import CorrelationRemover

    one_hot = np.eye(groups.max() + 1)[groups, 1:]
    joined = np.hstack([one_hot, X])
    remover = CorrelationRemover(sensitive_feature_ids=list(range(one_hot.shape[1])))
    return remover.fit(joined[FIT]).transform(joined)


def fair_projection(X, groups, kept=None, method="balanced"):
    model = unsee.FairProjection(method)
    return model.fit(X[FIT], kept, sensitive_features=groups[FIT]).transform(X)


def fair_map_of_clusters(X, groups, _):
    model = unsee.FairMap(random_state=0, n_jobs=1, keep_clusters=True)
    return model.fit_transform(X, sensitive_features=groups)


def fair_map_keeping(X, groups, label):
    return unsee.FairMap(random_state=0, n_jobs=1).fit_transform(
        X, label, sensitive_features=groups
    )


# Each takes the features, the groups to hide and the other label.
METHODS = {
    "FairMap": lambda X, z, y: fair_map(X, z, 1),
    "FairMap, keeping the label": fair_map_keeping,
    "FairMap, keeping clusters": fair_map_of_clusters,
    "FairNeRV": lambda X, z, y: fair_nerv(X, z, 1),
    "openTSNE": lambda X, z, y: open_tsne(X, z, 1),
    "UMAP": lambda X, z, y: umap(X, z, 1),
    "brisc's LocalMAP": lambda X, z, y: local_map(X, z, 1),
    "LEACE, openTSNE": lambda X, z, y: open_tsne(leace(X, z), z, 1),
    "Harmony, openTSNE": lambda X, z, y: open_tsne(harmony(X, z), z, 1),
    "FairProjection": lambda X, z, y: fair_projection(X, z),
    "FairProjection, keeping the label": lambda X, z, y: fair_projection(X, z, y[FIT]),
    "max_overlap, keeping it": lambda X, z, y: fair_projection(X, z % 2, y[FIT], "max_overlap"),
    "kirchberger, keeping it": lambda X, z, y: fair_projection(X, z % 2, y[FIT], "kirchberger"),
    "CorrelationRemover": lambda X, z, y: correlation_remover(X, z),
    "LEACE": lambda X, z, y: leace(X, z, FIT),
}
PEER_MAPS = ("openTSNE", "UMAP", "brisc's LocalMAP", "LEACE, openTSNE", "Harmony, openTSNE")
PROJECTIONS = ("FairProjection", "FairProjection, keeping the label", "CorrelationRemover", "LEACE")
PAPER_PROJECTIONS = ("max_overlap, keeping it", "kirchberger, keeping it")


def _fit(name, data):
    start = time.process_time()
    result = METHODS[name](*data)
    return Fit(result, time.process_time() - start, peak_gigabytes())


def _warm_up_and_fit(name, sets):
    warnings.filterwarnings("ignore", module="umap")
    # FairMap and UMAP compile other kernels for many rows than for few.
    has_many = name in ("FairMap", "UMAP") and any(len(X) > FEW_ROWS for X, _, _ in sets.values())
    for n_rows in (300, WARM_UP_ROWS) if has_many else (300,):
        X, groups, clusters = mixture(n_rows)
        METHODS[name](X, groups, clusters % 2)
    return {title: in_new_process(_fit, name, data, start="fork") for title, data in sets.items()}


def fit_all(name, sets):
    """One method's `Fit` of each data set."""
    fits = in_new_process(_warm_up_and_fit, name, sets)
    print(f"{name}: {sum(fit.seconds for fit in fits.values()):.1f} s", file=sys.stderr)
    return fits


def costs(fit):
    return f"{fit.seconds:.{3 if fit.seconds < 0.1 else 2}f}", f"{fit.gigabytes:.2f}"


def two_sided(aucs):
    return 0.5 + abs(np.array(list(aucs)) - 0.5)


def map_scores(title, Y, X, groups, label):
    """Cell types are uneven over the batches, so those probes work inside each type."""
    parts = [label == code for code in np.unique(label)] if title == CELLS else [slice(None)]
    leakage = [two_sided(judge.map_leakage(Y[part], groups[part]).values()) for part in parts]
    return *np.max(leakage, axis=0), judge.kept_auc(Y, label), judge.neighbor_recall(X, Y, groups)


def print_paper_tables(fits, sets):
    heading("f1_avg", *sets, "Mean")
    for name, of in fits.items():
        f1 = [judge.fair_scale(of[title].result, *data[1:])[2] for title, data in sets.items()]
        row(name, *f1, np.mean(f1))
    heading("Worst probe", *sets, "Mean")
    for name, of in fits.items():
        aucs = (judge.map_leakage(of[title].result, data[1]) for title, data in sets.items())
        worst = [two_sided(each.values()).max() for each in aucs]
        row(name, *worst, np.mean(worst))
    heading("Mean of the six", "Recall", "Seconds", "GB")
    for name, of in fits.items():
        figures = [
            (judge.neighbor_recall(X, of[key].result, z), of[key].seconds, of[key].gigabytes)
            for key, (X, z, _) in sets.items()
        ]
        recall, seconds, gigabytes = np.mean(figures, axis=0)
        row(name, recall, f"{seconds:.2f}", f"{gigabytes:.2f}")


def sample(data, n_rows):
    rows = np.random.default_rng(0).permutation(len(data[0]))[:n_rows]
    return tuple(part[rows] for part in data)


def maps(n_rows):
    paper = {name: judge.paper_set(name) for name in judge.PAPER_SETS}
    cells = {CELLS: public_data.cell_lines()}
    people = {"Bank": public_data.bank(), "Adult": judge.adult()}
    tables = cells | {title: sample(data, n_rows) for title, data in people.items()}
    plan = {"FairMap": paper | tables, "FairMap, keeping the label": cells, "FairNeRV": paper}
    plan["FairMap, keeping clusters"] = cells
    plan |= dict.fromkeys(PEER_MAPS, paper | tables)
    fits = {name: fit_all(name, sets) for name, sets in plan.items()}
    print_paper_tables({name: of for name, of in fits.items() if of.keys() >= paper.keys()}, paper)
    for title, data in tables.items():
        heading(title, "5-NN", "30-NN", "Trees", "Label", "Recall", "Seconds", "GB")
        for name, of in fits.items():
            if title in of:
                row(name, *map_scores(title, of[title].result, *data), *costs(of[title]))


def projection_scores(result, X, groups, label):
    # In a column that was constant, rounding errors copy what was removed, and scaling reveals it.
    result = result.round(12)
    leakage = judge_features.leakage(result, groups)
    linear = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))
    scores = linear.fit(result[FIT], label[FIT]).decision_function(result[OTHER])
    movement = np.linalg.norm((result - X)[OTHER]) / np.linalg.norm(X[OTHER] - X[OTHER].mean(0))
    probes = (leakage[name] for name in ("linear", "linear, fresh", "trees"))
    return *probes, roc_auc_score(label[OTHER], scores), movement


def projections():
    tables = {"Adult": judge.adult(), "Bank": public_data.bank(), "German": public_data.german()}
    fits = {name: fit_all(name, tables) for name in PROJECTIONS}
    fits |= {name: fit_all(name, {"Adult": tables["Adult"]}) for name in PAPER_PROJECTIONS}
    for title, data in tables.items():
        heading(title, "Linear", "Linear, fresh", "Trees", "Label", "Movement", "Seconds", "GB")
        row("Unchanged", *projection_scores(data[0], *data), "", "")
        for name, of in fits.items():
            if title in of:
                row(name, *projection_scores(of[title].result, *data), *costs(of[title]))
    X, sex, income = (part[FIT] for part in tables["Adult"])
    floor = unsee.FairProjection().fit(X, income, sensitive_features=sex).leakage_floor_
    print(f"\nKeeping income, the floor of Adult's fit is {floor:.3f}.")


if __name__ == "__main__":
    os.environ.update(ENVIRONMENT)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000, help="how many of Bank and Adult to map")
    parser.add_argument("--no-maps", action="store_true", help="compare the projections only")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if not arguments.no_maps:
            maps(arguments.rows)
        projections()
    print(f"\nThe run took {sum(os.times()[:4]):.0f} s of CPU time.")
