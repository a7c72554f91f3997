"""The explorer in a real browser, on a table whose names and cells are hostile."""

import io

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from playwright.sync_api import expect

import unsee
from unsee.plotting.colors import PALETTE, RAMP

HOSTILE = "</script><img src=x onerror=alert(1)>"
FORMULA = '=1+"a",b'
N_ROWS = 300


@pytest.fixture(scope="module")
def table():
    """A third of the rows lie on the right of the map, and the last alone in its top corner."""
    rng, right = np.random.default_rng(0), np.arange(N_ROWS) >= 200
    cells = {
        "@id": [*(f"p{row:03}" for row in range(N_ROWS - 1)), HOSTILE],
        HOSTILE: np.where(right, FORMULA, "plain"),
        "debt": np.where(np.arange(N_ROWS) % 7, rng.normal(size=N_ROWS).round(3), np.nan),
        "sex": rng.choice(["<i>", "f"], N_ROWS),
        "x": rng.uniform(0, 3, N_ROWS) + 6 * right,
        "y": rng.uniform(0, 4, N_ROWS),
    }
    table = pd.DataFrame(cells)
    table.loc[[0, N_ROWS - 1], ["x", "y"]] = [[0, 0], [10, 5]]
    return table


@pytest.fixture(scope="module")
def report(table, tmp_path_factory):
    Y, roles = table[["x", "y"]], {"sensitive_features": table[["sex"]], "ids": table[["@id"]]}
    segments = unsee.segments(Y, table.drop(columns=["x", "y"]), 2, **roles)
    path = tmp_path_factory.mktemp("explorer") / "report.html"
    unsee.audit(Y[["y", "x"]], result=Y, **roles).to_html(path, segments=segments)
    return path


def on_screen(page, x, y):
    """Where a point of the last map is drawn, which fills 94 % of the canvas's width."""
    box = page.locator(".map").last.bounding_box()
    scale = 0.094 * (box["width"] - 2)
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return middle[0] + scale * (x - 5), middle[1] - scale * (y - 2.5)


def lasso(page, corners):
    page.mouse.move(*on_screen(page, *corners[0]))
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*on_screen(page, *corner))
    page.mouse.up()


def pixels(png, color):
    image = matplotlib.image.imread(io.BytesIO(png))[..., :3]
    return int((np.abs(image - to_rgb(color)).max(axis=2) < 0.02).sum())


def drawn(page, color, which=1):
    return pixels(page.locator(".map").nth(which).screenshot(), color)


def download(page, button):
    with page.expect_download() as started:
        page.click(button)
    return started.value.path().read_bytes()


def test_any_column_colours_the_map_and_a_row_shows_its_values(visit, report, table):
    page = visit(report)
    page.uncheck("#names")
    assert drawn(page, PALETTE[0]) > 1.5 * drawn(page, PALETTE[1]) > 0
    page.select_option("#color", HOSTILE)
    expect(page.locator("#legend button")).to_have_text([FORMULA, "plain"])
    assert drawn(page, PALETTE[1]) > 1.5 * drawn(page, PALETTE[0]) > 0
    page.select_option("#color", "debt")
    expect(page.locator("#legend button")).to_have_text(["missing"])
    assert drawn(page, RAMP[0]) > drawn(page, PALETTE[0]) == 0

    page.mouse.move(*on_screen(page, 10, 5))
    last = table.iloc[-1]
    expect(page.locator("#tooltip strong")).to_have_text(f"@id {HOSTILE}")
    values = [f"sex: {last.sex}", f"{HOSTILE}: {FORMULA}", f"debt: {last.debt}"]
    assert page.locator("#tooltip div").all_text_contents()[1:] == values
    assert page.locator("img").count() == 0


def test_a_lasso_is_described_shared_and_saved(visit, report, table):
    page = visit(report)
    lasso(page, [(4.5, -0.5), (10.2, -0.5), (10.2, 5.5), (4.5, 5.5)])
    own = table[200:]
    expect(page.locator("#count")).to_have_text("100 rows selected (33%)")
    expect(page.locator("#summary li")).to_have_text([f"{HOSTILE}: {FORMULA} (100%, elsewhere 0%)"])
    shares = (own.sex == "f").mean(), (table.sex == "f").mean()
    expect(page.locator("#summary .mix")).to_contain_text(
        "f {:.0%} (all rows {:.0%})".format(*shares)
    )
    assert drawn(page, PALETTE[1], which=0) > drawn(page, PALETTE[0], which=0) == 0

    saved = pd.read_csv(io.BytesIO(download(page, "#csv")))
    assert list(saved) == ["'@id", "segment", HOSTILE, "debt"]
    assert saved["'@id"].tolist() == own["@id"].tolist()
    assert set(saved[HOSTILE]) == {f"'{FORMULA}"}
    np.testing.assert_array_equal(saved.debt, own.debt)
    picture = download(page, "#png")
    assert pixels(picture, PALETTE[1]) > 4 * drawn(page, PALETTE[1])


def test_search_and_the_table_select_rows(visit, report):
    page = visit(report)
    for text, count in [("p007", "1 row "), ("P01", "10 rows"), ("plain", "200 rows"), ("?", "No")]:
        page.fill("#search", text)
        expect(page.locator("#count")).to_contain_text(count)
    page.fill("#search", "<img")
    expect(page.locator("#summary strong")).to_have_text(f"@id {HOSTILE}")
    page.locator("#segments button").last.click()
    expect(page.locator("#count")).to_contain_text("100 rows selected")
    assert page.locator("img").count() == 0


def test_the_keyboard_moves_zooms_and_selects(visit, report, table):
    page = visit(report)
    page.locator(".map").last.focus()
    scale = on_screen(page, 1, 0)[0] - on_screen(page, 0, 0)[0]
    for key in ["ArrowRight"] * 3 + ["-", "Enter"]:
        page.keyboard.press(key)
    n_near = (np.hypot(table.x - 5 - 120 / scale, table.y - 2.5) <= 36 * 1.4 / scale).sum()
    expect(page.locator("#count")).to_contain_text(f"{n_near} rows selected")
    page.keyboard.press("Escape")
    expect(page.locator("#csv")).to_be_disabled()


def test_a_phone_shows_a_row_on_a_tap(visit, report):
    page = visit(report, width=360, has_touch=True, is_mobile=True)
    expect(page.locator("#tool")).to_have_value("move")
    page.locator(".map").last.scroll_into_view_if_needed()
    page.touchscreen.tap(*on_screen(page, 10, 5))
    expect(page.locator("#summary strong")).to_have_text(f"@id {HOSTILE}")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
