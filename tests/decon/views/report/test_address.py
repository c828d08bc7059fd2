"""The page shows what its address says, and nothing in its place."""

import pytest

from tests.support.browser import at_both_widths


@at_both_widths
def test_a_gene_that_is_not_in_the_run_is_never_replaced_by_another(reader, worm_page):
    reader.open(worm_page, "gene=gut")
    assert "“gut” is not in this run. Did you mean gut-1 (WB1)?" in reader.text()
    assert not reader.page.is_visible("#tree")
    reader.click(".problem a")
    assert reader.page.title().startswith("gut-1") and reader.page.is_visible("#tree svg")
    assert "not in this run. Did you mean skin-2" in reader.type("#search", "sikn-2").text()
    assert "names 2 genes" in reader.type("#search", "dup").text()
    for typed, name in {"Twin": "Twin", "twin": "twin", "SKIN–2": "skin-2", "wb1": "gut-1"}.items():
        assert reader.type("#search", typed).text("#gene-name").startswith(name)
    reader.page.fill("#search", "ski")
    assert reader.press("ArrowDown", "Enter").address["gene"] == "skin-2"


@pytest.mark.parametrize(
    "address, words",
    [
        ("method=mcmc", "no method “mcmc”"),
        ("condition=mutant", "no condition “mutant”"),
        ("zoom=nowhere", "not in this run"),
        ("gene2=none", "“none” is not in this run"),
        ("page=rankings&in=intestin", "Did you mean intestine"),
        ("page=rankings&in=P0", "leaves no cells to compare with"),
    ],
)
def test_an_address_from_another_run_is_explained(reader, worm_page, address, words):
    assert words in reader.open(worm_page, address).text(".problem:visible")
    assert not reader.page.locator(".answer:visible").count()


@at_both_widths
def test_a_link_a_reload_and_a_return_show_the_same_view(reader, worm_page):
    def view():
        menus = [reader.page.input_value(name) for name in ("#method", "#colour", "#scale")]
        return menus, reader.branches(), reader.text("#readout"), reader.page.title()

    reader.open(worm_page).type("#search", "gut-1").choose("#method", "pinv")
    reader.choose("#colour", "lineage").choose("#scale", "log").type("#cell", "EMS")
    seen, link = view(), reader.page.evaluate("location.hash")[1:]
    assert seen[0] == ["pinv", "lineage", "log"] and seen[3].startswith("gut-1: pinv")
    assert "E" in seen[1] and "C" not in seen[1]
    reader.page.reload()
    assert reader.settle() and view() == seen
    assert reader.click("#samples-tab").address["gene"] == "gut-1"
    assert reader.click("#gene-tab") and view() == seen
    reader.page.goto("about:blank")
    reader.page.go_back()
    assert reader.settle() and view() == seen
    assert reader.open(worm_page, link) and view() == seen


@at_both_widths
def test_back_returns_to_the_list_and_a_gene_opens_on_the_whole_tree(reader, worm_page):
    reader.open(worm_page).type("#search", "skin-2").type("#cell", "ASEL")
    assert len(reader.branches()) < 40
    reader.click("#rankings-tab").type("#place", "E")
    last = reader.page.locator("#genes a").last
    last.scroll_into_view_if_needed()
    name, link = last.inner_text(), last.get_attribute("id")
    scrolled = reader.page.evaluate("scrollY")
    reader.click(f"#{link}")
    assert reader.text("#gene-name").startswith(name) and reader.focus == "gene-name"
    assert len(reader.branches()) == 1341
    reader.back()
    assert "Genes higher in lineage E" in reader.text() and reader.focus == link
    assert scrolled > 0 and reader.page.evaluate("scrollY") == pytest.approx(scrolled, abs=2)


def test_a_tables_search_and_order_are_in_the_address(reader, worm_page):
    reader.open(worm_page, "page=rankings&in=E").type("[id='genes.find']", "flat")
    reader.click("#genes th button:text-is('Mean')")
    names = reader.texts("#genes a")
    assert names[:2] == ["flat9", "flat8"] and len(names) == 10
    reader.page.reload()
    assert reader.settle().texts("#genes a") == names
