"""Browsers that stay off the network, and a reader of the report who uses one."""

import io
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

_CHROMIUM_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
_FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


at_both_widths = pytest.mark.parametrize("reader", ["desktop", "phone"], indirect=True)


@contextmanager
def chromium():
    """The system's own, driven by Playwright; None if it is not installed."""
    from playwright.sync_api import sync_playwright

    path, flags = shutil.which("chromium"), _CHROMIUM_OFFLINE.split()
    with sync_playwright() as playwright:
        yield path and playwright.chromium.launch(executable_path=path, args=flags)


@contextmanager
def firefox(folder):
    """The system's own, which Playwright cannot drive; None if it is not installed.

    It saves files in `folder`.
    """
    from marionette_driver.marionette import Marionette

    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        yield None
        return
    saving = {"browser.download.dir": str(folder), "browser.download.folderList": 2}
    saving |= {"browser.download.alwaysOpenPanel": False}
    saving |= {"browser.download.viewableInternally.enabledTypes": ""}
    options = {"prefs": _FIREFOX_OFFLINE | saving, "gecko_log": str(folder / "firefox.log")}
    driver = Marionette(port=0, app="fxdesktop", bin=path, headless=True, **options)
    try:
        driver.start_session()
        driver.set_window_rect(width=1400, height=900)
        yield driver
    finally:
        driver.cleanup()


class Reader:
    """Each step returns once the page has finished showing its result."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        self.page.wait_for_selector("body[aria-busy=false]", state="attached")
        return self

    def open(self, path, address=""):
        self.page.goto("about:blank")
        self.page.goto(f"{Path(path).as_uri()}#{address}")
        return self.settle()

    def back(self):
        self.page.go_back()
        return self.settle()

    def type(self, selector, words):
        self.page.fill(selector, words)
        return self.press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()
        return self

    def click(self, selector):
        self.page.locator(selector).locator("visible=true").first.click()
        return self.settle()

    def choose(self, selector, value):
        self.page.select_option(selector, value)
        return self.settle()

    def text(self, selector="section:not([hidden])"):
        return self.page.inner_text(selector)

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def attributes(self, selector, name):
        read = "(all, name) => all.map((each) => each.getAttribute(name))"
        return self.page.locator(selector).evaluate_all(read, name)

    def branches(self, name="stroke", tree="#tree"):
        """An attribute of each drawn branch, by cell."""
        selector = f"{tree} [data-cell]"
        return dict(
            zip(
                self.attributes(selector, "data-cell"), self.attributes(selector, name), strict=True
            )
        )

    def middle_of(self, cell):
        branch = self.page.locator(f"#tree [data-cell={cell}]")
        branch.evaluate("(each) => each.scrollIntoView({ block: 'center' })")
        box = branch.evaluate("(each) => each.getBoundingClientRect().toJSON()")
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    @property
    def address(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))

    @property
    def focus(self):
        return self.page.evaluate("document.activeElement.id")

    def saved(self, within, label):
        """The name and bytes of the file that a button saves."""
        with self.page.expect_download() as saving:
            self.page.locator(within).get_by_role("button", name=label).first.click()
        return saving.value.suggested_filename, Path(saving.value.path()).read_bytes()

    def table(self, within):
        return pd.read_csv(io.BytesIO(self.saved(within, "Save CSV")[1]))
