"""What the maps hide and keep at their defaults, by the independent yardsticks.

python benchmarks/map_quality.py [tables] [batches] [new_rows] [paper]
"""

import sys

import numpy as np
import public_data
from map_speed import fair_map, open_tsne
from public_data import judge
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import unsee

JOBS = 1
SEEDS = range(5)


def row(*cells):
    texts = (cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def tables():
    heading("Data", "Map", "5-NN", "30-NN", "Trees", "Linear", "Other label", "Recall")
    for name, load in {
        "Adult: sex": judge.adult,
        "Adult's categories: sex": public_data.adult_categories,
        "Bank: marital": public_data.bank,
        "Students: sex": public_data.students,
        "Diabetes: age": public_data.diabetes,
    }.items():
        X, groups, label = load()
        has_ties = load is public_data.adult_categories
        for method in (fair_map,) if has_ties else (fair_map, open_tsne):
            Y = method(X, groups, JOBS)
            recall = "" if has_ties else judge.neighbor_recall(X, Y, groups)
            leakage = judge.map_leakage(Y, groups).values()
            linear = judge.probe_auc(
                make_pipeline(StandardScaler(), LogisticRegression()), Y, groups
            )
            row(name, method.__name__, *leakage, linear, judge.kept_auc(Y, label), recall)


def batches():
    heading("Cell lines", "5-NN", "30-NN", "Trees", "Cell type")
    X, batch, kind = public_data.cell_lines()
    Y = unsee.FairMap(random_state=0).fit_transform(X, kind, sensitive_features=batch)
    for code in np.unique(kind):
        leakage = judge.map_leakage(Y[kind == code], batch[kind == code]).values()
        row(f"Inside cell type {code}", *leakage, judge.kept_auc(Y, kind))


def new_rows():
    heading("New rows", "5-NN", "30-NN", "Trees", "Income")
    X, sex, income = judge.adult()
    old, new = np.split(np.random.default_rng(0).permutation(len(X))[:16_000], [10_000])
    model = unsee.FairMap(random_state=0, n_jobs=JOBS).fit(X[old], sensitive_features=sex[old])
    for name, given in {"With their sex": sex[new], "Without": None}.items():
        Y = model.transform(X[new], given)
        row(name, *judge.map_leakage(Y, sex[new]).values(), judge.kept_auc(Y, income[new]))


def paper():
    heading("f1_avg", *judge.PAPER_SETS, "mean")
    for model in (unsee.FairMap(), unsee.FairNeRV(), unsee.FairNeRV(kernel="gaussian")):
        name, medians = repr(model), []
        for X, groups, clusters in map(judge.paper_set, judge.PAPER_SETS):
            models = (model.set_params(random_state=seed) for seed in SEEDS)
            maps = (one.fit_transform(X, sensitive_features=groups) for one in models)
            medians.append(np.median([judge.fair_scale(Y, groups, clusters)[2] for Y in maps]))
        row(name, *medians, np.mean(medians))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, batches, new_rows, paper)}
    for name in sys.argv[1:] or parts:
        parts[name]()
