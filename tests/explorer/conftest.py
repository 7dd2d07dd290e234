"""Open pages in headless Chromium. The tests that need it skip where it or Playwright is missing."""

import json
import shutil

import numpy as np
import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


class Screen:
    """A page, used by clicks and keys, and read back from what its traces were last drawn from."""

    def __init__(self, page):
        self.page = page

    def read(self, expression):
        """Return a value of the page's scripts, once what is due has been drawn."""
        # As one string, since Playwright is slow to pass a long array. NaN comes back as None.
        script = f"new Promise(requestAnimationFrame).then(() => JSON.stringify({expression}))"
        return json.loads(self.page.evaluate(script))

    def text(self, selector):
        self.read("0")
        return self.page.text_content(selector)

    def card(self, name):
        return self.page.locator(".card").filter(has=self.page.get_by_text(name, exact=True))

    def turn(self, first, second, degrees):
        self.page.get_by_role("tab", name="Rotate").click()
        self.page.select_option("#turn-first", first)
        self.page.select_option("#turn-second", second)
        self.read("0")
        self.page.fill("#angle", str(degrees))
        self.page.get_by_role("tab", name="Components").click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def copy(self, language):
        """Click a Copy button, and return what a paste then gives."""
        self.read("0")
        self.page.click(f"#{language}-line button")
        self.page.evaluate("document.onpaste = (e) => { window.pasted = e.clipboardData.getData('text') }; 0")
        self.press("ControlOrMeta+v")
        return self.read("pasted")

    def drawn(self, signal="result"):
        """Return the rows in view, and their values as time × channel."""
        rows = self.read("[...traces.signals.rows]")
        values = self.read(f"range(CHANNELS).map((i) => [...traces.row(i).{signal}])")
        return np.array(rows), np.array(values, float).T

    def assert_shows(self, expected, signal="result", within=1e-3):
        """Compare with a whole recording, to within this share of a row's height."""
        rows, values = self.drawn(signal)
        heights = np.array(self.read("channels.heights"))
        assert len(rows) > 10
        assert (np.diff(rows) == 1).all()
        expected = np.asarray(expected, float)[rows.astype(int)]
        np.testing.assert_allclose(values / heights, expected / heights, rtol=0, atol=within)


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for a module's tests, with all that went wrong in it and all that it asked for."""
    page, errors, requests = browser.new_page(), [], []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: requests.append(request.url))
    return page, errors, requests


@pytest.fixture
def show(tab):
    """Open a page's file. The test fails if it raises an error or asks for anything else."""
    page, errors, requests = tab
    opened = []
    errors.clear()
    requests.clear()

    def open_page(path, width=1366, height=768):
        opened.append(path.resolve().as_uri())
        page.set_viewport_size({"width": width, "height": height})
        page.goto(opened[-1])
        return Screen(page)

    yield open_page
    assert errors == []
    assert len(requests) == len(opened)
