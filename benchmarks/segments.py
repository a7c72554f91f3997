"""Segments: known kinds recovered, the mix of the groups, agreement between seeds, and time.

The seeds start at 100, apart from those on which the method's constants were chosen.
"""

import contextlib
import io
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from public_data import TABLES, judge
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import unsee
from unsee.cli import main

SEEDS = range(100, 105)
PUBLIC = {
    "bank.csv": ("marital", "y", None),
    "adult.data": ("sex", "income", judge.ADULT_COLUMNS),
    "compas.csv": ("race", "two_year_recid", None),
}


def mapped(table, hidden, shown, seed):
    X = unsee.TableEncoder(ignore=[hidden, shown]).fit_transform(table)
    Y = unsee.FairMap(random_state=seed).fit_transform(X, sensitive_features=table[hidden])
    roles = {"sensitive_features": table[[hidden]], "show": table[[shown]]}
    return Y, unsee.segments(Y, table, **roles, random_state=seed)


def agreement(labelings):
    return np.mean([adjusted_rand_score(*pair) for pair in combinations(labelings, 2)])


def generated():
    syn, customers = [], []
    for seed in SEEDS:
        X, group, cluster = unsee.datasets.make_syn(1000, seed)
        Y = unsee.FairMap(random_state=seed).fit_transform(X, sensitive_features=group)
        syn.append(adjusted_rand_score(cluster, unsee.segments(Y, X, random_state=seed).labels))
        table, kind = unsee.datasets.make_customers(2000, seed)
        customers.append(adjusted_rand_score(kind, mapped(table, "sex", "left", seed)[1].labels))
    print(f"Lowest adjusted Rand index: Syn {min(syn):.3f}, customers {min(customers):.3f}")


def public(file, hidden, shown, names):
    table = unsee.read_table(TABLES / file, names=names)
    maps, found = zip(*(mapped(table, hidden, shown, seed) for seed in SEEDS), strict=True)
    counts = [len(each) for each in found]
    k_means = [
        KMeans(int(np.median(counts)), n_init=10, random_state=0).fit_predict(Y) for Y in maps
    ]
    print(
        f"{file}: {counts} segments, highest Cramér's V "
        f"{max(each.association[hidden] for each in found):.3f}, agreement "
        f"{agreement([each.labels for each in found]):.2f} (k-means {agreement(k_means):.2f})"
    )


def cost(file, hidden, shown, names):
    """CPU time of the command, with the libraries already imported, which raises the ratio."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["map", str(TABLES / file), "--hide", hidden, "--show", shown, "--jobs", "1"]
        command += ["--out", str(Path(folder, "map.csv")), *(["--names", names] if names else [])]
        seconds = []
        for extra in 3 * (["--segments", "auto"], []):
            start, quiet = time.process_time(), io.StringIO()
            with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
                assert main([*command, *extra]) == 0, quiet.getvalue()
            seconds.append(time.process_time() - start)
    ratio = min(seconds[::2]) / min(seconds[1::2])
    print(f"{file}: with segments, {ratio:.2f} times the command's time")


if __name__ == "__main__":
    generated()
    for file, roles in PUBLIC.items():
        public(file, *roles)
        cost(file, *roles)
