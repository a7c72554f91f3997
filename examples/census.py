"""Predict income from census rows in a scikit-learn pipeline, with and without hiding sex.

python examples/census.py adult.data census.png
"""

import argparse

from fairlearn.metrics import demographic_parity_difference
from plotting import HIDDEN_COLOURS, save, side_by_side
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import unsee

COLUMNS = (
    "age,workclass,fnlwgt,education,education_num,marital_status,occupation,relationship,"
    "race,sex,capital_gain,capital_loss,hours_per_week,native_country,income"
)

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", help="adult.data, from the UCI repository")
parser.add_argument("picture")
arguments = parser.parse_args()

people = unsee.read_table(arguments.data, names=COLUMNS.split(","))
train, test = train_test_split(people, test_size=0.3, random_state=0)
X_train, X_test = (part.drop("sex", "income") for part in (train, test))
earns_more, truth = (part["income"].to_numpy() == ">50K" for part in (train, test))
sex = test["sex"].to_numpy()


def pipeline(*first):
    trees = HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=15, random_state=0)
    return make_pipeline(*first, unsee.TableEncoder(), trees)


plain = pipeline().fit(X_train, earns_more)
fair = pipeline(unsee.FairRepair(random_state=0))
fair.fit(X_train, earns_more, fairrepair__sensitive_features=train["sex"])
repaired = fair[0].transform(X_test, sex)
predictions = {
    "No repair": plain.predict(X_test),
    "Repaired, sex not given": fair.predict(X_test),
    "Repaired, sex given": fair[1:].predict(repaired),
}

figure, axes = side_by_side(len(predictions))
for axis, (title, predicted) in zip(axes, predictions.items(), strict=True):
    accuracy = (predicted == truth).mean()
    gap = demographic_parity_difference(truth, predicted, sensitive_features=sex)
    print(f"{title}: accuracy {accuracy:.3f}, demographic parity difference {gap:.3f}")

    rates = {group: 100 * predicted[sex == group].mean() for group in ("Female", "Male")}
    axis.bar_label(axis.bar(list(rates), rates.values(), color=HIDDEN_COLOURS), fmt="%.1f%%")
    axis.set(title=title, xlabel=f"Accuracy {accuracy:.1%}", ylim=(0, 30))
axes[0].set_ylabel("Predicted to earn over $50,000 (%)")
save(figure, arguments.picture)

audit = unsee.audit(X_test, sensitive_features=test["sex"], result=repaired)
print(f"\nWhat probes read from the repaired test rows:\n{audit}")
