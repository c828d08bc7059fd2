"""The page's rankings are those of `decon top`."""

import numpy as np
import pytest
from scipy.special import ndtr

import decon
from tests.support.browser import at_both_widths
from tests.support.rankings import assert_same_ranking


@pytest.mark.parametrize(
    "kind, name, options",
    [
        ("lineage", "E", {}),
        ("lineage", "C", {}),
        ("lineage", "AB", {"direction": "lower"}),
        ("lineage", "Cap", {}),
        ("lineage", "E", {"method": "pinv"}),
        ("tissue", "intestine", {}),
        ("tissue", "body wall muscle", {}),
        ("cell", "E", {}),
        ("cell", "ASEL", {}),
        ("cell", "hyp7", {}),
    ],
)
def test_a_saved_ranking_is_that_of_top(reader, worm, worm_page, kind, name, options):
    address = {"page": "rankings", "in": name, "as": kind} | options
    reader.open(worm_page, "&".join(map("=".join, address.items())))
    assert_same_ranking(reader.table("#genes"), decon.top(worm.out, **{kind: name}, **options))


def test_cells_in_no_sample_are_left_out_as_top_leaves_them(reader, patchy, tmp_path):
    page = decon.report(patchy.out, out=tmp_path / "r.html")
    for name in ("E", "C", "P3"):
        reader.open(page, f"page=rankings&in={name}")
        assert_same_ranking(reader.table("#genes"), decon.top(patchy.out, lineage=name))
    assert "No cell of Da is in any sample" in reader.type("#place", "Da").text()
    assert "no estimate" in reader.open(page, "cell=Daaa").text("#readout")


@at_both_widths
def test_the_overview_leads_to_each_list_and_an_unresolved_place_to_a_resolved_one(
    reader, worm_page
):
    reader.open(worm_page).click("#rankings-tab")
    rows = {row.split("\t")[0]: row for row in reader.text("#leaders tbody").splitlines()}
    assert "gut-1" in rows["E"] and "cannot tell it from other cells" in rows["seam"]
    assert "1 of 19 tested genes" in reader.click("#leaders a:text-is('E')").text()
    assert "cannot tell Ear apart" in reader.type("#place", "Ear").text("#ranking .warning")
    assert "Discovery" not in reader.text("#genes")
    assert reader.click("#ranking .warning a").address["in"] == "E"


def test_the_normal_tail_is_scipys(reader, worm_page):
    z = np.linspace(-6, 30, 145)
    found = reader.open(worm_page).page.evaluate("(all) => all.map(normalTail)", z.tolist())
    np.testing.assert_allclose(found, ndtr(-z), rtol=1e-8)
