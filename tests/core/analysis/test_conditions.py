from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from decon_core.analysis.conditions import changes as model
from decon_core.analysis.conditions import folds
from decon_core.analysis.conditions.changes import Changes, SetModel
from decon_core.analysis.conditions.folds import FoldPosterior
from decon_core.analysis.conditions.ratios import GateRatios
from decon_core.analysis.conditions.together import families
from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Level
from decon_core.lineage.anatomy import Anatomy
from tests.support.planted import FOUNDERS, WORM, gates, lineage, measured

GENES = 300


def patterns(rng, genes=GENES):
    """Strong patterns, which a test of differences must see through."""
    return rng.lognormal(0, 0.5, (genes, 8)) @ np.array([lineage(f) for f in FOUNDERS]) + 0.1


def found(changes, cells, min_fold=1.0):
    """With estimates so vague that only the gates' ratios can speak."""
    vague = Level(np.ones(len(changes.diffuse)), np.full(len(changes.diffuse), 9.0))
    posterior = FoldPosterior.of(changes, cells, Comparison(vague, vague, 0 * vague.mean))
    every = np.ones(len(vague.mean), dtype=bool)
    return posterior.enrichment(every, every, min_fold)


@pytest.mark.parametrize("seed", range(3))
def test_a_loss_is_found_where_it_is_and_nowhere_else(seed, monkeypatch):
    monkeypatch.setattr(model, "_LEARNING_GENES", GENES - seed)
    rng = np.random.default_rng(seed)
    wild = patterns(rng)
    mutant = wild * np.where((np.arange(GENES) < 30)[:, None] & lineage("ABpr"), 0.1, 1)
    changes = Changes.between(*(measured(x, gates(), rng, 0.15, 2) for x in (mutant, wild)))
    there = found(changes, lineage("ABpr"))
    assert (there.q_value[:30] <= 0.05).mean() > 0.8 and (there.q_value[30:] <= 0.05).sum() <= 2
    assert ((there.fold_low[:30] < 0.1) & (there.fold_high[:30] > 0.1)).mean() > 0.85
    for other in ("ABpl", "MS", "ABa"):
        assert (found(changes, lineage(other)).q_value <= 0.05).sum() <= 1


def test_blocks_and_single_genes_give_the_same_posterior(monkeypatch):
    rng = np.random.default_rng(0)
    wild = patterns(rng, 60)
    mutant = wild * np.where((np.arange(60) < 20)[:, None] & lineage("ABp"), 0.1, 1)
    problems = [measured(x, gates(), rng, 0.15) for x in (mutant, wild)]
    changes = Changes.between(*problems)
    whole = found(changes, lineage("ABpr"))
    monkeypatch.setattr(folds, "_GENES_AT_ONCE", 7)
    np.testing.assert_allclose(found(changes, lineage("ABpr")).q_value, whole.q_value, atol=1e-5)
    one = Changes.between(*problems, np.array([3]))
    np.testing.assert_allclose(one.unchanged, changes.unchanged[[3]], atol=1e-5)
    np.testing.assert_allclose(found(one, lineage("ABpr")).fold_high, whole.fold_high[3], 1e-2)


def test_a_change_everywhere_is_not_found_where_the_gene_is_off():
    rng = np.random.default_rng(0)
    wild = patterns(rng, 100)
    wild[:10] = 0.01 + 50 * lineage("MS")
    mutant = wild * np.where(np.arange(100) < 60, 4, 1)[:, None]
    matrix = np.maximum(gates(), 0.05)  # every gate sees MS, so the change seems to be everywhere
    changes = Changes.between(*(measured(x, matrix, rng, 0.1) for x in (mutant, wild)))
    assert (found(changes, lineage("MS")).q_value[:10] <= 0.05).all()
    discovered = found(changes, lineage("ABal")).q_value <= 0.05
    assert not discovered[:10].any() and discovered[10:60].mean() > 0.8


def test_bayes_factors_match_quadrature():
    rng = np.random.default_rng(0)
    truth = patterns(rng, 1)
    problems = (measured(x, gates(8), rng) for x in (truth * (1 + lineage("MS")), truth))
    ratios, cells = replace(GateRatios.between(*problems), common=0.003), lineage("MS")
    shares = ratios.rows @ (cells * ratios.pattern[0, ratios.groups.of_cell]) / ratios.level[0]
    noise = stats.multivariate_normal(cov=np.diag(1 / ratios.precision[0]) + 0.003)
    size = np.linspace(-2, 3, 5001)
    prior = sum(weight * stats.norm.pdf(size, mean, sd) for weight, mean, sd in model._SIZES)
    joint = prior * noise.pdf(ratios.change[0] - size[:, None] * shares)
    fits = SetModel(ratios, cells[None]).fit(ratios)
    expected = np.log(np.trapezoid(joint, size) / noise.pdf(ratios.change[0]))
    assert fits.log_bayes_factors(1).item() == pytest.approx(expected, abs=1e-3)
    assert fits.size(np.ones((1, 1)))[0].item() == pytest.approx(size @ joint / joint.sum(), 1e-3)


def test_cells_that_change_gates_change_no_gene_elsewhere():
    rng = np.random.default_rng(0)
    truth, other = patterns(rng), gates().copy()
    other[:, lineage("E")] = other[:, lineage("MS")].max(axis=1, keepdims=True)
    changes = Changes.between(measured(truth, other, rng, 0.1), measured(truth, gates(), rng, 0.1))
    np.testing.assert_array_equal(changes.ratios.moved, lineage("E"))
    assert changes.places(lineage("MS")) and not changes.places(lineage("E"))
    assert not (found(changes, lineage("MS")).q_value <= 0.05).any()


def test_families_gather_about_the_typical_condition():
    rng = np.random.default_rng(0)
    wild = patterns(rng, 50)
    one, other = (wild * np.where(lineage(name), 0.1, 1) for name in ("ABa", "P1"))
    problems = [measured(x, gates(), rng, 0.1) for x in (one, wild, other)]
    few_gates = measured(wild, gates()[:4], rng)
    design = replace(few_gates.design, anatomy=Anatomy(WORM.cells[::-1]))
    assert families([*problems, few_gates, replace(few_gates, design=design)]) == [[1, 0, 2]]
