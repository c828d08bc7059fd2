import pytest

import decon
from tests.support.browser import Reader, chromium

SCREENS = {
    "desktop": {"viewport": {"width": 1400, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="package")
def browser():
    pytest.importorskip("playwright")
    with chromium() as running:
        yield running or pytest.skip("chromium is not on PATH")


@pytest.fixture
def reader(request, browser):
    """At a desktop, unless the test asks for a phone.

    A script error, a dialog or a network request fails the test.
    """
    page, faults = browser.new_page(**SCREENS[getattr(request, "param", "desktop")]), []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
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
