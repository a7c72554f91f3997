"""Everything in `released.json` still works as it did. That file may only grow."""

import json
from pathlib import Path

import pytest
from interface.surface import describe

RELEASED = json.loads((Path(__file__).parent / "released.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def current():
    return describe()


@pytest.mark.parametrize("section", ["names", "json"])
def test_names_and_keys_stay(current, section):
    for name, members in RELEASED[section].items():
        assert set(members) <= set(current[section][name]), name


@pytest.mark.parametrize("section", ["signatures", "flags"])
def test_calls_stay_valid_and_keep_their_defaults(current, section):
    for name, released in RELEASED[section].items():
        now = current[section][name]
        for key, form in released.items():
            # A required argument may gain a default.
            assert form in (now[key], now[key].partition(" = ")[0]), f"{name}: {key}"
        added = [form for key, form in now.items() if key not in released]
        assert all(" = " in form or form.startswith("var_") for form in added), name
