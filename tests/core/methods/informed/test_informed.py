"""What users can expect of the method, on an invented embryo."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from decon_core.methods.base import Status
from decon_core.methods.informed.gates import gate_signs, gates_as_atlas
from decon_core.methods.informed.method import Informed
from decon_core.methods.informed.rivals import USUAL_SHARES
from decon_core.numerics.scores import correlation, z_scores
from decon_core.simulation.patterns import Levels, one_lineage


def covered(truth, result, of="cell"):
    return abs(z_scores(truth, result[f"{of}_mean"], result[f"{of}_variance"])) <= 2


def mean_r(truth, result):
    return correlation(truth, result["cell_mean"]).mean()


@pytest.mark.parametrize("noise", [0, 0.2])
def test_patterns_beat_the_pseudoinverse_and_are_covered(lab, noise):
    totals = lab.totals(lab.genes, noise)
    result = lab.solve(totals, noise=noise)
    plain = np.maximum(totals @ np.linalg.pinv(lab.matrix).T, 0)
    assert mean_r(lab.genes, result) > correlation(lab.genes, plain).mean() + 0.05
    averages = lab.anatomy.group_means(lab.genes)[:, : len(lab.anatomy.lineages)]
    assert 0.9 < covered(lab.genes, result).mean() < 0.985
    assert 0.9 < covered(averages, result, "lineage").mean() < 0.985
    assert not result["sort_error"].any()


def test_exact_data_are_given_back_and_fix_the_total(lab):
    totals = lab.totals(lab.genes)
    result = lab.solve(totals)
    assert_allclose(result["fitted"] / totals[:, :1], totals / totals[:, :1], atol=1e-6)
    assert np.median(np.sqrt(result["lineage_variance"] / result["lineage_mean"] ** 2)[:, 0]) < 1e-4
    assert (np.sqrt(result["cell_variance"]).max(axis=1) < 3 * lab.genes.max(axis=1)).all()


def test_one_lineage_patterns_are_recognised(lab):
    truth = Levels().draw(one_lineage(lab.anatomy)[1][1::5], np.random.default_rng(0))
    result = lab.solve(lab.totals(truth))
    assert result["shares"].argmax() == 2
    assert mean_r(truth, result) > 0.7


@pytest.mark.parametrize("background", [0, 0.02])
def test_a_few_terminal_cells_are_found_and_covered(lab, background):
    rng, truth = np.random.default_rng(0), np.full((20, len(lab.anatomy)), float(background))
    for gene in truth:
        gene[rng.choice(np.flatnonzero(lab.anatomy.tree.is_terminal), 3, replace=False)] = 10
    result = lab.solve(lab.totals(truth))
    assert mean_r(truth, result) > 0.7
    assert covered(truth, result)[truth > 1].mean() >= 0.8


def test_noise_does_not_give_flat_genes_an_enriched_lineage(lab):
    truth = np.vstack([np.ones((40, len(lab.anatomy))), lab.genes])
    result = lab.solve(lab.totals(truth, 0.2), only=slice(40), noise=0.2)
    excess = result["lineage_mean"] - result["lineage_mean"][:, :1]
    assert (excess > 3 * np.sqrt(result["lineage_variance"])).any(axis=1).mean() <= 0.05


def test_a_wrong_gate_is_found_and_discounted(lab):
    wrong, row = lab.matrix.copy(), lab.matrix.sum(axis=1).argmin()
    wrong[row, 100:160] = 1 - wrong[row, 100:160]
    result = lab.solve(lab.genes @ wrong.T)
    assert result["sort_error"].diagonal().argmax() == row
    assert Status.ADJUSTED in result["status"]
    others = np.delete(lab.matrix, row, axis=0)
    without = lab.solve(lab.genes @ others.T, matrix=others)
    assert mean_r(lab.genes, result) > mean_r(lab.genes, without) - 0.04


def test_one_impossible_gene_is_flagged_and_leaves_the_others_exact(lab):
    totals = lab.totals(lab.genes)
    totals[0, 3] = 2 * totals[0, 0]
    result = lab.solve(totals)
    assert_array_equal(result["status"], [Status.ADJUSTED] + [Status.OK] * 31)
    assert np.isfinite(result["cell_variance"]).all()
    assert_allclose(result["fitted"][1:, 0], totals[1:, 0], rtol=1e-5)


@pytest.mark.parametrize("noise", [0, 0.2])
def test_answers_depend_on_neither_block_nor_the_atlas_scale(lab, noise):
    totals = lab.totals(lab.genes[:20], noise)
    whole = lab.solve(totals, noise=noise)
    rescaled = lab.atlas * np.geomspace(1e-6, 1e3, lab.atlas.shape[1])
    for other, tolerance in (lab.atlas, 1e-8), (rescaled, 1e-5):
        alone = lab.solve(totals, only=slice(17, 18), noise=noise, atlas=other)
        gap = abs(alone["cell_mean"][0] - whole["cell_mean"][17])
        assert (gap <= tolerance * np.sqrt(whole["cell_variance"][17])).all()


def test_learning_ignores_the_order_of_genes_and_unusable_ones(lab):
    totals = lab.totals(np.tile(lab.genes, (3, 1)), 0.2)
    unusable = np.vstack([0 * totals[0], np.nan * totals[0]])
    learnt = [
        Informed.learn(lab.problem(genes, 0.2, lab.atlas), {})
        for genes in (totals, np.vstack([unusable, totals[::-1]]))
    ]
    assert_allclose(learnt[0]["shares"], learnt[1]["shares"])
    assert_array_equal(Informed.learn(lab.problem(unusable, 0.2), {})["shares"], USUAL_SHARES)


@pytest.mark.parametrize("kind", ["none", "blank", "constant", "one reporter", "negative"])
def test_a_poor_atlas_still_gives_a_useful_answer(lab, kind):
    atlas = {
        "none": None,
        "blank": 0 * lab.atlas,
        "constant": 0 * lab.atlas + 5,
        "one reporter": lab.atlas[:, :1],
        "negative": lab.atlas - 3000,
    }[kind]
    result = lab.solve(lab.totals(lab.genes[:12]), atlas=atlas)
    assert not result["status"].any()
    assert mean_r(lab.genes[:12], result) > 0.6


def test_replicates_and_complements_are_one_gate(lab):
    everything, gate = lab.matrix[0], lab.matrix[lab.matrix.sum(axis=1).argmin()]
    problem = lab.problem(np.ones((1, 4)), matrix=np.stack([everything, 1 - gate, gate, gate]))
    assert_array_equal(gate_signs(problem), [[1, 0], [0, 1], [0, -1], [0, -1]])
    assert_array_equal(gates_as_atlas(problem).T, [everything, gate])
