"""Real patterns at full size. The quick versions take the sparsest genes and a few others."""

import numpy as np
import pytest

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
    ratio = first.cell_mean.sum("cell").values / truth.sum(axis=1)
    assert abs(np.median(ratio) - 1) < 0.25
    assert ratio.between(0.5, 2).all()


@pytest.mark.parametrize("genes", SIZES)
def test_ep_has_the_same_target(worm, genes):
    sampled, propagated = (worm(genes, method, offset=1e-3)[1] for method in ("mcmc", "ep"))
    gaps = abs(sampled.cell_mean - propagated.cell_mean) / np.sqrt(sampled.cell_variance)
    assert gaps.median("cell").max() < 0.1
