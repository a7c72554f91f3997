"""The commands as a user meets them: files, output and exit statuses."""

import io
import os
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from unsee import UnseeWarning, progress
from unsee.auditing import Reading
from unsee.cli import main, terminal
from unsee.cli.map_summary import print_map_summary
from unsee.cli.summary import Outcome
from unsee.labels import Classes

N_ROWS = 600


@pytest.fixture
def people(tmp_path, monkeypatch):
    """`height` gives away `sex`, and `pay` gives away `rich`."""
    rng = np.random.default_rng(0)
    sex, rich = rng.integers(2, size=(2, N_ROWS))
    frame = pd.DataFrame(
        {
            "code": [f"{i:05}" for i in range(N_ROWS)],
            "height": 165 + 15 * sex + rng.normal(0, 5, N_ROWS),
            "pay": 3000 + 2000 * rich + rng.normal(0, 400, N_ROWS),
            "age": rng.normal(40, 9, N_ROWS),
            "town": rng.choice(["Oslo", "Rome"], N_ROWS),
            "sex": np.where(sex, "M", "F"),
            "rich": np.where(rich, "=yes", "no"),
        }
    )
    monkeypatch.chdir(tmp_path)
    frame.to_csv("people.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def scores(output, name):
    """Linear before and after, then nonlinear before and after."""
    row = re.search(rf"^{name} +(?:hidden|kept|shown) +(.*)$", output, re.MULTILINE)
    return [float(cell) for cell in row[1].split()]


def test_project_hides_and_keeps(people, run):
    result = run("project people.csv --hide sex --keep rich --id code --out clean.csv")
    clean = pd.read_csv("clean.csv", dtype={"code": str})
    assert list(clean) == ["code", "height", "pay", "age", "town=Oslo", "town=Rome", "rich"]
    assert clean.code.equals(people.code)
    assert clean.rich.equals(people.rich.replace("=yes", "'=yes"))
    assert clean.pay.mean() == pytest.approx(people.pay.mean())
    assert abs(np.corrcoef(clean.height, people.sex == "M")[0, 1]) < 0.1
    assert scores(result.out, "sex")[0] > 0.95 > 0.6 > scores(result.out, "sex")[1]
    assert scores(result.out, "rich")[1] > 0.98
    assert "The floor is 0.5" in result.out
    assert "Read 600 rows" in result.err


def test_project_admits_what_trees_still_read(people, run):
    people["age"] = (people.age - 40) * np.where(people.sex == "M", 10, 1)
    people.to_csv("people.csv", index=False)
    assert "Nonlinear models still read sex" in run("project people.csv --hide sex --out o").out


def test_a_shown_label_changes_nothing_and_its_loss_is_told(people, run):
    people.assign(tall=people.height > 172).to_csv("people.csv", index=False)
    shown = run("project people.csv --hide sex --show tall --out shown.csv")
    ignored = run("project people.csv --hide sex --ignore tall --out ignored.csv")
    assert pd.read_csv("shown.csv").drop(columns="tall").equals(pd.read_csv("ignored.csv"))
    assert re.search("Warning: tall fell .* --keep", shown.out)
    assert "Set aside: code (ID)" in ignored.err


def test_whole_numbers_can_be_hidden_as_an_amount(people, run):
    people.assign(band=people.height // 5).to_csv("people.csv", index=False)
    command = "project people.csv --hide band --out clean.csv"
    assert re.search(r"'band' is read as \d+ classes", run(command).err)
    assert "in the right order" in run(f"{command} --numbers band").out


def test_subgroups_are_listed(people, run):
    people.loc[:2, "town"] = "Bern"
    people.to_csv("people.csv", index=False)
    result = run("project people.csv --hide sex --keep rich --within town --out clean.csv")
    assert re.search(r"sex within Oslo \(\d+ rows\): floor 0\.5", result.out)
    assert "sex within Bern (3 rows): too small" in result.out
    assert "town=Oslo" in pd.read_csv("clean.csv")


def test_an_impossible_request_exits_with_3(people, run, tmp_path):
    people.assign(title=people.sex.map({"M": "Mr", "F": "Ms"})).to_csv("people.csv", index=False)
    result = run("project people.csv --hide sex --keep title --out clean.csv", status=3)
    assert "'title'" in result.err
    assert not (tmp_path / "clean.csv").exists()


def test_map_writes_a_row_for_each_row(people, run):
    result = run("map people.csv --hide sex --show rich --out map.csv --jobs 1")
    found = pd.read_csv("map.csv")
    assert list(found) == ["row", "x", "y", "rich"]
    assert found.row.tolist() == list(range(1, N_ROWS + 1))
    assert scores(result.out, "sex")[3] < 0.62
    assert scores(result.out, "rich")[3] > 0.9


@pytest.mark.parametrize(
    ("score", "margin", "verdict"),
    [(0.54, 0.02, "within the limit"), (0.6, 0.02, "still shows"), (0.6, 0.6, "too few rows")],
)
def test_a_maps_verdict(capsys, score, margin, verdict):
    label = Classes("sex", np.arange(20) % 2, ("F", "M"))
    reading = Reading(0.5, score, margin, 20, ())
    print_map_summary([Outcome(label, "hidden", reading, reading)], max_leakage=0.55)
    assert verdict in capsys.readouterr().out


def test_demo_hides_the_groups_and_keeps_the_clusters(run):
    output = run("demo").out
    assert scores(output, "sensitive")[2] > 0.99 > 0.6 > scores(output, "sensitive")[3]
    assert scores(output, "cluster")[3] > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("people.csv --hide sexx --out o.csv", "Did you mean 'sex'?"),
        ("people.csv --hide sex,rich --out o.csv", "Repeat the option"),
        ("people.csv --hide sex --show SEX --out o.csv", "--hide and --show"),
        ("people.csv --hide sex --id sex --out o.csv", "--hide and --id"),
        ("people.csv --hide code --out o.csv", "600 classes"),
        ("people.csv --hide sex --out people.csv", "is the input"),
        ("absent.csv --hide sex --out o.csv", "Cannot read absent.csv"),
        ("people.csv --out o.csv", "--hide"),
        ("people.csv --hide sex --out o.csv --seed -1", "--seed"),
        ("people.csv --hide sex --out o.csv --colour", "--colour"),
    ],
)
@pytest.mark.parametrize("command", ["map", "project"])
def test_bad_input_exits_with_2(people, run, tmp_path, command, arguments, message):
    result = run(f"{command} {arguments}", status=2)
    assert message in result.err.splitlines()[-1]
    assert not result.out
    assert not (tmp_path / "o.csv").exists()


def test_interruption_is_quiet(people, run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("unsee.cli.loading.load", interrupt)
    assert run("project people.csv --hide sex --out o.csv", status=130).err == "Interrupted.\n"


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "unsee", "demo"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_help_imports_nothing_heavy():
    script = "import sys, unsee.cli; unsee.cli.main(['map', '--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script]).decode().split()
    assert "--max-leakage" in words
    assert not {"numpy", "polars", "sklearn", "numba"} & set(words)


def test_warnings_are_plain_lines_that_cannot_steer_the_terminal(capsys):
    with terminal.plain_warnings():
        warnings.warn("[red]a\x1b[2Jb", UnseeWarning, stacklevel=1)
    assert capsys.readouterr().err == "Warning: [red]a\\x1b[2Jb\n"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.showing_progress():
        progress.report("placing [b]rows", 1, 4)
    assert ("Placing [b]rows" in stream.getvalue()) == is_terminal
