"""The paper's methods on exact data, against other solvers and the authors' own results."""

import numpy as np
import piqp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from scipy.optimize import lsq_linear
from scipy.stats import truncnorm

from decon_core.errors import InputError
from decon_core.methods import method_named
from decon_core.methods.base import Status
from decon_core.problem import Design, Problem

bounded = pytest.mark.parametrize("name", ["constrained", "constrained-cov", "ep"])


def quadratic_program(hessian, matrix, totals):
    solver, zero = piqp.DenseSolver(), np.zeros(len(hessian))
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-12
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-12
    scale = totals.max() / len(hessian)
    solver.setup(
        np.asfortranarray(hessian), zero, np.asfortranarray(matrix), totals / scale, x_l=zero
    )
    assert solver.solve() == piqp.PIQP_SOLVED
    return solver.result.x * scale


def shrunk_precision(atlas):
    with np.errstate(invalid="ignore"):
        correlation = 0.95 * np.nan_to_num(np.corrcoef(atlas))
    np.fill_diagonal(correlation, 1)
    return np.linalg.inv(correlation)


def test_the_authors_results_are_reproduced(solve, worm, worm_table):
    anatomy = worm[0]
    reference = worm_table("reference_30.tsv.gz").pivot(columns="cell")
    mean, variance, constrained = (
        reference[column][list(anatomy.cells)].to_numpy()
        for column in ("ep_mean", "ep_variance", "constrained")
    )
    matrix = worm_table("sort_matrix_30.tsv")[list(anatomy.cells)]
    totals = worm_table("fractions_30.tsv").loc[reference.index, matrix.index]
    ep = solve("ep", matrix.to_numpy(), totals, anatomy=anatomy)
    assert (abs(ep["cell_mean"] - mean.clip(0)) < 0.002 * np.sqrt(variance)).all()
    assert_allclose(ep["cell_variance"], variance, rtol=0.003)
    found = solve("constrained", matrix.to_numpy(), totals)["cell_mean"]
    assert (abs(found - constrained).max(axis=1) < 2e-6 * constrained.max(axis=1)).all()


@pytest.mark.parametrize("name", ["constrained", "constrained-cov"])
@pytest.mark.parametrize("first_row", [0, 1])
def test_constrained_methods_match_a_general_solver(name, first_row, solve, small):
    _, matrix, truth = small
    atlas = np.random.default_rng(3).exponential(size=(matrix.shape[1], 5))
    atlas[[2, 9]] = 0.1  # cells with no variance
    # Equal cells, cells equal only in the sort matrix, and sparse genes.
    matrix = np.hstack([matrix, matrix[:, :8]])[first_row:]
    atlas = np.vstack([atlas, atlas[:4], atlas[20:24]])
    truth = np.hstack([truth, truth[:, -8:]]) ** np.arange(1, 7)[:, None]
    hessian = np.eye(len(atlas)) if name == "constrained" else shrunk_precision(atlas)
    found = solve(name, matrix, truth @ matrix.T, atlas=atlas)["cell_mean"]
    for gene, totals in zip(found, truth @ matrix.T, strict=True):
        assert_allclose(gene, quadratic_program(hessian, matrix, totals), atol=1e-5 * gene.max())


def test_constrained_cov_matches_a_general_solver_on_the_embryo(solve, worm):
    _, matrix, atlas, patterns = worm
    sparsest = (patterns == 0).sum(axis=1).argmax()
    totals = patterns[[0, sparsest]] @ matrix[:31].T
    found = solve("constrained-cov", matrix[:31], totals, atlas=atlas)["cell_mean"]
    for gene, data in zip(found, totals, strict=True):
        expected = quadratic_program(shrunk_precision(atlas), matrix[:31], data)
        assert_allclose(gene, expected, atol=1e-5 * gene.max())


def test_constrained_cov_asks_for_an_atlas(small):
    anatomy, matrix, _ = small
    problem = Problem(Design(matrix, anatomy), (), (), np.empty((0, 6)), np.ones(6))
    with pytest.raises(InputError, match="--atlas"):
        method_named("constrained-cov").check(problem, {})


def test_ep_matches_a_dense_sequential_ep(solve, small):
    anatomy, matrix, truth = small
    offset = 0.01 * truth[0].sum()
    inside, free = truth[0] + offset, null_space(matrix)
    precision, shift = inside**-2, 1 / inside

    def posterior():
        covariance = free @ np.linalg.solve(free.T * precision @ free, free.T)
        return inside + covariance @ (shift - precision * inside), covariance

    for cell in np.tile(np.arange(len(inside)), 15):
        mean, covariance = posterior()
        cavity = 1 / covariance[cell, cell] - precision[cell]
        centre = (mean[cell] / covariance[cell, cell] - shift[cell]) / cavity
        cut_mean, cut_variance = truncnorm.stats(
            -centre * cavity**0.5, np.inf, centre, cavity**-0.5
        )
        precision[cell] = 1 / cut_variance - cavity
        shift[cell] = cut_mean / cut_variance - centre * cavity
    mean, covariance = posterior()

    result = solve("ep", matrix, matrix @ truth[0], anatomy=anatomy, offset=0.01)
    assert_allclose(result["cell_mean"][0], (mean - offset).clip(0), atol=0.02)
    lineages = [covariance[i:j, i:j].mean() for i, j in enumerate(anatomy.tree.stop)]
    assert_allclose(result["lineage_variance"][0], lineages, rtol=0.005, atol=1e-9)


@pytest.mark.parametrize(
    "fractions", [10, 30, *(pytest.param(n, marks=pytest.mark.slow) for n in (50, 75, 100))]
)
@pytest.mark.parametrize("soft", [True, False])
@bounded
def test_every_real_pattern_and_one_cell_gene_converges(name, soft, fractions, solve, worm):
    _, matrix, atlas, patterns = worm
    matrix = matrix[: fractions + 1] if soft else matrix[: fractions + 1].round()
    truth = np.vstack([patterns, atlas.T, np.eye(len(atlas))[::150]])
    result = solve(name, matrix, truth @ matrix.T, atlas=atlas)
    assert not result["status"].any()
    if name != "ep":  # whose means are cut at 0
        misfit = abs(result["fitted"] - truth @ matrix.T).max(axis=1)
        assert (misfit < 1e-7 * truth.sum(axis=1)).all()


def test_a_one_cell_gene_does_not_leak_into_cells_with_similar_columns(solve, worm):
    matrix = worm[1][:31]
    truth = np.eye(matrix.shape[1])[::100]
    found = solve("constrained", matrix, truth @ matrix.T)["cell_mean"]
    assert_allclose(found @ matrix.T, truth @ matrix.T, atol=1e-9)


@pytest.mark.parametrize("soft", [True, False])
def test_ep_without_an_offset_solves_data_on_a_face_of_the_cone(soft, solve, worm):
    _, matrix, _, patterns = worm
    matrix = matrix[:31] if soft else matrix[:31].round()
    truth = np.vstack([patterns[::2], np.eye(matrix.shape[1])[::150]])
    result = solve("ep", matrix, truth @ matrix.T, offset=0)
    assert not result["status"].any()
    assert (abs(result["fitted"] - truth @ matrix.T).max(axis=1) < 0.01 * truth.sum(axis=1)).all()


@bounded
def test_infeasible_data_are_solved_at_the_nearest_feasible(name, solve, small):
    _, matrix, truth = small
    matrix = np.vstack([matrix, 1 - matrix[1]])
    totals = truth[:3] @ matrix.T
    totals[1, 2] = 1.3 * totals[1, 0]  # outside the cone
    totals[2, -1] *= 1.01  # a gate and its complement no longer add up
    nearest = [matrix @ lsq_linear(matrix, gene, (0, np.inf), "bvls").x for gene in totals]
    result, expected = solve(name, matrix, totals), solve(name, matrix, nearest)
    assert_array_equal(result["status"], [Status.OK, Status.ADJUSTED, Status.ADJUSTED])
    assert not expected["status"].any()
    assert_allclose(result["cell_mean"], expected["cell_mean"], atol=1e-3)


@pytest.mark.parametrize("written", ["%.4g", "%.6g", "%.2f", "%.0f"])
def test_rounding_in_a_file_is_not_flagged(written, solve, worm):
    _, matrix, _, patterns = worm
    matrix = np.vstack([matrix[:31], 1 - matrix[1:4]])
    totals = np.vstack([patterns, 5000 * np.eye(matrix.shape[1])[::200]]) @ matrix.T
    assert not solve("constrained", matrix, np.char.mod(written, totals))["status"].any()


@bounded
@pytest.mark.parametrize("noise", [0, 0.2])
def test_real_genes_do_not_depend_on_their_block(name, noise, solve, worm):
    anatomy, matrix, atlas, patterns = worm
    totals = patterns[:36] @ matrix[:31].T
    whole, *parts = (
        solve(name, matrix[:31], totals, anatomy=anatomy, atlas=atlas, noise=noise, only=only)
        for only in (slice(36), slice(2), slice(2, 25), slice(25, 26), slice(26, 36))
    )
    sd = np.sqrt(whole["cell_variance"]) if name == "ep" else patterns[:36].std(axis=1)[:, None]
    joined = np.vstack([part["cell_mean"] for part in parts])
    assert (abs(joined - whole["cell_mean"]) < 1e-9 * sd).all()


@bounded
def test_a_fly_blastoderm_with_101_fractions(name, solve):
    random = np.random.default_rng(0)
    matrix = np.vstack([np.ones(6078), random.beta(0.1, 0.3, (100, 6078))])
    totals = random.gamma(0.1, size=(3, 6078)) @ matrix.T
    result = solve(name, matrix, totals)
    assert not result["status"].any()
    assert_allclose(result["fitted"], totals, rtol=0.05)


def test_ep_gives_the_whole_embryo_that_was_measured(solve, worm):
    anatomy, matrix, _, patterns = worm
    result = solve("ep", matrix[:31], patterns[:12] @ matrix[:31].T, anatomy=anatomy)
    assert_allclose(result["lineage_mean"][:, 0], patterns[:12].mean(axis=1), rtol=1e-4)
