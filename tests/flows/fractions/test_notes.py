"""What a problem is told of abundances and outliers."""

import numpy as np
import pandas as pd
import pytest

import decon
from tests.support.typed_sorts import TypedSorts, drawn


@pytest.fixture
def sorts():
    return TypedSorts.make(genes=60, types=4, sorts=4)


def plain(sorts, **changes):
    given = {"sort_matrix": sorts.sort_matrix, "reference": None, "reference_units": None}
    return sorts.experiment(**given | changes)


def test_unknown_abundances_are_noted(sorts):
    weights = pd.Series(1.0, sorts.truth.columns, name="weight")
    for changes, known in (
        ({}, False),
        ({"units": "totals"}, True),
        ({"cell_weights": weights}, True),
    ):
        experiment = plain(sorts, **changes)
        assert experiment.problems[""].abundance_known == known
        assert any("--cell-weights" in note for note in experiment.notes) != known


@pytest.mark.filterwarnings("ignore::decon.QualityWarning")
def test_lineages_are_averaged_by_the_stated_weights(sorts, tmp_path):
    weights = pd.Series([1.0, 3, 2, 4], sorts.truth.columns, name="weight")
    tree = pd.DataFrame({"cell": weights.index, "parent": "root"})
    given = {"sort_matrix": sorts.sort_matrix, "lineage": tree, "cell_weights": weights}
    given |= {"units": "counts", "method": "constrained"}
    decon.run(sorts.counts, out=tmp_path / "out", **given)
    for result in decon.open_result(tmp_path / "out"), decon.deconvolve(sorts.counts, **given):
        assert result.weight.values.tolist() == weights.tolist()
        expected = result.cell_mean.weighted(result.weight).mean("cell").values
        assert result.lineage_mean.sel(lineage="root").values == pytest.approx(expected, rel=1e-5)


def test_an_outlying_replicate_is_named(sorts):
    rng = np.random.default_rng(0)
    counts = pd.concat([drawn(sorts.counts, rng).add_suffix(r) for r in "abc"], axis=1)
    sheet = pd.DataFrame({"sample": counts.columns, "gate": counts.columns.str[:2]})
    assert not any(
        "outlier" in note for note in plain(sorts, fractions=counts, samples=sheet).notes
    )
    counts.loc["g7", "s1b"] += 20 * counts.loc["g7"].max()
    (note,) = (n for n in plain(sorts, fractions=counts, samples=sheet).notes if "outlier" in n)
    assert note.startswith("1 outlier was replaced")
    assert "'g7' in 's1b'" in note
