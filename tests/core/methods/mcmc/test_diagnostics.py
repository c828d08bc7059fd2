"""Streaming summaries against ArviZ on all the draws, and the rule that stops chains."""

import arviz
import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

import decon
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.base import Status
from decon_core.methods.mcmc.moments import RunningMoments, next_mark
from tests.support.lab import Lab


def streamed(draws):
    """The running moments of chains × draws × cells, fed in segments, with its diagnostics."""
    chains, length, cells = draws.shape
    anatomy = Anatomy(tuple(map(str, range(cells))))
    running, start = RunningMoments.empty(np.full(cells, 10.1), chains, 0), 0
    while start < length:
        stop = min(max(next_mark(start), 128), start + 256)
        segment = np.ascontiguousarray(draws[:, start:stop].T - 10.1, np.float32)
        halves = running.add(slice(None), start, segment, anatomy)
        start = stop
    diagnostics = running.diagnose(length, halves, np.ones(cells, bool))
    return *diagnostics, *running.moments(length, anatomy)[:2]


def reference(draws):
    data = xr.Dataset({"x": (("chain", "draw", "cell"), np.asarray(draws, dtype=float))})
    return arviz.ess(data, method="mean").x.values, arviz.rhat(data, method="split").x.values


def autoregressive(correlation, length, cells=100):
    shocks = np.random.default_rng(length).exponential(size=(4, length + 500, cells)) - 1
    return 10 + lfilter([1], [1, -correlation], shocks, axis=1)[:, 500:]


@pytest.mark.parametrize(
    ("correlation", "length"), [(-0.3, 192), (0, 128), (0.5, 384), (0.9, 1536), (0.98, 6144)]
)
def test_running_moments_agree_with_arviz(correlation, length):
    draws = autoregressive(correlation, length)
    ess, rhat, mean, variance = streamed(draws)
    expected_ess, expected_rhat = reference(draws)
    np.testing.assert_allclose(rhat, expected_rhat, rtol=1e-6)
    np.testing.assert_allclose(mean, draws.mean(axis=(0, 1)), rtol=1e-6)
    np.testing.assert_allclose(variance, draws.var(axis=(0, 1), ddof=1), rtol=1e-6)
    assert np.median(ess) == pytest.approx(np.median(expected_ess), rel=0.05)
    assert np.median(abs(ess / expected_ess - 1)) < 0.1


def test_chains_that_disagree_are_caught():
    draws = autoregressive(0.2, 4096, cells=5) + np.array([0, 0, 0, 2])[:, None, None]
    ess, rhat, *_ = streamed(draws)
    assert rhat.min() > 1.2
    assert ess.max() < 25


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab.make(tmp_path_factory.mktemp("lab"), genes=2)


def test_kept_draws_are_what_the_summaries_describe(lab):
    result = lab.expected("mcmc", keep_draws=1024).squeeze("estimator")
    assert (result.chain_length == 1024).all()
    for gene in result.gene:
        one = result.sel(gene=gene)
        ess = arviz.ess(one[["cell_draws"]], method="mean").cell_draws
        rhat = arviz.rhat(one[["cell_draws"]], method="split").cell_draws
        assert one.ess == pytest.approx(ess.min().item(), rel=0.3)
        assert one.rhat == pytest.approx(rhat.max().item(), rel=1e-5)
        np.testing.assert_allclose(one.cell_draws.mean(["chain", "draw"]), one.cell_mean, rtol=1e-4)
        totals = one.cell_draws.values @ lab.sort_matrix[one.cell.values].values.T
        np.testing.assert_allclose(totals / lab.fractions.loc[gene.item()].values, 1, rtol=1e-6)
        assert one.cell_draws.min() >= 0


def test_the_median_effective_sample_size_is_arvizs_to_3_percent(tmp_path):
    """Both are noisy estimates, and one gene's gap varies by 1.1%, so genes are averaged."""
    result = Lab.make(tmp_path, genes=12).expected("mcmc", keep_draws=1024)
    ess = arviz.ess(result[["cell_draws"]], method="mean").cell_draws.median("cell")
    assert abs(result.median_ess / ess - 1).mean() < 0.03


def test_draws_are_thinned_evenly_and_change_nothing(lab):
    fixed = {"target_ess": 1e9, "max_draws": 768}
    every, few = (lab.expected("mcmc", keep_draws=kept, **fixed) for kept in (768, 20))
    np.testing.assert_array_equal(few.cell_draws, every.cell_draws[:, :, 31::32][:, :, -20:])
    np.testing.assert_array_equal(few.cell_mean, lab.expected("mcmc", **fixed).cell_mean)


def test_chains_stop_at_the_target_or_are_flagged_at_the_budget(lab):
    met = lab.expected("mcmc", target_ess=1500, min_ess=500, max_rhat=1.01)
    assert (met.status == Status.OK).all()
    assert ((met.median_ess >= 1500) & (met.ess >= 500) & (met.rhat < 1.01)).all()
    assert (met.median_ess < 6000).all()

    spent = lab.expected("mcmc", target_ess=1500, max_draws=300)
    assert (spent.status == Status.NOT_CONVERGED).all()
    assert (spent.chain_length == 256).all()
    assert np.isfinite(spent.cell_mean).all()


def test_streams_are_keyed_by_seed_and_gene_name(lab):
    def means(fractions, seed=0):
        options = {"units": "totals", "noise": 0, "method": "mcmc", "seed": seed}
        return decon.deconvolve(fractions, lab.sort_matrix, **options).cell_mean.values[0]

    both = means(lab.fractions)
    np.testing.assert_array_equal(means(lab.fractions.iloc[1:]), both[1:])
    assert (means(lab.fractions, seed=1) != both).all()
    assert (means(lab.fractions.rename(index=str.upper)) != both).all()


@pytest.mark.parametrize(
    ("options", "cure"),
    [({"keep_draws": 10**6}, "Keep at most"), ({"keep_draws": 400, "max_draws": 450}, "to 512")],
)
def test_impossible_requests_for_draws_are_refused(lab, options, cure):
    with pytest.raises(decon.InputError, match=cure):
        lab.expected("mcmc", **options)
