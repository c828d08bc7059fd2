"""The paper's methods under the shared noise model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from decon_core.methods import METHODS, method_named
from decon_core.methods.solver import Solver
from decon_core.problem import Design, Noise, Problem
from decon_core.settings import MethodOptions

bounded = pytest.mark.parametrize("name", ["constrained", "constrained-cov", "ep"])


def mean_correlation(found, truth):
    return np.mean([np.corrcoef(pair)[0, 1] for pair in zip(found, truth, strict=True)])


@bounded
@pytest.mark.parametrize("rows", [31, 101])
def test_noisy_real_patterns_keep_their_totals_and_beat_pinv(name, rows, solve, worm):
    _, matrix, atlas, truth = worm
    totals = truth @ matrix[:rows].T * np.random.default_rng(0).normal(1, 0.2, (len(truth), rows))
    result = solve(name, matrix[:rows], totals, noise=0.2, atlas=atlas)
    assert not result["status"].any()
    assert np.median(result["cell_mean"].sum(axis=1) / truth.sum(axis=1)) == pytest.approx(1, 0.15)
    naive = solve("pinv", matrix[:rows], totals)["cell_mean"]
    assert mean_correlation(result["cell_mean"], truth) > mean_correlation(naive, truth) + 0.05


@bounded
def test_little_noise_gives_the_exact_answer(name, solve, small):
    _, matrix, truth = small
    exact, nearly = (solve(name, matrix, truth @ matrix.T, noise=noise) for noise in (0, 1e-5))
    assert_allclose(nearly["cell_mean"], exact["cell_mean"], atol=0.02)
    assert_allclose(nearly["cell_variance"], exact["cell_variance"], rtol=0.01)


def test_error_bars_widen_with_noise(solve, worm):
    anatomy, matrix, _, truth = worm
    results = [
        solve("ep", matrix[:31], truth[:20] @ matrix[:31].T, anatomy=anatomy, noise=noise)
        for noise in (0, 0.05, 0.2)
    ]
    founders = [anatomy.tree.position[name] for name in ("P0", "AB", "MS", "E", "C")]
    lineages = [np.sqrt(result["lineage_variance"][:, founders]).mean(0) for result in results]
    assert (np.diff(lineages, axis=0) > 0).all()
    assert (np.diff([np.median(result["cell_variance"]) for result in results]) > 0).all()


def test_the_whole_embryo_has_an_honest_error_bar(solve, small):
    anatomy, matrix, _ = small
    random = np.random.default_rng(0)
    truth = random.exponential(size=(300, len(anatomy)))
    totals = truth @ matrix.T * random.normal(1, 0.1, (300, 6))
    result = solve("ep", matrix, totals, anatomy=anatomy, noise=0.1)
    error = result["lineage_mean"][:, 0] - truth.mean(axis=1)
    assert np.std(error / np.sqrt(result["lineage_variance"][:, 0])) == pytest.approx(1, 0.3)


@bounded
def test_one_gate_with_replicates_shows_enrichment_and_its_absence(name, solve):
    random = np.random.default_rng(0)
    gate = np.arange(1341) < 39
    matrix = np.repeat([np.ones(1341), gate, ~gate], 3, axis=0).astype(float)
    truth = np.where(gate, [[20], [1], [0.1]], 1)
    totals = truth @ matrix.T * random.normal(1, 0.2, (3, 9))
    noise = Noise(0.04 * np.eye(9), np.zeros(9), np.arange(9) // 3)
    atlas = random.exponential(size=(1341, 20))
    mean = solve(name, matrix, totals, noise=noise, atlas=atlas)["cell_mean"]
    assert_allclose(
        mean[:, gate].mean(axis=1) / mean[:, ~gate].mean(axis=1), [20, 1, 0.1], rtol=0.5
    )


@bounded
def test_unequal_cell_weights_leave_a_flat_gene_flat(name, solve, small):
    matrix = small[1] * np.geomspace(0.02, 3, small[1].shape[1])
    mean = solve(name, matrix, 5 * matrix.sum(axis=1), noise=0.2)["cell_mean"]
    assert_allclose(mean, 5, rtol=0.2)


@pytest.mark.parametrize("name", [name for name in METHODS if method_named(name).has_contrasts])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_contrasts_and_covariances_agree_with_the_lineages_variances(name, noise, small):
    anatomy, matrix, truth = small
    design = Design(matrix, anatomy, Noise.independent(noise, 6) if noise else None)
    names, totals, method = tuple("abcdef"), truth @ matrix.T, method_named(name)
    settings = method.settings_from(MethodOptions())
    learnt = method.learn(Problem(design, names, names, totals, np.ones(6)), settings)
    solver = Solver(method, settings, learnt, design, np.ones(6))
    result = solver.solve(names, totals)
    whole, first = anatomy.group_means(np.eye(len(anatomy))).T[:2]
    found = solver.contrast_variances(names, totals, result, np.stack([first, first - whole]))
    variances = result["lineage_variance"]
    difference = variances[:, 0] + variances[:, 1] - 2 * result["cell_covariance"] @ first
    assert_allclose(found, np.column_stack([variances[:, 1], difference]), rtol=0.01)
