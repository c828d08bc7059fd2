"""The main paths through the report, in a second browser."""

from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread

import decon
from tests.support.browser import firefox
from tests.support.lab import eventually
from tests.support.rankings import assert_same_ranking
from tests.support.tissue import Tissue

Keys = pytest.importorskip("marionette_driver.keys").Keys


class FirefoxReader:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def find(self, selector):
        eventually(lambda: self.script("document.body?.ariaBusy") == "false", 30, 0.02)
        return self.driver.find_element("css selector", selector)

    def open(self, path, address=""):
        self.driver.navigate("about:blank")
        self.driver.navigate(f"{Path(path).as_uri()}#{address}")

    def type(self, selector, words):
        self.find(selector).clear()
        self.find(selector).send_keys(words, Keys.ENTER)

    def count(self, selector):
        return len(self.find("body").find_elements("css selector", selector))

    def saved(self, selector, name):
        self.find(selector).click()
        path = self.downloads / name
        eventually(lambda: path.exists() and path.stat().st_size, 30)
        eventually(lambda: not any(self.downloads.glob("*.part")), 30)
        return path


@pytest.fixture(scope="module")
def fox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    with firefox(folder) as driver:
        yield FirefoxReader(driver or pytest.skip("firefox is not on PATH"), folder)


def test_a_view_survives_a_reload_and_a_return(fox, worm_page):
    def view():
        menu = fox.find("#method").get_property("value")
        return menu, fox.driver.title, fox.count("#tree [data-cell]"), fox.find("#readout").text

    fox.open(worm_page, "gene=gut")
    assert "not in this run. Did you mean gut-1" in fox.find("#gene-page .problem").text
    fox.type("#search", "GUT-1")
    fox.find("#method option[value=pinv]").click()
    fox.type("#cell", "intestine")
    seen = view()
    assert seen[:3] == ("pinv", "gut-1: pinv · lineage-decon, run 1", 39)
    fox.driver.refresh()
    assert view() == seen
    fox.driver.navigate("about:blank")
    fox.driver.go_back()
    assert view() == seen


def test_pointer_keyboard_and_saving_a_tree(fox, worm_page):
    fox.open(worm_page, "gene=gut-1&gene2=skin-2")
    pointer = fox.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    pointer.click(fox.find("#tree [data-cell=MS]")).perform()
    assert fox.find("#readout b").text == "MS"
    assert fox.count("#tree [data-cell]") == fox.count("#tree2 [data-cell]") < 200
    fox.find("#tree").send_keys(Keys.ARROW_RIGHT)
    assert fox.find("#readout b").text == "E" and "95% interval" in fox.find("#readout").text
    fox.find("#tree").send_keys(Keys.ESCAPE)
    assert imread(fox.saved("#save button", "gut-1-ep.png")).std() > 0.05
    assert "gut-1: ep" in fox.saved("#save button + button", "gut-1-ep.svg").read_text()


def test_a_ranking_is_saved_and_back_returns_to_it(fox, worm, worm_page):
    fox.open(worm_page)
    fox.find("#rankings-tab").click()
    fox.type("#place", "E")
    saved = fox.saved("[id='genes.save']", "Genes_higher_in_lineage_E-ep.csv")
    assert_same_ranking(pd.read_csv(saved), decon.top(worm.out, lineage="E"))
    fox.find("#genes a").click()
    assert fox.find("#gene-name").text.startswith("gut-1")
    fox.driver.go_back()
    assert fox.find("#genes a").text == fox.script("document.activeElement.text") == "gut-1"
    for tab, part in {"clusters": "#clusters svg", "samples": "#checks0 td"}.items():
        fox.find(f"#{tab}-tab").click()
        assert fox.find(part).is_displayed()


def test_mixtures(fox, tmp_path):
    Tissue.make().run(out=tmp_path / "out")
    fox.open(decon.report(tmp_path / "out"))
    fox.type("[id='mixtures.find']", "m2")
    assert fox.count("#mixtures tbody tr") == 5 and fox.count("#mixtures rect > title") == 15
