"""Column types, what is set aside, and the features that come of the rest."""

import dataclasses
import json

import numpy as np
import polars as pl
import pytest

from unsee.errors import InputError, UnseeWarning
from unsee.labels import Classes, Quantity
from unsee.tables import (
    MAX_CATEGORIES,
    Table,
    TableEncoder,
    as_label,
    read_column,
    read_table,
    why_no_feature,
)


def column(cells, name="c", decimal=".", kind=None):
    cells = pl.Series([str(cell) for cell in cells])
    table = Table("t.csv", {name: cells}, np.arange(len(cells)) + 2, decimal, ())
    return read_column(table, name, kind)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "−2", "(3.5)", "-$4", "5%", "１２"], [1000, -2, -3.5, -4, 5, 12]),
        (["1,234", "12,34,567", "1'000"], [1234, 1234567, 1000]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1", "NA", "?", "", "None", "#DIV/0!", "-"], [1, *[None] * 6]),
        (["None", "Low", "n/a"], ["None", "Low", None]),
        (["+", "-"], ["+", "-"]),
        (["007", "12"], ["007", "12"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["0", "1", "2", "3+"] * 5, ["0", "1", "2", "3+"] * 5),
        ([*range(200), "V27", "E909"], [*map(str, range(200)), "V27", "E909"]),
    ],
)
def test_values(cells, expected):
    assert column(cells).to_series().to_list() == expected


def test_an_ambiguous_mark_is_not_guessed(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a;b\n1.234;1\n2.500;7\n")
    with pytest.raises(InputError, match=r"'1.234' in row 1 \(line 2\).*--decimal"):
        read_column(read_table(path), "a")
    assert read_column(read_table(path, decimal="."), "a").values.tolist() == [1.234, 2.5]
    path.write_text("a;b\n1.234;1,5\n2.500;7\n")
    assert read_column(read_table(path), "a").values.tolist() == [1234, 2500]


@pytest.mark.parametrize("word", ["about 40", "inf", "1e999"])
def test_a_stray_word_is_named_with_its_row(word):
    with pytest.warns(UnseeWarning, match=rf"'{word}' in row 3 \(line 4\)"):
        found = column([31, 52, word, 47])
    np.testing.assert_array_equal(found.values, [31, 52, np.nan, 47])


def test_a_kind_can_be_forced():
    assert column(["01", "02"], kind="numbers").values.tolist() == [1, 2]
    assert column([1, 2], kind="categories").levels == ("1", "2")


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("c", [5, 5, ""], "constant"),
        ("c", ["Oslo", "OSLO"], "constant"),
        ("c", ["", "NA"], "empty"),
        ("c", range(1, 31), "ID"),
        ("patient_nbr", [i * i // 2 for i in range(30)], "ID"),
        ("c", [f"P{i}" for i in range(30)], "ID"),
        ("c", ["2024-01-31", "1 Feb 2024"] * 3, "dates"),
        ("c", ["Not seen at the nest", "Came back a day late", "", ""], "free text"),
        ("c", ["Neither agree nor disagree", "I do not agree at all"] * 3, None),
        ("c", ["yes", "", ""], None),
        ("weight", [i * i for i in range(30)], None),
        ("ward_id", [1, 2, 3] * 10, None),
    ],
)
def test_what_is_set_aside(name, cells, reason):
    assert why_no_feature(column(cells, name)) == reason


def test_labels_are_classes_or_quantities():
    assert isinstance(as_label(column([1, 2] * 10)), Classes)
    assert isinstance(as_label(column(np.linspace(0, 1, 20))), Quantity)
    assert as_label(column(["b", "?", "a"])).codes.tolist() == [1, -1, 0]


def test_encoder_by_hand():
    columns = [column([10, "", 30, 20], "n"), column(["b", "a", "?", "b"])]
    encoder = TableEncoder.fit(columns)
    X = encoder.transform(columns)
    assert encoder.feature_names == ["n", "c=a", "c=b", "c=(missing)"]
    np.testing.assert_allclose(X[:, 0], np.array([-1, 0, 1, 0]) * 2**0.5, atol=1e-12)
    np.testing.assert_array_equal(X[:, 1:], np.eye(3)[[1, 0, 2, 1]])
    np.testing.assert_allclose(encoder.to_own_units(X)[:, 0], [10, 20, 30, 20])
    unscaled = TableEncoder.fit(columns, scale=False).transform(columns)
    np.testing.assert_allclose(unscaled[:, 0], [10, 20, 30, 20])
    assert json.loads(json.dumps(dataclasses.asdict(encoder)))["parts"][1]["levels"] == ["a", "b"]


def test_encoder_matches_other_columns_by_name_and_spelling():
    encoder = TableEncoder.fit([column([1, 3], "n"), column(["no", "yes"])])
    X = encoder.transform([column(["YES.", "maybe"]), column([2, 4], "n")])
    np.testing.assert_allclose(X, [[0, 0, 1], [2, 0, 0]], atol=1e-12)
    with pytest.raises(InputError, match="column 'n' that holds numbers"):
        encoder.transform([column(["no"])])


def test_rare_categories_share_a_feature():
    cells = [f"k{i}" for i in range(MAX_CATEGORIES)] * 2 + ["a", "b", "c"]
    encoder = TableEncoder.fit([column(cells)])
    assert encoder.feature_names[-1] == "c=(other)"
    assert encoder.transform([column(cells)]).sum(axis=0).tolist() == [2] * MAX_CATEGORIES + [3]


def test_adult_has_the_yardsticks_features(shared, judge):
    names = judge.ADULT_COLUMNS.split(",")
    table = read_table(shared / "data/tables/adult.data", names=names)
    columns = [read_column(table, name) for name in names if name not in ("sex", "income")]
    X, expected = TableEncoder.fit(columns).transform(columns), judge.adult()[0]
    expected[:, :6] *= np.sqrt(len(X) / (len(X) - 1))
    key = np.random.default_rng(0).normal(size=len(X))
    ours, theirs = (matrix[:, np.argsort(key @ matrix)] for matrix in (X, expected))
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize(
    ("file", "has_header", "shape", "n_numbers", "n_aside"),
    [
        ("adult.test", False, (16281, 15), 6, 0),
        ("german.data", False, (1000, 21), 8, 0),
        ("bank.csv", True, (4521, 17), 7, 0),
        ("student-mat.csv", True, (395, 33), 16, 0),
        ("penguins_raw.csv", True, (344, 17), 6, 6),
        ("cell_lines.csv", True, (2370, 25), 22, 1),
        ("diabetic_data.csv.gz", True, (101766, 50), 8, 4),
    ],
)
def test_published_tables(shared, file, has_header, shape, n_numbers, n_aside):
    names = None if has_header else [f"c{i}" for i in range(shape[1])]
    table = read_table(shared / "data/tables" / file, names=names)
    columns = [read_column(table, name) for name in table.cells]
    features = [found for found in columns if not why_no_feature(found)]
    assert (table.n_rows, len(columns)) == shape
    assert len(columns) - len(features) == n_aside
    assert sum(hasattr(found, "values") for found in features) == n_numbers
