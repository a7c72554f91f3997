"""The public data sets and the independent yardsticks, read in place from `../shared`."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

SHARED = Path(__file__).resolve().parents[2] / "shared"
TABLES = SHARED / "data/tables"

if not (SHARED / "judge.py").exists():
    sys.exit(f"This benchmark needs the public data and judge.py in {SHARED}.")
sys.path.append(str(SHARED))
judge, judge_features = map(import_module, ["judge", "judge_features"])


def encode(table, hidden, label, drop=()):
    """Standardised numbers and one-hot categories, and the codes of two columns."""
    features = table.drop(columns=[hidden, label, *drop])
    numbers = features.select_dtypes("number")
    columns = [(numbers - numbers.mean()) / numbers.std()]
    for name, cells in features.drop(columns=numbers.columns).items():
        common = cells.isin(cells.value_counts().index[:50])
        columns.append(pd.get_dummies(cells.where(common, "other"), prefix=name))
    codes = (pd.factorize(table[name], sort=True)[0] for name in (hidden, label))
    return np.hstack(columns).astype(float), *codes


def adult_categories():
    names = judge.ADULT_COLUMNS.split(",")
    table = pd.read_csv(TABLES / "adult.data", names=names, skipinitialspace=True)
    return encode(table.select_dtypes(exclude="number"), "sex", "income")


def bank():
    return encode(pd.read_csv(TABLES / "bank.csv", sep=";"), "marital", "y")


def german():
    """Column 8 joins sex with marital status, and column 20 says whether the credit was good."""
    table = pd.read_csv(TABLES / "german.data", sep=" ", header=None)
    table[8] = table[8].isin(["A92", "A95"])
    return encode(table, 8, 20)


def students():
    return encode(pd.read_csv(TABLES / "student-mat.csv", sep=";"), "sex", "higher")


def diabetes():
    table = pd.read_csv(TABLES / "diabetic_data.csv.gz", keep_default_na=False, low_memory=False)
    return encode(table, "age", "readmitted", drop=["encounter_id", "patient_nbr"])


def cell_lines():
    table = pd.read_csv(TABLES / "cell_lines.csv")
    codes = (pd.factorize(table[name], sort=True)[0] for name in ("dataset", "cell_type"))
    return table.filter(regex="^X").to_numpy(), *codes


def judged_table(name):
    """One of the judge's tables, encoded as the others are."""
    features, groups, label = judge_features.table(name)
    return encode(features.assign(hidden=groups, label=label), "hidden", "label")


def batches():
    """Each set of cells by its file's name: components, batch and cell type."""
    for file, batch, kind in [
        ("tables/cell_lines.csv", "dataset", "cell_type"),
        ("cells/pancreas_500.csv", "tech", "celltype"),
        ("cells/mixology_rnamix.csv", "protocol", "label"),
        ("cells/pbmc_symphony.csv", "donor", "cell_type"),
        ("cells/mixology_lines.csv", "protocol", "label"),
    ]:
        table = pd.read_csv(SHARED / "data" / file)
        codes = (pd.factorize(table[name], sort=True)[0] for name in (batch, kind))
        yield Path(file).stem, table.filter(regex=r"^(X|PC)\d").to_numpy(), *codes
