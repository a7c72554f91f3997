"""A real browser with no network."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a report. Afterwards, it must not have complained, asked or fetched."""
    contexts, events = [], []

    def visit(path, width=1200, **device):
        size = {"width": width, "height": 1400}
        contexts.append(browser.new_context(offline=True, viewport=size, **device))
        page = contexts[-1].new_page()
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("dialog", lambda dialog: (events.append("dialog"), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == path.as_uri() or events.append(asked.url))
        page.goto(path.as_uri())
        expect(page.locator(".map:not([data-drawn])")).to_have_count(0, timeout=60_000)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert events == []
