"""The draws follow the stated distribution, by oracles that share no code with the sampler."""

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.methods.base import Status

PRECISE = {"target_ess": 20_000, "min_ess": 5_000, "max_draws": 2**18}


def assert_same_distribution(found, draws, weights=None, level="cell"):
    """Means and variances agree within 4.5 Monte Carlo errors of the two together."""
    assert found["status"] in (Status.OK, Status.ADJUSTED)
    weights = np.ones(len(draws)) if weights is None else weights
    weights = weights / weights.sum()
    error = 4.5 * np.sqrt(1 / found["ess"] + weights @ weights)
    mean = weights @ draws
    squares = (draws - mean) ** 2
    variance = weights @ squares
    scatter = np.sqrt(weights @ (squares - variance) ** 2)
    rounding = 1e-6 * mean.max()
    np.testing.assert_array_less(
        abs(found[f"{level}_mean"] - mean), error * np.sqrt(variance) + rounding
    )
    np.testing.assert_array_less(
        abs(found[f"{level}_variance"] - variance), error * scatter + rounding**2
    )


def rejection_sample(matrix, totals, tries=400_000):
    """Uniform draws of all but the first few cells in a box, kept where those are positive."""
    rows, cells = matrix.shape
    largest = [-linprog(-unit, A_eq=matrix, b_eq=totals).fun for unit in np.eye(cells)[rows:]]
    free = np.random.default_rng(1).uniform(0, largest, (tries, cells - rows))
    bound = np.linalg.solve(matrix[:, :rows], (totals - free @ matrix[:, rows:].T).T).T
    kept = np.hstack([bound, free])[(bound >= 0).all(axis=1)]
    assert len(kept) > 2000
    return kept


def soft_design(seed, rows=3, cells=7):
    random = np.random.default_rng(seed)
    matrix = np.vstack([np.ones(cells), random.random((rows - 1, cells)) ** 2])
    return matrix, matrix @ random.gamma(0.5, 10, cells)


@pytest.mark.parametrize("seed", range(4))
def test_exact_data_give_the_uniform_distribution(sample, seed):
    matrix, totals = soft_design(seed)
    assert_same_distribution(sample(matrix, totals, **PRECISE), rejection_sample(matrix, totals))


def test_equal_columns_and_redundant_rows(sample):
    matrix, totals = soft_design(5, cells=5)
    matrix = matrix[:, [0, 1, 2, 3, 4, 4, 0]]
    found = sample(np.vstack([matrix, matrix[1] / 2]), [*totals, totals[1] / 2], **PRECISE)
    assert_same_distribution(found, rejection_sample(matrix, totals))


@pytest.mark.parametrize("chains", [2, 7])
def test_any_number_of_chains(sample, chains):
    matrix, totals = soft_design(0)
    found = sample(matrix, totals, chains=chains, keep_draws=500, **PRECISE)
    assert_same_distribution(found, rejection_sample(matrix, totals))
    between_chains = np.corrcoef(found["cell_draws"][:, :, 0]) - np.eye(chains)
    assert abs(between_chains).max() < 0.25


def test_offset_widens_the_region(sample):
    matrix, totals = soft_design(6)
    lift = 0.01 * totals.max()
    draws = rejection_sample(matrix, totals + lift * matrix.sum(axis=1)) - lift
    assert_same_distribution(sample(matrix, totals, offset=0.01, **PRECISE), draws)


def test_groups_of_absorbers_keep_the_distribution(sample):
    """Disjoint fractions of unequal weights are scaled simplices, however many cells they hold."""
    tree = sulston_tree()
    root = tree.position["C"]
    anatomy = Anatomy.of(tree.names[root : tree.stop[root]], tree)
    random = np.random.default_rng(2)
    weight, part = random.uniform(0.2, 1, len(anatomy)), random.integers(0, 4, len(anatomy))
    members, totals = part == np.arange(4)[:, None], np.array([1.0, 30, 500, 8])
    shares = random.exponential(size=(60_000, len(anatomy)))
    draws = shares * (totals / (shares @ members.T))[:, part] / weight

    found = sample(members * weight, totals, anatomy=anatomy, **PRECISE)
    assert_same_distribution(found, draws)
    spans = zip(anatomy.lineage_start, anatomy.lineage_stop, strict=True)
    lineages = [draws[:, start:stop].mean(axis=1) for start, stop in spans]
    assert_same_distribution(found, np.transpose(lineages), level="lineage")
    tissues = [draws[:, anatomy.tissue_of == t].mean(axis=1) for t in range(len(anatomy.tissues))]
    assert_same_distribution(found, np.transpose(tissues), level="tissue")


def test_region_with_no_interior(sample):
    """No total is zero, but two are equal, which empties the cells that one alone holds."""
    inner, totals = soft_design(7, rows=2, cells=5)
    matrix = np.block([[inner, np.array([[1, 1], [0.3, 0.6]])], [inner[1], 0.8, 0.9]])
    found = sample(matrix, [*totals, totals[1]], **PRECISE)
    assert_same_distribution(found, np.pad(rejection_sample(inner, totals), ((0, 0), (0, 2))))
    assert not found["cell_mean"][5:].any()


def test_no_cell_is_dropped_for_being_zero_in_the_least_norm_solution(sample):
    matrix = np.array([np.ones(6), np.linspace(0, 1, 6)])
    totals = np.array([10, 0.5])
    assert np.linalg.pinv(matrix).dot(totals)[-1] < 0
    assert_same_distribution(sample(matrix, totals, **PRECISE), rejection_sample(matrix, totals))


def test_gene_in_one_cell(sample):
    matrix = np.array([[1, 1, 1, 1, 1, 1], [1, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1]])
    alone = sample(matrix, 7 * matrix[:, 0])
    assert alone["status"] == Status.OK
    np.testing.assert_allclose(alone["cell_mean"], [7, 0, 0, 0, 0, 0], rtol=1e-6)
    assert not alone["cell_variance"].any()

    shares = np.random.default_rng(0).dirichlet(np.ones(3), 100_000)
    among_twins = sample(matrix, 7 * matrix[:, 3], **PRECISE)
    assert_same_distribution(among_twins, np.pad(7 * shares, ((0, 0), (3, 0))))


def test_impossible_data_are_adjusted_and_flagged(sample):
    found = sample([[1, 1, 1], [1, 1, 0]], [4, 6], **PRECISE)
    assert found["status"] == Status.ADJUSTED
    first = np.linspace(0, 5, 100_001)
    assert_same_distribution(found, np.transpose([first, 5 - first, 0 * first]))


def documented_prior(matrix, totals, variation):
    """The prior means and the error's standard deviations, worked out from docs/mcmc.md."""
    level, expected = totals.sum() / matrix.sum(), totals
    for _ in range(2):
        sd = variation * expected

        def loss(logs, sd=sd):
            misfit = (matrix @ (level * np.exp(logs)) - totals) / sd
            return misfit @ misfit / 2 + 0.02 * np.exp(logs) @ (logs - 1)

        fit = level * np.exp(minimize(loss, np.zeros(matrix.shape[1]), tol=1e-10).x)
        hidden = 1 / np.linalg.norm(matrix / sd[:, None], axis=0) / matrix.shape[1]
        means = np.maximum(fit, np.minimum(hidden, level))
        expected = matrix @ means
    return means, sd


@pytest.mark.parametrize(("seed", "variation"), [(0, 0.5), (1, 0.2), (2, 0.06)])
def test_noisy_data_give_the_documented_posterior(sample, seed, variation):
    matrix, totals = soft_design(seed, cells=6)
    matrix[:, -1] = matrix[:, -2]
    means, sd = documented_prior(matrix, totals, variation)
    draws = np.random.default_rng(3).gamma(0.5, 2 * means, (1_000_000, 6))
    weights = np.exp(-(((draws @ matrix.T - totals) / sd) ** 2).sum(axis=1) / 2)
    assert_same_distribution(sample(matrix, totals, noise=variation, **PRECISE), draws, weights)


def test_faint_noise_holds_the_totals(sample):
    """Here cells absorb the changes, and the errors are redrawn like any other variable."""
    matrix, totals = soft_design(4, cells=30)
    found = sample(matrix, totals, noise=1e-4, keep_draws=2000)
    errors = (found["cell_draws"] @ matrix.T / totals - 1).reshape(-1, 3) / 1e-4
    np.testing.assert_allclose(errors.mean(axis=0), 0, atol=0.06)
    np.testing.assert_allclose(errors.std(axis=0), 1, atol=0.05)
