"""A reference of the founders' real profiles, on the worm's lineage. See docs/reference.md."""

import numpy as np
import pandas as pd
import pytest

import decon

pytestmark = pytest.mark.slow

FOUNDERS = ("AB", "MS", "E", "C")


@pytest.fixture(scope="module")
def mutant(founder_truth, worm_table):
    """The truth, its genes that fell tenfold in each founder, and results without and with."""
    baseline = founder_truth.sample(1200, random_state=0)
    truth, lowered, level = baseline.copy(), {}, baseline.mean(axis=1)
    for founder in FOUNDERS:
        cells = baseline.columns.str.fullmatch(f"{founder}[aplrdv]*")
        even = (baseline.loc[:, cells].mean(axis=1) / level).between(0.7, 1.5)
        lowered[founder] = baseline.index[even & (level > 50) & (truth == baseline).all(axis=1)][:8]
        truth.loc[lowered[founder], cells] *= 0.1
    gates = worm_table("sort_matrix_30.tsv")
    noise = np.random.default_rng(0).lognormal(0, 0.2, (len(truth), len(gates)))
    data = truth @ gates.T / gates.sum(axis=1) * noise, gates
    given = {"units": "cpm", "atlas": worm_table("atlas.tsv.gz")}
    given["cell_weights"] = pd.Series(1.0, truth.columns, name="weight")
    types = worm_table("founder_weights.tsv.gz").idxmax(axis=1).rename("type")
    reference = {"reference": worm_table("founder_cpm.tsv.gz"), "reference_units": "cpm"}
    reference["reference_cells"] = types.rename_axis("cell").reset_index()
    results = decon.deconvolve(*data, **given), decon.deconvolve(*data, **given, **reference)
    return truth, lowered, results


def test_the_reference_raises_the_correlation(mutant):
    truth, _, results = mutant
    means = (result.cell_mean.isel(estimator=0).to_pandas() for result in results)
    without, aided = (mean.corrwith(truth, axis=1).mean() for mean in means)
    assert without < 0.65
    assert aided > 0.88


def test_a_gene_that_fell_against_the_reference_is_still_found(mutant):
    _, lowered, (_, result) = mutant
    found = 0
    for founder, genes in lowered.items():
        ranked = decon.top(result, lineage=founder, direction="lower").set_index("gene")
        found += ranked["enriched"][genes].sum()
        assert ranked["reference_departure"].rank(pct=True)[genes].median() > 0.9
    assert found >= 24
