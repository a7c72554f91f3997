"""What logistic probes read from Adult after each projection, and how a floor can overfit.

python benchmarks/projection_leakage.py   (needs the public data in ../shared)
"""

import sys
import warnings
from importlib import import_module
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unsee import FairProjection, UnseeWarning
from unsee.labels import Quantity

FIT, TEST = slice(0, None, 2), slice(1, None, 2)
FRESH, OTHER_FRESH = slice(1, None, 4), slice(3, None, 4)


def probe(standardise):
    steps = [StandardScaler()] if standardise else []
    return make_pipeline(*steps, LogisticRegression(solver="newton-cholesky"))


def auc(X, label, train, test, standardise=False):
    model = probe(standardise).fit(X[train], label[train])
    return roc_auc_score(label[test], model.decision_function(X[test]))


def adult(judge):
    X, sex, income = judge.adult()
    tables = {"none": X}
    for method in ("balanced", "max_overlap", "kirchberger"):
        model = FairProjection(method).fit(X[FIT], income[FIT], sensitive_features=sex[FIT])
        tables[method] = model.transform(X)
    print(f"Adult: the floor is {model.leakage_floor_:.3f}.")
    print("| Method | Income | Sex | Standardised | Fresh rows | Fresh and standardised |")
    for method, table in tables.items():
        row = [auc(table, income, FIT, TEST)] + [
            auc(table, sex, *split, standardise)
            for split in [(FIT, TEST), (FRESH, OTHER_FRESH)]
            for standardise in (False, True)
        ]
        print(f"| {method} | {' | '.join(f'{value:.3f}' for value in row)} |")


def students(judge):
    table = pd.read_csv(judge.DATA / "tables/student-mat.csv", sep=";")
    grade, sex = table.pop("G3"), table.pop("sex").to_numpy() == "M"
    X = pd.get_dummies(table).to_numpy(float)
    for kind, kept in [("classes", grade), ("a quantity", [Quantity("G3", grade.to_numpy(float))])]:
        model = FairProjection().fit(X, kept, sensitive_features=sex)
        held_out = judge.probe_auc(probe(True), X @ model.kept_normals_.T, sex)
        print(f"Students, G3 as {kind}: floor {model.leakage_floor_:.2f}, held out {held_out:.2f}")


def main():
    sys.path.append(str(Path(__file__).resolve().parents[2] / "shared"))
    warnings.simplefilter("ignore", UnseeWarning)
    judge = import_module("judge")
    adult(judge)
    students(judge)


if __name__ == "__main__":
    main()
