"""Opens a local page in the real Chromium, through Playwright."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

PHONE, DESKTOP = (390, 844), (1280, 900)
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def open_page(path, size_wh=DESKTOP):
    """Yield Playwright's `Page` for an HTML file.

    The test fails if a script raises, or if the page asks for anything but local files. Without
    Chromium on PATH it is skipped, except in CI.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    from playwright.sync_api import sync_playwright

    faults = []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(viewport={"width": size_wh[0], "height": size_wh[1]})
        page.context.route(lambda url: not url.startswith(("file:", "data:", "blob:")), refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(Path(path).resolve().as_uri())
        yield page
        browser.close()
    assert not faults


def page_size_wh(page):
    """The whole page's size in pixels. It overflows if it is wider than the window."""
    script = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    return tuple(page.evaluate(script))
