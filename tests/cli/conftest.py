"""A small table, and a way to run commands beside it."""

import numpy as np
import pandas as pd
import pytest

from unsee.cli import main


@pytest.fixture
def people(tmp_path, monkeypatch):
    """`height` gives away `sex`, and `pay` gives away `rich`."""
    n_rows, rng = 600, np.random.default_rng(0)
    sex, rich = rng.integers(2, size=(2, n_rows))
    frame = pd.DataFrame(
        {
            "code": [f"{i:05}" for i in range(n_rows)],
            "height": 165 + 15 * sex + rng.normal(0, 5, n_rows),
            "pay": 3000 + 2000 * rich + rng.normal(0, 400, n_rows),
            "age": rng.normal(40, 9, n_rows),
            "town": rng.choice(["Oslo", "Rome"], n_rows),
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
