"""`unsee map` with segments, copied columns and a picture."""

import json
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import openpyxl
import pandas as pd
import pytest

import unsee
from unsee.plotting.colors import segment_colors

HOSTILE = "=$\\x$<b>"


def test_segments_reach_the_text_the_json_the_output_and_new_rows(people, run):
    command = "map people.csv --hide sex --show rich --segments 2 --out m.csv --model m.unsee"
    printed = run(f"{command} --json a.json --copy age").out
    written, found = pd.read_csv("m.csv"), json.loads(Path("a.json").read_text())
    assert list(written) == ["row", "x", "y", "segment", "rich", "age"]
    assert len(found["segments"]) == 2
    for each in found["segments"]:
        own = people[written.segment == each["name"]]
        assert f"{each['name']} ({len(own)} rows" in printed
        assert each["n_rows"] == len(own)
        assert each["groups"]["sex"]["F"] == pytest.approx((own.sex == "F").mean())
    assert found["segments_cramers_v"]["sex"] < 0.1
    assert any("can reveal sex" in warning for warning in found["warnings"])

    unsee.save(unsee.load("m.unsee"), "again.unsee")
    run("apply again.unsee people.csv --out new.csv")
    new = pd.read_csv("new.csv")
    assert list(new) == list(written)
    assert (new.segment == written.segment).mean() > 0.9
    refitted = unsee.load("m.unsee")[1].set_params(max_leakage=1).fit(np.eye(9))
    assert refitted.partition_ is None


def test_a_workbook_and_a_picture_keep_text_as_text(people, run):
    people.rename(columns={"pay": HOSTILE}).drop(columns="town").to_csv("people.csv", index=False)
    command = "map people.csv --hide sex --ignore rich --no-audit --segments 2 --copy all"
    assert "can reveal sex" in run(f"{command} --out m.xlsx --picture m.svg").err
    rows, profiles = openpyxl.load_workbook("m.xlsx")
    assert [cell.value for cell in rows[1]][3:] == ["segment", "code", "height", HOSTILE, "age"]
    assert {cell.data_type for row in profiles for cell in row} == {"s", "n"}
    written, sizes = pd.read_excel("m.xlsx"), pd.read_excel("m.xlsx", "Segments")
    assert written.age.to_numpy() == pytest.approx(people.age)
    assert dict(written.segment.value_counts()) == dict(zip(sizes.segment, sizes.rows, strict=True))
    assert sizes.segment[0].startswith(HOSTILE)
    assert f"1. {sizes.segment[0]}" in ElementTree.parse("m.svg").getroot().itertext()


def test_a_picture_alone_shows_segments_and_leaves_the_output_as_it_was(people, run):
    run("map people.csv --max-leakage 1 --out m.csv --picture m.png")
    assert list(pd.read_csv("m.csv")) == ["row", "x", "y"]
    left = matplotlib.image.imread("m.png")[:, :1200, :3]
    for color in segment_colors(2):
        assert (np.abs(left - matplotlib.colors.to_rgb(color)).max(axis=2) < 0.22).sum() > 3000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--segments some", "or auto"),
        ("--segments 51", "from 1 to 50"),
        ("--picture m.jpg", "Use .png or .svg"),
        ("--picture absent/m.png", "Cannot write"),
        ("--picture m.png --model m.png", "--model and --picture"),
        ("--copy SEX", "is hidden"),
        ("--copy agee", "Did you mean 'age'"),
    ],
)
def test_mistakes_are_refused_before_the_work(people, run, arguments, message):
    assert message in run(f"map people.csv --hide sex --out o.csv {arguments}", status=2).err
    assert [path.name for path in Path().iterdir()] == ["people.csv"]


def test_an_array_cannot_hold_segments(people, run):
    assert "Use .csv" in run("map people.csv --hide sex --out o.npy --segments 2", status=2).err
