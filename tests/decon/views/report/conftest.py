import pytest

import decon
from tests.support.browser import Reader, launched, new_page

SCREENS = {
    "desktop": {"viewport": {"width": 1400, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="package")
def browsers():
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        running = {}

        def browser(name):
            running[name] = running.get(name) or launched(playwright, name)
            return running[name] or pytest.skip(f"{name} is not on PATH")

        yield browser


@pytest.fixture
def reader(request, browsers):
    """At a desktop's Chromium, unless the test asks for `phone` or `firefox`.

    A script error, a dialog or a network request fails the test.
    """
    kind = getattr(request, "param", "desktop")
    browser = browsers("firefox" if kind == "firefox" else "chromium")
    page, faults = new_page(browser, **SCREENS.get(kind, SCREENS["desktop"])), []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))
    yield Reader(page)
    page.close()
    assert not faults


@pytest.fixture(scope="package")
def worm_page(worm, tmp_path_factory):
    return decon.report(worm.out, out=tmp_path_factory.mktemp("report") / "a #1 report.html")


@pytest.fixture(scope="package")
def conditions_page(two_conditions, tmp_path_factory):
    return decon.report(two_conditions.out, out=tmp_path_factory.mktemp("report") / "r.html")
