import multiprocessing
import time

import numpy as np
import pandas as pd
import pytest

import decon
from decon_core.analysis.covariances import against_the_rest, with_covariance
from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Level, averaging
from decon_core.lineage.names import cells_named
from decon_core.numerics import blocks
from decon_storage.results import cores, published
from decon_storage.results.contrasts import averaged, compared
from decon_storage.results.held import run_of
from decon_storage.results.published import Result
from tests.support.lab import Lab


def sd_of_difference(sides):
    return (sides.here.mean - sides.there.mean) / sides.z()


def test_both_routes_match_draws():
    rng = np.random.default_rng(0)
    here, there = (rng.normal(size=(500, 3)) @ rng.normal(size=(3, 2)) + [9, 5]).T
    whole, one = 0.2 * here + 0.8 * there, np.ones((1, 1))
    levels = Level(one * here.mean(), one * here.std()), Level(one * there.mean(), 99 * one)
    bounded, variances = Comparison(*levels, -one), np.var([here, there, here - there], axis=1)
    covariance = np.cov(here, whole, bias=True)[0, 1]
    for found in (
        against_the_rest(bounded, 0.2, one * whole.var(), one * covariance),
        with_covariance(bounded, np.array([[True], [False]]), *(one * v for v in variances)),
    ):
        assert found.there.sd.item() == pytest.approx(there.std())
        assert found.correlation.item() == pytest.approx(np.corrcoef(here, there)[0, 1])


@pytest.mark.parametrize("method", ["ep", "informed"])
def test_differences_have_the_variance_of_the_methods_own_posterior(tmp_path, method):
    lab = Lab.make(tmp_path, genes=6)
    weights = pd.DataFrame({"weight": np.linspace(1, 3, 95)}, lab.sort_matrix.columns)
    lab.run(method=method, noise=0.1, cell_weights=weights)
    result, genes = Result.of(run_of(lab.out)), np.array([4, 0, 1])
    a, p, pooled = (cells_named(result.anatomy, n) for n in (["Ca"], ["Cp"], ["Caa", "Cpp"]))
    pairs = [(a, p), (p, ~p), (~a, a), (pooled, ~pooled), (p, pooled & a)]
    here, there = averaging(result.anatomy, np.array(pairs)).swapaxes(0, 1)
    sides, loose = (compared(result, pairs, genes, exact) for exact in (True, False))
    means = decon.open_result(lab.out).cell_mean.values[0, genes]
    np.testing.assert_allclose(sides.there.mean, means @ there.T, rtol=0.02)
    expected = result.variances(genes, here - there) ** 0.5
    np.testing.assert_allclose(sd_of_difference(sides), expected, rtol=0.02)
    assert (sd_of_difference(loose) > 0.98 * expected).all()
    assert (sd_of_difference(loose)[:, 0] > 1.02 * expected[:, 0]).any()
    own = result.variances(genes, here[[3]]) ** 0.5
    np.testing.assert_allclose(averaged(result, [pooled], genes).sd, own)
    spared = compared(result, pairs[:1], genes, True, sign=1)
    is_higher = spared.here.mean > spared.there.mean
    expected = np.where(is_higher, sides.correlation[:, :1], -1)
    np.testing.assert_allclose(spared.correlation, expected, atol=1e-4)


def test_a_helping_process_gives_the_same_variances_and_then_ends(tmp_path, monkeypatch):
    lab = Lab.make(tmp_path, genes=40)
    lab.run(method="informed", noise=0.1)
    result = Result.of(run_of(lab.out))
    pairs = [[cells_named(result.anatomy, [name]) for name in ("Ca", "Cp")]]
    alone, own_turns = compared(result, pairs, exact=True), []
    variances = Result.variances

    def slowly(self, genes, weights):
        own_turns.append(len(genes))
        time.sleep(0.2)
        return variances(self, genes, weights)

    monkeypatch.setattr(Result, "variances", slowly)
    monkeypatch.setattr(published, "_BLOCK_VALUES", 1)
    monkeypatch.setattr(cores, "_LEAST_SHARED", 40)
    for module in (cores, blocks):
        monkeypatch.setattr(module, "thread_count", lambda: 2)
    shared = compared(result, pairs, exact=True)
    assert 0 < sum(own_turns) < 40 and (alone.correlation > -1).all()
    np.testing.assert_allclose(shared.correlation, alone.correlation, atol=1e-4)
    assert not [each for each in multiprocessing.active_children() if "Loky" in each.name]
