import numpy as np
import pandas as pd
import pytest

import decon
from tests.support.browser import at_both_widths
from tests.support.rankings import assert_same_ranking
from tests.support.tissue import Tissue


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """m7 holds genes that no type has."""
    tissue, out = Tissue.make(mixtures=60), tmp_path_factory.mktemp("mixed") / "out"
    tissue.mixtures.iloc[3:60:10, 7] *= 200
    return tissue.run(out=out), decon.report(out)


@at_both_widths
def test_mixtures_can_be_searched_sorted_filtered_and_saved(reader, mixed):
    result, page = mixed

    def listed():
        names = reader.texts("#mixtures tbody td:first-child")
        assert set(names) <= {
            name.removesuffix(" *") for name in reader.texts("#mixtures svg text")
        }
        return names

    saved = reader.open(page).table("#mixtures").set_index("mixture")
    np.testing.assert_allclose(saved[list("ABC")], result.proportions, atol=1e-4)
    assert "mixtures fit poorly" in reader.text("#verdict") and ".csv" not in reader.text("main")
    assert "known cell types can account for" in reader.text()
    assert reader.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (
        reader.click("#mixtures th button:text-is('B')")
        and listed()[0] == result.proportions.B.idxmax()
    )
    assert reader.type("[id='mixtures.find']", "m5") and len(listed()) == 11
    reader.type("[id='mixtures.find']", "").choose("#only", "poor")
    assert "m7" in listed() and set(listed()) == set(result.fit.index[result.fit.poor_fit])
    reader.choose("#only", "").choose("#mostly", "C")
    assert set(listed()) == set(result.proportions.index[result.proportions.idxmax(axis=1) == "C"])


def test_types_have_ranked_genes_with_units(reader, mixed):
    result, page = mixed
    reader.open(page, "page=rankings")
    for kind, row in enumerate(reader.page.locator("#leaders tbody .prose").all()):
        assert {int(name[1:]) % 10 for name in row.locator("a").all_inner_texts()} == {kind}
    shown = reader.click("#leaders a:text-is('B')").table("#genes")
    assert_same_ranking(shown, decon.top(result.run.store.location, type="B"))
    reader.click("#gene-tab").type("#search", "G17")
    assert "Expression (CPM)" in reader.texts("#signature text")
    np.testing.assert_allclose(reader.table("#levels")["mean"], result.signatures.loc["g17"], 1e-3)
    assert "3 cell types in 60 mixtures" in reader.click("#methods-tab").text("#methods-paragraph")


def test_too_few_mixtures_are_explained_and_not_called_failures(reader, tmp_path):
    Tissue.make(mixtures=2).run(out=tmp_path / "fitted", expression=True)
    reader.open(decon.report(tmp_path / "fitted"), "page=gene")
    assert "the reference's, adjusted" in reader.text() and reader.page.is_visible("#signature svg")
    Tissue.make(mixtures=2).run(out=tmp_path / "out", expression=False)
    reader.open(decon.report(tmp_path / "out"))
    assert len(reader.table("#mixtures")) == 2
    for tab in ("rankings", "gene"):
        assert "at least as many mixtures as types" in reader.click(f"#{tab}-tab").text()
        assert not reader.page.locator("svg:visible").count()
    assert "failed" not in reader.click("#methods-tab").text("main")


def test_groups_of_mixtures_are_shown_with_their_tests(reader, tmp_path):
    rng = np.random.default_rng(0)
    tissue = Tissue.make(mix=np.vstack([rng.dirichlet(a, 8) for a in ([20, 20, 20], [60, 20, 20])]))
    groups = pd.DataFrame({"mixture": tissue.mixtures.columns, "group": ["well"] * 8 + ["ill"] * 8})
    result = tissue.run(out=tmp_path / "out", groups=groups)
    reader.open(decon.report(tmp_path / "out"))
    assert reader.table("#mixtures").group.tolist() == groups.group.tolist()
    tests = reader.table("#differences")
    np.testing.assert_allclose(tests.q_value, result.proportion_tests.q_value, rtol=1e-3, atol=1e-4)
    assert reader.texts("#differences .flagged td")[0] == "A"
    assert "Proportion of the cells" in reader.texts("#mixtures svg text")
