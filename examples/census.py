"""Predict income from census rows in a scikit-learn pipeline, with and without hiding sex.

python examples/census.py adult.data census.png
"""

import argparse

from fairlearn.metrics import demographic_parity_difference
from plotting import HIDDEN_COLOURS, save, side_by_side
from sklearn.linear_model import LogisticRegression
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
earns_more, truth = (part["income"].to_numpy() == ">50K" for part in (train, test))
sex = test["sex"].to_numpy()

encoder = unsee.TableEncoder(ignore=["sex", "income"])
projections = {
    "No projection": None,
    "Hide sex, keep income": unsee.FairProjection(),
    "Hide sex": unsee.FairProjection(keep_y=False),
}

figure, axes = side_by_side(len(projections))
for axis, (title, projection) in zip(axes, projections.items(), strict=True):
    pipeline = make_pipeline(encoder, projection, LogisticRegression(solver="newton-cholesky"))
    attribute = {"fairprojection__sensitive_features": train["sex"]} if projection else {}
    predicted = pipeline.fit(train, earns_more, **attribute).predict(test)
    accuracy = (predicted == truth).mean()
    gap = demographic_parity_difference(truth, predicted, sensitive_features=sex)
    print(f"{title}: accuracy {accuracy:.3f}, demographic parity difference {gap:.3f}")

    rates = {group: 100 * predicted[sex == group].mean() for group in ("Female", "Male")}
    axis.bar_label(axis.bar(list(rates), rates.values(), color=HIDDEN_COLOURS), fmt="%.1f%%")
    axis.set(title=title, xlabel=f"Accuracy {accuracy:.1%}", ylim=(0, 30))
axes[0].set_ylabel("Predicted to earn over $50,000 (%)")
save(figure, arguments.picture)

audit = unsee.audit(
    encoder.transform(train),
    sensitive_features=train["sex"],
    transformer=unsee.FairProjection(),
    feature_names=encoder.get_feature_names_out(),
)
print(f"\nWhat still leaks after hiding sex:\n{audit}")
