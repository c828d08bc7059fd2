from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from decon_core.analysis.averages import GateAverages, stabilised
from decon_core.analysis.clusters import cluster_genes
from decon_core.analysis.profiles import Profiles
from tests.support.planted import FOUNDERS, WORM, gates, lineage, measured


def planted(patterns, rng, each=40, flat=150):
    """Genes raised 4 to 30 times in their pattern, at many levels; the flat ones are group 0."""
    labels = np.repeat(np.arange(len(patterns) + 1), [flat, *[each] * len(patterns)])
    shapes = np.vstack([np.zeros(len(WORM)), patterns])[labels]
    truth = 1 + shapes * np.exp(rng.uniform(np.log(3), np.log(30), (len(labels), 1)))
    return truth * rng.lognormal(3, 1, (len(labels), 1)), labels


@pytest.mark.parametrize("seed", range(3))
def test_planted_groups_are_recovered(seed):
    rng = np.random.default_rng(seed)
    truth, labels = planted([lineage(name) for name in FOUNDERS], rng)
    profiles = Profiles.of(measured(truth, gates(), rng))
    found = cluster_genes(profiles)
    print(score := adjusted_rand_score(labels, found))
    assert score >= 0.9
    assert (found[labels == 0] == 0).mean() > 0.95
    assert (np.diff(np.bincount(found)[1:]) <= 0).all()
    assert cluster_genes(profiles, 3).max() == 3
    similarity = profiles.vectors @ profiles.vectors[-1]
    assert (labels[np.argsort(-similarity)[:30]] == labels[-1]).all()


def test_planted_imaged_patterns_are_recovered(worm_table):
    matrix = worm_table("sort_matrix_30.tsv")[list(WORM.cells)].to_numpy()
    patterns = worm_table("patterns.tsv.gz")[list(WORM.cells)].clip(lower=0)
    scores = []
    for seed in range(3):
        labels = np.repeat(np.arange(12), 40)
        truth = patterns.sample(12, random_state=seed).to_numpy()[labels]
        profiles = Profiles.of(measured(truth, matrix, np.random.default_rng(seed)))
        scores.append(adjusted_rand_score(labels, cluster_genes(profiles)))
    print(scores)
    assert np.mean(scores) >= 0.9


def test_flat_genes_make_no_cluster_and_their_p_values_are_uniform():
    profiles = Profiles.of(measured(np.ones((1000, len(WORM))), gates(), np.random.default_rng(0)))
    assert not cluster_genes(profiles).any()
    assert 0.01 < (profiles.flat_p_values < 0.05).mean() <= 0.06


def test_one_gate_makes_no_two_genes_very_alike():
    gut = lineage("E")
    truth = 1 + 50 * np.array([lineage("D"), lineage("P4"), ~gut, gut], dtype=float)
    matrix = np.array([gut | True, gut, ~gut], dtype=float)
    profiles = Profiles.of(measured(truth, matrix, np.random.default_rng(0), 0.05))
    similarity = profiles.vectors @ profiles.vectors.T
    assert profiles.comparisons == 1 and np.abs(similarity).max() <= 0.5
    assert similarity[2, 3] < -0.4


@pytest.mark.filterwarnings("error")
def test_gaps_zeros_and_single_genes():
    rng = np.random.default_rng(0)
    problem = measured(planted([lineage("MS")], rng, 10, 3)[0], gates(8), rng, replicates=2)
    problem.totals[0], problem.totals[1], problem.totals[-1, :5] = 0, np.nan, np.nan
    profiles = Profiles.of(problem)
    assert np.isfinite(profiles.vectors).all() and not profiles.vectors[:2].any()
    assert cluster_genes(profiles).tolist() == [0] * 3 + [1] * 10
    alone = replace(problem, genes=("a",), totals=problem.totals[-1:])
    assert cluster_genes(Profiles.of(alone)).tolist() == [1]


@pytest.mark.parametrize("reads", [3, 30, 3000])
def test_stabilised_counts_have_unit_variance(reads):
    counts = stats.nbinom(25, 25 / (25 + reads)).rvs(20_000, random_state=0)
    assert stabilised(2.5 * counts, 0.04, 2.5).std() == pytest.approx(1, abs=0.06)


def test_an_outlying_replicate_widens_its_own_gate_alone():
    problem = measured(np.ones((1, len(WORM))), gates(), np.random.default_rng(0), replicates=2)
    problem.totals[0, 2] *= 10
    dispersion = GateAverages.of(problem).dispersion[0]
    assert dispersion[1] > 0.5 and np.delete(dispersion, 1).max() < 0.035
