"""The report in a real browser with no network, and as a file."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import unsee

HOSTILE = "</script><img src=x onerror=alert(1)>"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# The software renderer that stands in for a graphics card reports its own speed.
DRIVER_NOTE = "GPU stall due to ReadPixels"


def make_audit(n_rows):
    """The last row stands apart, at the top right of the map, and the first at the bottom left."""
    X, group, cluster = unsee.datasets.make_syn(n_rows)
    Y = X[:, 3:].copy()
    Y[[0, -1]] = [[-20, -20], [20, 20]]
    return unsee.audit(
        pd.DataFrame(X[:, :3] if n_rows > 1000 else X).add_prefix(HOSTILE),
        sensitive_features={f"{HOSTILE} group": np.array([HOSTILE, "b", "c"])[group]},
        show={"left": cluster == 1, "amount": np.where(cluster, X[:, 4], np.nan)},
        ids={"id": [*map(str, range(n_rows - 1)), HOSTILE]},
        result=Y,
    )


@pytest.fixture(scope="module")
def audit():
    return make_audit(200)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Open an audit's report. Afterwards, it must not have complained, asked or fetched."""
    context, events = browser.new_context(offline=True), []

    def visit(audit, width=1200):
        path = tmp_path / "report.html"
        audit.to_html(path)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("dialog", lambda dialog: (events.append("dialog"), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == path.as_uri() or events.append(asked.url))
        page.goto(path.as_uri())
        expect(page.locator(".map[data-drawn]")).to_have_count(2, timeout=60_000)
        return page

    yield visit
    context.close()
    assert [event for event in events if DRIVER_NOTE not in event] == []


def hover_last_row(page):
    plot = page.locator(".map").last
    plot.scroll_into_view_if_needed()
    x, y = plot.evaluate(
        """plot => ["x", "y"].map(name => {
            const axis = plot._fullLayout[name + "axis"];
            const place = axis.l2p(Math.max(...plot.data[0][name]));
            return plot.getBoundingClientRect()[name] + axis._offset + place;
        })"""
    )
    page.mouse.move(x - 3, y + 3)
    page.mouse.move(x - 1, y + 1)


def fills(page):
    points = page.locator(".map").last.locator(".point")
    return points.evaluate_all("points => points.map(point => point.style.fill)")


def test_the_maps_draw_recolour_zoom_and_name_a_row(visit, audit):
    page = visit(audit)
    assert (len(fills(page)), len(set(fills(page)))) == (200, 3)
    page.select_option("#color", "left (shown)")
    expect(page.locator("#legend button")).to_have_text(["False", "True"])
    assert len(set(fills(page))) == 2
    page.select_option("#color", "amount (shown)")
    expect(page.locator("#legend")).to_contain_text("missing")
    assert len(set(fills(page))) > 20

    hover_last_row(page)
    expect(page.locator("#tooltip strong")).to_have_text(f"id {HOSTILE}")
    expect(page.locator("#tooltip")).to_contain_text(f"{HOSTILE} group: ")

    box = page.locator(".map").last.bounding_box()
    span = "document.querySelectorAll('.map')[1].layout.xaxis.range.reduce((a, b) => b - a)"
    whole = page.evaluate(span)
    page.mouse.move(box["x"] + 200, box["y"] + 180)
    page.mouse.down()
    page.mouse.move(box["x"] + 280, box["y"] + 260, steps=3)
    page.mouse.up()
    page.wait_for_function(f"{span} < {whole / 2}")


def test_hostile_text_stays_text_and_fits_a_phone(visit, audit):
    page = visit(audit, width=360)
    assert page.locator("main section").first.get_attribute("class").startswith("verdict")
    for place in ("h1", ".verdict", "#color", "#legend", "#probes", "#curves", "#columns", "dl"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator(".notice").first).to_contain_text("contains the hidden values")


def test_a_large_map_draws_with_webgl(visit):
    page = visit(make_audit(2100))
    plot = page.locator(".map").last
    assert plot.evaluate("plot => plot.data[0].type") == "scattergl"
    before = plot.screenshot()
    page.select_option("#color", "left (shown)")
    assert plot.screenshot() != before
    hover_last_row(page)
    expect(page.locator("#tooltip strong")).to_have_text(f"id {HOSTILE}")


def test_the_notebook_view_has_no_script_and_no_rows(audit):
    html = audit._repr_html_()
    assert "What each probe reads" in html
    assert "<script" not in html
    assert "<img" not in html


def test_a_notebooks_own_styles_do_not_hide_the_verdict(browser):
    audit = unsee.audit(np.zeros((1000, 1)), sensitive_features=np.arange(1000) % 2)
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_content(
            "<style>.hidden { display: none !important }</style>" + audit._repr_html_()
        )
        expect(page.get_by_role("heading", name="Hidden")).to_be_visible()


def test_text_cannot_steer_a_terminal():
    X, group, _ = unsee.datasets.make_syn(40)
    assert "a\\x1b[2J leaks" in str(unsee.audit(X, sensitive_features={"a\x1b[2J": group}))


@pytest.mark.parametrize("shape", [(3, 1), (4, 6), (30, 2)])
def test_a_report_of_next_to_nothing(tmp_path, shape):
    audit = unsee.audit(np.ones(shape), sensitive_features=np.arange(shape[0]) % 2)
    audit.to_html(tmp_path / "report.html")
    assert "Too few rows to tell" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_path_that_cannot_be_written_is_named(audit, tmp_path):
    with pytest.raises(unsee.InputError, match="Cannot write"):
        audit.to_html(tmp_path / "absent" / "report.html")
