"""What the default method adds to the page, on simulated counts with a single-cell reference."""

import numpy as np
import pytest

import decon
from decon.views.report import values
from tests.support.rankings import assert_same_ranking


@pytest.fixture(scope="module")
def informed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("informed")
    decon.simulate(out=folder, genes=60, units="counts", reference_types=20)
    decon.run(config=folder / "decon.toml", out=folder / "out")
    return folder / "out", decon.report(folder / "out")


def test_left_out_gates_are_on_the_first_screen_and_under_each_gene(reader, informed):
    out, page = informed
    result = decon.open_result(out).isel(estimator=0).load()
    is_near = abs(result.observed - result.held_out_mean) <= 2 * result.held_out_variance**0.5
    covered = is_near.where(result.held_out_mean.notnull())
    assert f"{covered.mean():.0%} of the measurements were within" in reader.open(page).text(
        "#verdict"
    )
    samples = reader.click("#samples-tab").table("#checks0").set_index("sample")
    expected = covered.mean("gene").to_pandas()
    np.testing.assert_allclose(samples.held_out_covered[expected.index], expected, rtol=1e-5)
    gene = result.isel(gene=7)
    reader.open(page, f"gene={gene.gene.item()}&sample-table.open=yes")
    np.testing.assert_allclose(
        reader.table("#sample-table").predicted, gene.held_out_mean, rtol=1e-3
    )
    assert f"about {2**gene.reference_departure:.3g}-fold from the single-cell" in reader.text()
    paragraph = reader.click("#methods-tab").text("#methods-paragraph")
    assert "the lineage, an atlas of imaged reporters and a single-cell reference" in paragraph
    assert f"{covered.mean():.0%} of measurements lay within" in paragraph


def test_rankings_use_the_true_errors_or_say_that_they_do_not(
    reader, informed, tmp_path, monkeypatch
):
    out, page = informed
    places = {"AB": "lineage", "MSa": "lineage", "neuron": "tissue", "body wall muscle": "tissue"}
    for name, kind in places.items():
        reader.open(page, f"page=rankings&in={name}")
        assert "Discovery" in reader.text() and "may find more" not in reader.text()
        assert_same_ranking(reader.table("#genes"), decon.top(out, **{kind: name}))
    monkeypatch.setattr(values, "_MOST_SOLVED_AGAIN", 10)
    page = decon.report(out, out=tmp_path / "r.html")
    assert "may find more" in reader.open(page, "page=rankings&in=body wall muscle").text()
    assert "may find more" not in reader.open(page, "page=rankings&in=int").text()  # the intestine
    reader.open(page, "page=rankings&in=AB")
    assert_same_ranking(reader.table("#genes"), decon.top(out, lineage="AB"))
