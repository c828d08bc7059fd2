"""What users can expect of the method, on an invented embryo."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from decon_core.methods.base import Status
from decon_core.methods.informed import latent_field
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.features import gates_as_atlas
from decon_core.methods.informed.method import Informed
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
    assert not result["wrong_entries"].any()


def test_exact_data_are_given_back_and_fix_the_total(lab):
    totals = lab.totals(lab.genes)
    result = lab.solve(totals)
    assert_allclose(result["fitted"] / totals[:, :1], totals / totals[:, :1], atol=1e-6)
    assert np.median(np.sqrt(result["lineage_variance"] / result["lineage_mean"] ** 2)[:, 0]) < 1e-4
    assert (np.sqrt(result["cell_variance"]).max(axis=1) < 3 * lab.genes.max(axis=1)).all()


def test_one_lineage_patterns_are_recognised(lab):
    truth = Levels().draw(one_lineage(lab.anatomy)[1][1::5], np.random.default_rng(0))
    result = lab.solve(lab.totals(truth))
    assert result["model_probabilities"].argmax() == 2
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
    assert result["wrong_entries"].argmax() == row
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
    assert_allclose(learnt[0]["model_probabilities"], learnt[1]["model_probabilities"])
    assert_allclose(
        Informed.learn(lab.problem(unusable, 0.2), {})["model_probabilities"],
        CONSTANTS.model_probabilities,
    )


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
    assert_array_equal(gates_as_atlas(problem).T, [everything, gate])


def test_a_lowered_lineage_is_found(lab):
    truth = 1 - 0.9 * one_lineage(lab.anatomy)[1][1::9]
    assert mean_r(truth, lab.solve(lab.totals(truth))) > 0.7


def test_one_gate_says_nothing_of_the_cells_outside_it(lab):
    gate = lab.matrix[5].round()
    matrix = np.stack([lab.matrix[0], gate, 1 - gate])
    result = lab.solve(lab.genes @ matrix.T, matrix=matrix, noise=0.1)
    assert_allclose(
        np.ptp(result["cell_mean"][:, gate == 0], axis=1), 0, atol=1e-6 * lab.genes.max()
    )
    assert covered(lab.genes, result).mean() > 0.9


def test_a_gene_that_does_not_settle_is_flagged(lab, monkeypatch):
    totals = lab.totals(lab.genes)
    assert not lab.solve(totals)["status"].any()
    monkeypatch.setattr(latent_field, "_MOST_STEPS", 2)
    assert (lab.solve(totals)["status"] == Status.NOT_CONVERGED).mean() > 0.5


def test_a_held_out_prediction_never_sees_its_sample(lab):
    totals = lab.totals(lab.genes, 0.2)
    solver, genes = lab.solver(totals, noise=0.2)
    result, changed = solver.solve(genes, totals), totals.copy()
    changed[:, 7] /= 5
    again = solver.solve(genes, changed)
    same_scale = changed.max(axis=1) == totals.max(axis=1)
    for name in "held_out_mean", "held_out_variance":
        assert_allclose(again[name][same_scale, 7], result[name][same_scale, 7], rtol=1e-6)
    assert 0.85 < covered(totals, result, "held_out").mean() < 0.99
    guess = totals[:, :1] * lab.matrix.mean(axis=1)
    assert (
        abs(result["held_out_mean"] - totals)[:, 1:].mean()
        < 0.7 * abs(guess - totals)[:, 1:].mean()
    )


@pytest.mark.parametrize("noise", [0, 0.2])
def test_contrasts_rebuilt_from_a_result_agree_with_its_variances(lab, noise):
    sparse = 0.01 + 10 * np.eye(len(lab.anatomy))[[30, 200]]
    truth = np.vstack(
        [lab.genes[:12], 1 + 4 * one_lineage(lab.anatomy)[1][:6], sparse, 1 + 0 * sparse]
    )
    totals = lab.totals(truth, noise)
    totals[1, 4] = np.nan
    solver, genes = lab.solver(totals, noise=noise)
    result = solver.solve(genes, totals)
    averaging = lab.anatomy.group_means(np.eye(len(lab.anatomy))).T[[0, 1, 40]]
    weights = np.vstack([averaging[1:], averaging[1] - averaging[0]])
    stored = ["cell_mean", "status", *Informed.extra_variables({})]
    found = solver.contrast_variances(
        genes, totals, {name: result[name] for name in stored}, weights
    )

    variances, covariance = result["lineage_variance"], result["cell_covariance"] @ averaging[1]
    expected = np.column_stack(
        [variances[:, [1, 40]], variances[:, 0] + variances[:, 1] - 2 * covariance]
    )
    scale = result["lineage_mean"][:, :1] ** 2
    assert_allclose(found / scale, expected / scale, rtol=0.01, atol=1e-5)
