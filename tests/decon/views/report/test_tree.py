"""The gene's page: what the tree shows, and moving about in it."""

import re
import xml.etree.ElementTree as ElementTree
from io import BytesIO
from itertools import combinations

import numpy as np
import pytest
from matplotlib.image import imread

import decon
from tests.support.browser import at_both_widths

on_a_phone = pytest.mark.parametrize("reader", ["phone"], indirect=True)


def assert_numbers(words, worm, cell):
    stored = worm.dataset().sel(gene="WB1", cell=cell)
    mean, reach = float(stored.cell_mean), 1.96 * float(stored.cell_variance) ** 0.5
    numbers = re.search(r"cell: mean ([\d.]+), 95% interval ([\d.]+) to ([\d.]*\d)", words).groups()
    expected = [mean, max(mean - reach, 0), mean + reach]
    np.testing.assert_allclose(np.array(numbers, float), expected, rtol=0.006)


def test_click_drag_and_hover(reader, worm, worm_page):
    mouse = reader.open(worm_page, "gene=gut-1").page.mouse
    mouse.click(*reader.middle_of("Ea"))
    assert set(reader.settle().branches()) >= {"Ea", "Earpp"} and "Ep" not in reader.branches()
    mouse.move(*reader.middle_of("Earpp"))
    hint = reader.text("#tree .hint")
    assert "Fate: intestine" in hint and "cannot tell it apart from 37 other cells" in hint
    assert_numbers(hint, worm, "Earpp")
    x, y = reader.click("#whole").middle_of("ABal")
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 150, y, steps=3)
    mouse.up()
    narrow = len(reader.settle().branches())
    assert 100 < narrow < 200
    assert narrow < len(reader.click("#zoom-out").branches()) < 1341
    mouse.dblclick(*reader.middle_of("ABal"))
    assert len(reader.settle().branches()) == 1341


@at_both_widths
def test_the_box_finds_and_marks_cells_and_tissues(reader, worm_page):
    def marked():
        return reader.attributes("#tree [data-marked]", "data-marked")

    reader.open(worm_page, "gene=gut-1")
    for _ in range(2):
        reader.click("#whole").type("#cell", "asel")
        assert marked() == ["ABalppppppaa"] and "ASEL" in reader.texts("#tree text")
    assert "hyp7 is 23 cells" in reader.type("#cell", "hyp7").text("#readout")
    assert len(marked()) == 23
    for tissue in ("intestine", "gut"):
        assert reader.type("#cell", tissue) and len(marked()) == 20
        assert all(cell.startswith("E") for cell in reader.branches())
    reader.type("#cell", "ASLE")
    assert "“ASLE” is not in this run. Did you mean ASEL" in reader.text("#cell-problem")
    assert not marked()


@at_both_widths
def test_a_cells_numbers_can_be_reached_by_keyboard(reader, worm, worm_page):
    reader.open(worm_page, "gene=gut-1").page.focus("#whole")
    assert reader.press("Tab").focus == "tree"
    reader.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowDown", "ArrowRight")
    assert reader.text("#readout b") == "E"
    assert_numbers(reader.text("#readout"), worm, "E")
    assert len(reader.press("Enter").branches()) == 39 and reader.focus == "tree"
    assert reader.press("ArrowUp").text("#readout b") == "EMS" and "MS" in reader.branches()
    assert len(reader.press("Escape").branches()) == 1341


@at_both_widths
def test_conditions_share_one_scale_alone_and_side_by_side(reader, conditions_page):
    wild = reader.open(conditions_page, "gene=WB2&condition=wild").branches()
    key = reader.texts("#tree .key text")
    mutant = reader.choose("#condition", "mutant").branches()
    assert reader.texts("#tree .key text") == key
    brightness = [sum(map(int, re.findall(r"\d+", each["Ca"]))) for each in (wild, mutant)]
    assert brightness[0] < 250 and brightness[1] > 550
    reader.click("#compare summary").choose("#condition2", "wild")
    assert (reader.branches(), reader.branches(tree="#tree2")) == (mutant, wild)
    assert reader.texts("#tree .band text") == reader.texts("#tree2 .band text")


def test_two_methods_share_a_scale_and_two_genes_may(reader, worm_page):
    def keys():
        return [reader.texts(f"{tree} .key text") for tree in ("#tree", "#tree2")]

    reader.open(worm_page, "gene=gut-1&method2=pinv")
    assert reader.texts(".panels h3") == ["gut-1: ep", "gut-1: pinv"] and keys()[0] == keys()[1]
    reader.type("#search2", "flat3")
    assert "its own colour scale" in reader.text() and keys()[0] != keys()[1]
    assert reader.click("#together") and keys()[0] == keys()[1]
    assert not reader.click("#stop-comparing").page.is_visible("#tree2")


def test_only_a_method_with_intervals_has_thick_branches(reader, conditions_page, worm_page):
    reader.open(worm_page, "gene=gut-1&zoom=EMS&colour=lineage")
    with_intervals = reader.branches("stroke-width")
    assert "95% interval excludes 0" in reader.texts("#tree text")
    without = reader.choose("#method", "pinv").branches("stroke-width")
    assert float(with_intervals["E"]) > 2 * float(without["E"])
    assert all(float(without[cell]) <= float(width) for cell, width in with_intervals.items())
    assert "excludes 0" not in reader.page.text_content("#tree")
    assert "pinv gives no intervals" in reader.text()


def test_unresolved_cells_and_tissues_are_marked(reader, worm, worm_page):
    reader.open(worm_page, "gene=gut-1&cell-table.open=yes&tissue-table.open=yes")
    largest = np.bincount(worm.dataset().group).max()
    assert f"{largest} cells not told apart" in reader.texts("#tree text")
    assert reader.page.locator("#tree .groups rect").count() >= 5
    cells, stored = reader.table("#cell-table"), worm.dataset()
    np.testing.assert_array_equal(cells.group, stored.group)
    np.testing.assert_allclose(cells["mean"], stored.cell_mean.sel(gene="WB1"), rtol=1e-3)
    resolved = reader.table("#tissue-table").set_index("tissue").resolved
    assert resolved["intestine"] == "yes" and resolved["seam"] == "no"
    assert reader.page.locator("#tissues g > g > circle[fill=white]").count() == sum(
        resolved == "no"
    )


@at_both_widths
def test_a_saved_tree_names_its_gene_and_method_and_has_its_key(reader, worm_page):
    name, content = reader.open(worm_page, "gene=gut-1").saved("#save", "Save SVG")
    words = list(ElementTree.fromstring(content).itertext())
    assert name == "gut-1-ep.svg" and "gut-1: ep" in words and "MS" in words
    assert any(re.match(r"Expression .*, from 0 to \d", each) for each in words)
    name, content = reader.saved("#save", "Save PNG")
    pixels = imread(BytesIO(content))
    assert name == "gut-1-ep.png" and pixels.shape[1] > 3000 and (pixels[..., 3] == 1).all()
    assert (pixels[..., :3].sum(axis=2) < 1).mean() > 0.002


@on_a_phone
def test_nothing_overflows_or_overlaps_on_a_phone(reader, worm_page, conditions_page):
    pages = ["page=rankings", "page=rankings&in=E", "page=clusters", "page=samples", "page=methods"]
    for address in [*pages, "gene2=skin-2&cell=hyp7&cell-table.open=yes", "gene=gut-1"]:
        assert reader.open(worm_page, address).page.evaluate("innerWidth") == 390
        assert reader.page.evaluate("document.documentElement.scrollWidth") <= 390, address
    assert reader.middle_of("P4")[0] - reader.middle_of("ABalaaaala")[0] > 280
    labels = reader.page.locator("#tree text.lineage")
    assert {"AB", "MS", "E", "C", "D"} <= set(labels.all_text_contents())
    boxes = labels.evaluate_all(
        "(all) => all.map((each) => each.getBBox()).map((b) => [b.x, b.y, b.width])"
    )
    for (x, y, width), (other_x, other_y, other_width) in combinations(boxes, 2):
        assert abs(y - other_y) > 10 or x + width <= other_x or other_x + other_width <= x


@on_a_phone
def test_a_swipe_scrolls_and_a_tap_zooms(reader, worm_page):
    x, y = reader.open(worm_page, "gene=gut-1").middle_of("ABplaaaa")
    before, device = (
        reader.page.evaluate("scrollY"),
        reader.page.context.new_cdp_session(reader.page),
    )
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        points = [{"x": x + 3 * step, "y": y - 15 * step}] * (kind != "touchEnd")
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert reader.settle().page.evaluate("scrollY") > before + 50
    assert reader.address == {"gene": "gut-1"}
    reader.open(worm_page, "gene=gut-1").page.touchscreen.tap(*reader.middle_of("MS"))
    assert reader.settle().address["zoom"] == "MS"


def test_awkward_names_stay_text(reader, worm, worm_page, treeless, tmp_path):
    reader.open(worm_page)
    for name in worm.awkward:
        assert reader.type("#search", name).text("#gene-name").startswith(name)
        assert re.fullmatch(r"\w[\w.+-]*", reader.saved("#save", "Save SVG")[0].lstrip("+"))
    assert worm.awkward[0] in reader.click("#samples-tab").text()
    reader.open(worm_page, "page=rankings&in=C")
    assert set(worm.awkward) <= set(reader.texts("#genes a"))
    assert "'=1+1" in reader.table("#genes").gene.tolist()
    reader.open(decon.report(treeless.out, out=tmp_path / "cells.html"), "gene=on")
    assert {"=1+1", "../x"} <= set(reader.texts("#tree text"))
    stored = treeless.dataset().cell_mean.sel(gene="on", cell="=1+1")
    assert f"mean {stored:.0f}," in reader.type("#cell", "=1+1").text("#readout")
    assert reader.page.locator("img").count() == 0
    assert [path.name for path in tmp_path.iterdir()] == ["cells.html"]
