"""What every registered method must do, whatever its model."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from decon_core.methods import METHODS, method_named
from decon_core.methods.base import Status
from decon_core.problem import Noise

pytestmark = pytest.mark.parametrize("name", METHODS)
exact_and_noisy = pytest.mark.parametrize("noise", [0, 0.2])


def assert_usable(name, result):
    assert (result["status"] != Status.FAILED).all()
    assert (result["cell_mean"] >= 0).all()
    assert np.isfinite(result["cell_mean"]).all()
    for variable in ("cell_variance", "lineage_variance", "tissue_variance"):
        if method_named(name).has_variance:
            assert np.isfinite(result[variable]).all()
            assert (result[variable] >= 0).all()
        else:
            assert np.isnan(result[variable]).all()


@exact_and_noisy
def test_groups_average_their_cells(name, noise, solve, small):
    anatomy, matrix, truth = small
    result = solve(name, matrix, truth[:2] @ matrix.T, anatomy=anatomy, noise=noise)
    assert_usable(name, result)
    for node, stop in enumerate(anatomy.tree.stop):
        expected = result["cell_mean"][:, node:stop].mean(axis=1)
        assert_allclose(result["lineage_mean"][:, node], expected)
    assert_allclose(result["lineage_mean"][:, 0], truth[:2].mean(axis=1), rtol=0.3)


@exact_and_noisy
def test_a_gene_does_not_depend_on_its_block(name, noise, solve, small):
    anatomy, matrix, truth = small
    method = method_named(name)
    totals = truth @ matrix.T
    together = solve(name, matrix, totals, anatomy=anatomy, noise=noise)
    alone = solve(name, matrix, totals, anatomy=anatomy, noise=noise, only=slice(4, 5))
    sd = np.sqrt(together["cell_variance"][4]) if method.has_variance else truth[4].std()
    assert (abs(alone["cell_mean"][0] - together["cell_mean"][4]) <= 1e-8 * sd).all()


@pytest.mark.parametrize("factor", [2.0**-30, 2.0**30])
def test_results_scale_with_the_data(name, factor, solve, small):
    anatomy, matrix, truth = small
    totals = truth[:1] @ matrix.T
    plain, scaled = (solve(name, matrix, totals * by, anatomy=anatomy) for by in (1, factor))
    assert_allclose(scaled["cell_mean"] / factor, plain["cell_mean"], atol=1e-6)
    assert_allclose(scaled["cell_variance"] / factor**2, plain["cell_variance"], rtol=1e-6)


@exact_and_noisy
def test_zero_and_unmeasured_genes_are_flagged(name, noise, solve, small):
    anatomy, matrix, truth = small
    totals = np.vstack([np.zeros(6), np.full(6, np.nan), matrix @ truth[0]])
    result = solve(name, matrix, totals, anatomy=anatomy, noise=noise)
    assert_array_equal(result["status"], [Status.ALL_ZERO, Status.FAILED, Status.OK])
    assert not result["cell_mean"][0].any()
    assert np.isnan(result["cell_mean"][1]).all()


def test_a_missing_value_drops_one_sample_for_one_gene(name, solve, small):
    anatomy, matrix, truth = small
    totals = truth[:2] @ matrix.T
    totals[0, 3] = np.nan
    result = solve(name, matrix, totals, anatomy=anatomy)
    assert_usable(name, result)
    measured = ~np.isnan(totals)
    assert_allclose(result["fitted"][measured], totals[measured], rtol=0.15)


def test_a_cell_in_no_fraction_is_unknown(name, solve, small):
    anatomy, matrix, truth = small
    matrix = matrix * (np.arange(len(anatomy)) != 5)
    result = solve(name, matrix, matrix @ truth[0], anatomy=anatomy)
    assert_array_equal(np.flatnonzero(np.isnan(result["cell_mean"][0])), [5])
    assert np.isnan(result["lineage_mean"][0, 0])


@exact_and_noisy
@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(lambda rows: rows[:1], id="one fraction"),
        pytest.param(lambda rows: rows[1:], id="no all row"),
        pytest.param(lambda rows: np.vstack([rows, rows[2], 1 - rows[1]]), id="redundant"),
        pytest.param(lambda rows: rows.round(), id="0 or 1"),
    ],
)
def test_unusual_designs_without_a_tree(name, rows, noise, solve, small):
    matrix = rows(small[1])
    totals = small[2][:1] @ matrix.T
    result = solve(name, matrix, totals, noise=noise)
    assert_usable(name, result)
    assert result["status"][0] == Status.OK
    assert_allclose(result["fitted"], totals, rtol=0.5)


def test_more_fractions_than_cells_give_the_truth(name, solve):
    matrix, truth = np.random.default_rng(1).uniform(size=(7, 4)), np.array([3, 0, 10, 0.5])
    result = solve(name, matrix, matrix @ truth)
    assert result["status"][0] == Status.OK
    assert_allclose(result["cell_mean"][0], truth, atol=0.01)
    assert not (np.sqrt(result["cell_variance"]) > 0.02 * truth.max()).any()


@exact_and_noisy
def test_data_outside_the_cone_still_get_an_answer(name, noise, solve, small):
    anatomy, matrix, truth = small
    totals = matrix @ truth[0]
    totals[1] = 1.5 * totals[0]
    assert_usable(name, solve(name, matrix, totals, anatomy=anatomy, noise=noise))


@exact_and_noisy
def test_groups_are_averaged_by_the_cells_weights(name, noise, solve, small):
    anatomy, matrix, truth = small
    weights = np.random.default_rng(0).lognormal(0, 1, len(anatomy))
    weights /= weights.mean()
    matrix, weighted = matrix * weights, replace(anatomy, weights=weights)
    result = solve(name, matrix, truth[:2] @ matrix.T, anatomy=weighted, noise=noise)
    for node, stop in enumerate(anatomy.tree.stop):
        expected = np.average(result["cell_mean"][:, node:stop], 1, weights[node:stop])
        assert_allclose(result["lineage_mean"][:, node], expected, rtol=0.01)
    if method_named(name).has_variance and not noise:  # the unsorted sample measures this average
        assert (np.sqrt(result["lineage_variance"][:, 0]) < 0.01 * truth[:2].mean(axis=1)).all()


def test_one_outlying_replicate_does_not_distort_a_gene(name, solve, small):
    anatomy, matrix, _ = small
    matrix = np.repeat(matrix, 3, axis=0)
    noise = Noise(0.01 * np.eye(18), np.zeros(18), np.arange(18) // 3)
    totals = 100 * matrix.sum(axis=1) * np.random.default_rng(0).lognormal(0, 0.02, 18)
    totals[4] *= 100
    result = solve(name, matrix, totals, anatomy=anatomy, noise=noise)
    assert_allclose(result["lineage_mean"][0, :2], 100, rtol=0.1)
    assert result["cell_mean"].max() < 150
