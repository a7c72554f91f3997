"""How a projection's floor overfits when a kept label has many classes and few rows.

python benchmarks/projection_floor.py
"""

import pandas as pd
from public_data import TABLES, judge
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unsee import FairProjection

table = pd.read_csv(TABLES / "student-mat.csv", sep=";")
grade, sex = table.pop("G3"), table.pop("sex").to_numpy() == "M"
X = pd.get_dummies(table).to_numpy(float)
probe = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))
for kind, kept in [("classes", grade), ("a quantity", grade / grade.std())]:
    model = FairProjection().fit(X, kept, sensitive_features=sex)
    held_out = judge.probe_auc(probe, X @ model.kept_normals_.T, sex)
    print(f"Students, G3 as {kind}: floor {model.leakage_floor_:.2f}, held out {held_out:.2f}")
