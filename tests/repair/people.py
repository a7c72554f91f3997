"""Generated people, and a reader of their group that the repair knows nothing of."""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score


def make_people(n_rows=6000, seed=0):
    """`sex` shows in the job, the height, the gaps of `bonus`, and in how hours go with age."""
    rng = np.random.default_rng(seed)
    sex = rng.random(n_rows) < 0.4
    skill, age = rng.normal(size=n_rows), rng.integers(20, 60, n_rows)
    job = np.where(rng.random(n_rows) < 0.2 + 0.5 * sex, "nurse", "driver")
    job = np.where(skill > 1, "doctor", job)
    table = pd.DataFrame(
        {
            "age": age,
            "height": rng.normal(178 - 12 * sex, 7).round(1),
            "job": job,
            "degree": np.where(job == "doctor", "medicine", rng.choice(["none", "arts"], n_rows)),
            "grade": (60 + 10 * skill).round(),
            "hours": rng.normal(38 + np.where(sex, 1, -1) * (age - 40) / 3, 3).round().astype(int),
            "bonus": np.where(
                rng.random(n_rows) < 0.1 + 0.4 * sex, np.nan, 50 * rng.poisson(4, n_rows)
            ),
            "town": rng.choice(["Oslo", "Rome", "Lima"], n_rows),
        }
    )
    rich = skill - 0.8 * sex + rng.normal(0, 0.5, n_rows) > 0
    return table, np.where(sex, "F", "M"), rich


def readability(data, label):
    """The two-sided AUC of extremely randomised trees, trained on half of the rows."""
    X = pd.get_dummies(pd.DataFrame(data)).astype(float).fillna(-1e6).to_numpy()
    label = np.asarray(label)
    forest = ExtraTreesClassifier(30, min_samples_leaf=10, max_features=0.5, random_state=0)
    scores = forest.fit(X[::2], label[::2]).predict_proba(X[1::2])
    aucs = [roc_auc_score(label[1::2] == c, scores[:, k]) for k, c in enumerate(forest.classes_)]
    return 0.5 + abs(np.mean(aucs) - 0.5)
