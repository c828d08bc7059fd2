import re
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest

import decon
from decon.views.report import page as page_writer
from decon.views.report import shards
from tests.support.lab import Lab
from tests.support.tissue import Tissue

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())


@pytest.fixture
def visit(browser):
    """Opens a report from disk. A script error, a dialog or a network request fails the test."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 1000}), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))

    def opened(path):
        page.goto(Path(path).as_uri())
        page.locator("#explore .main-svg, #problem:visible").first.wait_for()
        return page

    yield opened
    page.close()
    assert not faults


@pytest.fixture
def data_beside(monkeypatch):
    monkeypatch.setattr(page_writer, "_MOST_VALUES_IN_PAGE", 0)
    monkeypatch.setattr(shards, "_SHARD_VALUES", 20_000)
    monkeypatch.setattr(shards, "_SHARDS_PER_READ", 2)


def search(page, typed, name):
    page.fill("#search", typed)
    page.keyboard.press("Enter")
    page.wait_for_function("(name) => byId('gene-name').textContent === name", arg=name)


def point_at(page, cell):
    """Move the mouse to the middle of a cell's branch."""
    x, y = page.evaluate(
        """(cell) => {
            const node = data.tree.names.indexOf(cell);
            const box = byId("tree").getBoundingClientRect();
            const { xaxis, yaxis } = byId("tree")._fullLayout;
            const middle = (data.tree.top[node] + data.tree.bottom[node]) / 2;
            return [box.x + xaxis._offset + xaxis.l2p(data.tree.x[node]),
                    box.y + yaxis._offset + yaxis.l2p(middle)];
        }""",
        cell,
    )
    page.mouse.move(x, y)
    return x, y


def wait_for_span(page, test):
    page.wait_for_function(f"(([a, b]) => b - a {test})(byId('tree').layout.xaxis.range)")


def test_search_zoom_and_hover(worm, tmp_path, visit, data_beside):
    page = visit(decon.report(worm.out, out=tmp_path / "a #1 report.html"))
    search(page, "SKIN", "skin-2")
    search(page, "gtu-1", "gut-1")
    page.mouse.click(*point_at(page, "Ea"))
    wait_for_span(page, "< 11")
    point_at(page, "Earpp")
    text = page.locator("#tree .hovertext", has_text="Earpp").text_content()
    assert "(int)" in text and "fate: intestine" in text
    stored = worm.dataset().sel(gene="WB1", cell="Earpp")
    mean, spread = float(stored.cell_mean), 1.96 * float(stored.cell_variance) ** 0.5
    numbers = re.search(r"mean ([\d.]+) .*interval ([\d.]+) to ([\d.]+)", text).groups()
    expected = [mean, max(mean - spread, 0), mean + spread]
    np.testing.assert_allclose(np.array(numbers, float), expected, rtol=0.01)
    page.click("#whole")
    wait_for_span(page, "> 600")
    x, y = point_at(page, "ABal")
    page.mouse.down()
    page.mouse.move(x + 150, y, steps=3)
    page.mouse.up()
    wait_for_span(page, "< 200")
    page.mouse.dblclick(x, y)
    wait_for_span(page, "> 600")
    page.fill("#cell", "asel")
    page.keyboard.press("Enter")
    page.locator("#tree .xtick", has_text="ASEL").wait_for()
    page.locator("#top-genes a", has_text="skin-2").first.click()
    page.locator("#gene-name", has_text="skin-2").wait_for()


def test_every_value_reaches_the_page(patchy, tmp_path, visit, data_beside):
    page, stored = visit(decon.report(patchy.out, out=tmp_path / "r.html")), patchy.dataset()
    genes = page.evaluate("Promise.all(data.ids.map((_, gene) => valuesOf(data.views[0], gene)))")
    for name, power in {"cell_mean": 1, "cell_variance": 2, "tissue_mean": 1, "fitted": 1}.items():
        shown = np.array([gene[name] for gene in genes], float)
        np.testing.assert_allclose(shown, stored[name] ** (1 / power), rtol=0.003)
    shutil.rmtree(tmp_path / "r_files")
    assert "r_files is missing" in visit(tmp_path / "r.html").inner_text("#problem")


def test_awkward_names_stay_text(worm, treeless, tmp_path, visit):
    page = visit(decon.report(worm.out, out=tmp_path / "worm.html", method=["ep", "pinv"]))
    for name in worm.awkward:
        search(page, name, name)
        assert name in page.inner_text("#top-genes")
    assert worm.awkward[0] in page.inner_text("#quality")
    page.locator("#samples .ytick", has_text=worm.awkward[0]).wait_for()
    page.select_option("#view", "pinv")
    page.locator("#gene-note", has_text="pinv").wait_for()
    assert "Nothing could be tested" in page.inner_text("#top-genes")
    page = visit(decon.report(treeless.out, out=tmp_path / "cells.html"))
    assert all(name in page.text_content("#tree") for name in worm.awkward)
    assert page.locator("img").count() == 0
    assert {path.name for path in tmp_path.iterdir()} == {"worm.html", "cells.html"}


def test_conditions_and_convergence(two_conditions, tmp_path, visit):
    page = visit(decon.report(two_conditions.out))
    assert set(page.locator("#view option").all_inner_texts()) == {"wild, ep", "mutant, ep"}
    lab = Lab.make(tmp_path, genes=3, samples=3, founder="D")
    lab.run(method="mcmc", max_draws=128, target_ess=10**6)
    page = visit(decon.report(lab.out))
    assert page.locator("#convergence .histogram .barlayer").count() == 2
    assert page.locator("#convergence a.gene").all_inner_texts() == ["g0", "g1", "g2"]


def test_mixtures_have_their_own_summary(tmp_path, visit):
    Tissue.make().run(out=tmp_path / "out")
    page = visit(decon.report(tmp_path / "out"))
    assert page.locator("#proportions .barlayer .point").count() == 3 * 24
    for kind, row in enumerate(page.locator("#types tr").all()[1:]):
        links = row.locator("a").all_inner_texts()
        assert {int(text.split()[0][1:]) % 10 for text in links} == {kind}
    search(page, "G17", "g17")
    with pytest.raises(decon.InputError, match="no type 'E'"):
        decon.top(tmp_path / "out", lineage="E")


def test_a_report_at_a_url_replaces_its_old_data(worm, data_beside):
    filesystem = fsspec.filesystem("memory")
    for method in ("pinv", "ep"):
        decon.report(worm.out, out="memory://reports/1/index.html", method=method)
    (folder,) = filesystem.glob("/reports/1/index_files/genes-*")
    assert "genes-ep-" in folder and len(filesystem.ls(folder)) == 5
    assert b"gut-1" in filesystem.cat("/reports/1/index.html")
    filesystem.rm("/reports", recursive=True)
