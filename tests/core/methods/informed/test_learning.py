"""What the method learns from an experiment whose making is known."""

import weakref

import numpy as np
import pytest

from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.informed.flat_or_clade import FlatOrClade
from decon_core.methods.informed.method import Informed
from decon_core.methods.informed.terms import TERMS
from decon_core.numerics.scores import correlation, z_scores
from decon_core.problem import Noise, TypeProfiles


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def timed_genes(lab, rng, count):
    """Genes that rise or fall with the generations, and do nothing else."""
    depth = lab.anatomy.tree.depth[lab.anatomy.node]
    return np.exp(rng.normal(0, 0.4, (count, 1)) * (depth - depth.mean()))


def typed_genes(lab, rng, count, types=40):
    """Heavy-tailed genes over types of unrelated cells, which share a few programmes."""
    of_cell = rng.integers(types, size=len(lab.anatomy))
    of_cell = np.where(
        lab.matrix[1:9].argmax(axis=0) < 7,
        5 * lab.matrix[1:9].argmax(axis=0) + of_cell % 5,
        of_cell,
    )
    logs = rng.normal(size=(count, 4)) @ rng.normal(0, 0.5, (4, types))
    profiles = np.exp(logs + rng.normal(0, 0.5, logs.shape))
    return profiles / profiles.mean(axis=1, keepdims=True), of_cell


def test_genes_that_follow_time_teach_a_prior_of_time(lab, rng):
    truth = timed_genes(lab, rng, 100)
    result = lab.solve(lab.totals(truth, 0.05), only=slice(20), noise=0.05)
    variances = dict(zip(TERMS, result["term_variances"], strict=True))
    assert variances["time_trend"] + variances["maternal"] > 3 * variances["atlas"]
    assert np.ptp(result["baseline"]) == 0
    assert correlation(truth[:20], result["cell_mean"]).mean() > 0.6


@pytest.mark.parametrize("size", [0.08, 0.4])
def test_the_size_of_assumed_noise_is_learnt(lab, rng, size):
    totals = lab.totals(timed_genes(lab, rng, 100), size)
    learnt = Informed.learn(lab.problem(totals, 0.2, lab.atlas, noise_basis="assumed"), {})
    assert np.sqrt(np.median(learnt["misfit"])) == pytest.approx(size, rel=0.2)
    assert learnt["tails"] >= 20


def test_heavy_tails_of_noise_are_learnt(lab, rng):
    totals = lab.totals(timed_genes(lab, rng, 150))
    totals *= np.exp(0.15 * rng.standard_t(3, totals.shape))
    assert (
        Informed.learn(lab.problem(totals, 0.2, lab.atlas, noise_basis="assumed"), {})["tails"] <= 8
    )


@pytest.mark.parametrize("size", [0, 0.25])
def test_misfit_that_replicates_share_is_learnt(lab, rng, size):
    totals = np.repeat(lab.totals(timed_genes(lab, rng, 100), size), 2, axis=1)
    totals *= rng.lognormal(0, 0.05, totals.shape)
    noise = Noise(0.05**2 * np.eye(50), np.zeros(50), np.arange(50) // 2)
    given = {"matrix": np.repeat(lab.matrix, 2, axis=0), "noise_basis": "replicates"}
    learnt = Informed.learn(lab.problem(totals, noise, lab.atlas, **given), {})
    assert np.sqrt(np.median(learnt["misfit"])) == pytest.approx(size, abs=0.05)


@pytest.mark.parametrize("size", [0, 0.4])
def test_the_error_that_both_sides_of_a_sort_share_is_learnt(lab, rng, size):
    matrix = np.repeat(lab.matrix[1:13], 2, axis=0)
    matrix[1::2] = 1 - matrix[1::2]
    totals = timed_genes(lab, rng, 100) @ matrix.T * rng.lognormal(0, 0.1, (100, 24))
    totals *= rng.lognormal(0, size, (100, 12)).repeat(2, axis=1)
    learnt = Informed.learn(lab.problem(totals, 0.2, lab.atlas, matrix, noise_basis="assumed"), {})
    assert np.sqrt(learnt["shared_error"][0, 1]) == pytest.approx(size, abs=0.06)
    assert np.sqrt(np.median(learnt["misfit"])) == pytest.approx(0.1, abs=0.03)


def test_a_gate_whose_two_replicates_disagree_is_left_to_the_others(lab):
    matrix = np.repeat(lab.matrix, 2, axis=0)
    totals = np.ones((1, len(lab.anatomy))) @ matrix.T
    totals[0, 2 * lab.matrix.sum(axis=1).argmin()] *= 30
    noise = Noise(0.1**2 * np.eye(50), np.zeros(50), np.arange(50) // 2)
    assert lab.solve(totals, noise=noise, matrix=matrix)["cell_mean"].max() < 1.5


def test_unknown_abundances_keep_expressing_cells_covered(lab, rng):
    weighted = lab.matrix * rng.lognormal(0, 1.5, len(lab.anatomy))
    truth = lab.genes * rng.lognormal(0, 1, lab.genes.shape)
    totals = truth @ weighted.T * (lab.matrix.sum(axis=1) / weighted.sum(axis=1))
    expressing, covered = truth > 2 * truth.mean(axis=1, keepdims=True), {}
    for known in True, False:
        result = lab.solve(totals, noise=0.1, abundance_known=known)
        z = z_scores(truth, result["cell_mean"], result["cell_variance"])
        covered[known] = (abs(z) <= 2)[expressing].mean()
    assert covered[True] < covered[False] > 0.85


@pytest.fixture(scope="module")
def with_reference(lab):
    """The r of 40 genes, and their result, for a way of making the reference from true reads."""
    rng = np.random.default_rng(1)
    profiles, of_cell = typed_genes(lab, rng, 400)
    truth, reads = profiles[:, of_cell], 1.0 * rng.poisson(5 * profiles)
    totals, given = lab.totals(truth, 0.1), {"noise": 0.1, "anatomy": Anatomy(lab.anatomy.cells)}

    def run(changed):
        values = changed(reads.copy())
        reference = (
            None if values is None else TypeProfiles((), values, np.nansum(values, 0), of_cell)
        )
        result = lab.solve(totals, only=slice(40), atlas=None, reference=reference, **given)
        return correlation(truth[:40], result["cell_mean"]).mean(), result

    return run


def test_a_reference_helps_its_own_genes_and_those_that_it_lacks(with_reference):
    def without_first(reads):
        reads[:40] = np.nan
        return reads

    alone, own, lacking = (
        with_reference(way) for way in (lambda _: None, np.asarray, without_first)
    )
    assert own[0] > 0.85 > lacking[0] > alone[0] + 0.05
    assert np.isnan([alone[1]["reference_departure"], lacking[1]["reference_departure"]]).all()


def test_a_fit_against_a_genes_own_baseline_is_not_kept(with_reference, monkeypatch):
    alive, counts, fit = weakref.WeakSet(), [], FlatOrClade.fit

    def counted(self, *given):
        alive.add(self)
        counts.append(len(alive))
        return fit(self, *given)

    monkeypatch.setattr(FlatOrClade, "fit", counted)
    with_reference(np.asarray)
    assert len(counts) > 200
    assert max(counts) <= 2 * Informed.block_size


def test_a_wrong_reference_costs_nothing(with_reference):
    shuffled = with_reference(np.random.default_rng(0).permutation)
    assert shuffled[0] > with_reference(lambda _: None)[0] - 0.02


def test_the_samples_overrule_a_few_wrong_profiles(with_reference):
    def first_reversed(reads):
        reads[:10] = reads[:10, ::-1]
        return reads

    departure = with_reference(first_reversed)[1]["reference_departure"]
    assert np.median(departure[:10]) > 2 * np.median(departure[10:])
