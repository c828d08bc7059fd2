"""Real patterns at full size. The quick versions take the sparsest genes and a few others."""

import numpy as np
import pytest
import xarray as xr

import decon
from decon_core.methods.base import Status

SIZES = [8, pytest.param(62, marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def worm(worm_table):
    matrix = worm_table("sort_matrix_30.tsv")
    truth = worm_table("patterns.tsv.gz")[matrix.columns]
    truth = truth.iloc[np.argsort(-(truth == 0).mean(axis=1), kind="stable")]

    def solve(genes, method="mcmc", noise=0, **options):
        chosen = truth.iloc[np.r_[: genes // 2, -genes // 2 : 0]]
        totals = chosen @ matrix.T
        totals *= (1 + noise * np.random.default_rng(0).standard_normal(totals.shape)).clip(0)
        options |= {"units": "totals", "method": method, "noise": noise}
        return chosen, decon.deconvolve(totals, matrix, **options).squeeze("estimator")

    return solve


@pytest.mark.parametrize("genes", SIZES)
@pytest.mark.parametrize("noise", [0, 0.2])
def test_genes_converge_and_seeds_agree(worm, genes, noise):
    (truth, first), (_, second) = (worm(genes, noise=noise, seed=seed) for seed in (0, 1))
    converged = (first.status == Status.OK) & (second.status == Status.OK)
    assert converged.mean() >= 0.95
    # The median cell's sample size is stricter than the worst's, which is what results report.
    error = np.sqrt(sum(one.cell_variance / one.median_ess for one in (first, second)))
    within = abs(first.cell_mean - second.cell_mean) <= 4 * error
    assert within[converged].mean() >= 0.99
    # The median of |N(0, 1)| is 0.6745, and both seeds' errors enter the ratio.
    scatter = abs(np.log(first.cell_variance / second.cell_variance)).median() / 0.6745 / 2**0.5
    assert scatter < (0.18 if noise else 0.14)
    ratio = first.cell_mean.sum("cell").values / truth.sum(axis=1)
    assert abs(np.median(ratio) - 1) < 0.25
    assert ratio.between(0.5, 2).all()


@pytest.mark.parametrize("genes", SIZES)
def test_ep_has_the_same_target(worm, genes):
    sampled, propagated = (worm(genes, method, offset=1e-3)[1] for method in ("mcmc", "ep"))
    gaps = abs(sampled.cell_mean - propagated.cell_mean) / np.sqrt(sampled.cell_variance)
    assert gaps.median("cell").max() < 0.1


@pytest.mark.parametrize("noise", [0, 0.2])
def test_the_sample_size_is_what_the_scatter_between_seeds_shows(worm, noise):
    runs = xr.concat([worm(2, noise=noise, seed=seed)[1] for seed in range(16)], "seed")
    scatter = runs.cell_mean.var("seed", ddof=1) / runs.cell_variance.mean("seed")
    assert (scatter.mean("cell") / (1 / runs.median_ess).mean("seed") < 1.3).all()
    assert (scatter.quantile(0.99, "cell") < (1 / runs.ess).mean("seed")).all()


def test_long_chains_keep_to_the_totals(worm, worm_table):
    _, found = worm(2, target_ess=1e9, max_draws=2048, keep_draws=4)
    matrix = worm_table("sort_matrix_30.tsv").loc[found["sample"].values, found.cell.values]
    totals = found.cell_draws.values @ matrix.values.T
    np.testing.assert_allclose(totals / found.observed.values[:, None, None], 1, rtol=1e-6)
