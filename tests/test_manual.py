"""The code in the README and the manual runs as printed, and their links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unsee.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def people(tmp_path, monkeypatch):
    """The files that the pages speak of."""
    rng = np.random.default_rng(0)
    sex, income = rng.integers(2, size=(2, 600))
    table = pd.DataFrame(
        {
            "height": rng.normal(165 + 12 * sex, 6),
            "hours": rng.normal(30 + 12 * income, 5),
            "age": rng.normal(40, 9, 600),
            "town": rng.choice(["Oslo", "Rome"], 600),
            "sex": np.where(sex, "M", "F"),
            "income": np.where(income, "high", "low"),
        }
    )
    monkeypatch.chdir(tmp_path)
    table.to_csv("people.csv", index=False)
    table.to_parquet("people.parquet")
    table[:20].drop(columns="sex").to_csv("later.csv", index=False)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page)])
def test_the_code_runs(name, people):
    scope = {}
    for language, code in blocks(PAGES[name]):
        if language == "sh":
            for line in code.splitlines():
                assert main(shlex.split(line.removeprefix("unsee "))) == 0, line
        elif code.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(code, scope, name, name, 0)
            assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
            scope = session.globs
        else:
            exec(code, scope)


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
