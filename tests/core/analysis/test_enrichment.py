from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from decon_core.analysis.enrichment import (
    Z95,
    Comparison,
    RootComparison,
    benjamini_hochberg,
    compare,
    posterior_q_values,
)
from decon_core.analysis.regions import Averages, Level, Regions
from decon_core.errors import InputError
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.layout import TreeLayout, founders, is_timed
from decon_core.lineage.names import cells_named
from decon_core.lineage.spelling import Names
from decon_core.lineage.sulston import sulston_tree
from decon_core.lineage.tree import Node, Tree

TREE = sulston_tree()
WORM = Anatomy.of(TREE.names, TREE)


def test_what_was_not_tested_does_not_count_among_the_tests():
    q_values = benjamini_hochberg(np.array([0.01, np.nan, 0.04]))
    np.testing.assert_allclose(q_values, [0.02, np.nan, 0.04])
    assert np.isnan(benjamini_hochberg(np.full(2, np.nan))).all()


def test_q_values_match_scipy_even_from_the_small_p_values_alone():
    p_values = np.random.default_rng(0).beta(0.3, 1, 500).round(3)
    expected, small = stats.false_discovery_control(p_values), p_values <= 0.05
    np.testing.assert_allclose(benjamini_hochberg(p_values), expected)
    found = benjamini_hochberg(p_values[small], len(p_values))
    assert 0 < (found <= 0.05).sum() < small.sum()
    np.testing.assert_allclose(found.clip(max=0.05), expected[small].clip(max=0.05))


def test_sure_claims_do_not_carry_a_baseless_one():
    q_values = posterior_q_values(np.array([0.1, *np.zeros(99), 1, np.nan]))
    np.testing.assert_allclose(q_values[[0, 1, -2, -1]], [0.02, 0, 0.2, np.nan])
    np.testing.assert_allclose(posterior_q_values(np.array([0.2, 0.1, 0.2])), [1 / 6, 0.1, 1 / 6])


@pytest.mark.parametrize("correlation", [-1, 0, 0.8])
def test_the_fold_interval_ends_where_the_difference_is_just_significant(correlation):
    rng = np.random.default_rng(0)
    here, there = (Level(rng.uniform(5, 50, 99), rng.uniform(0.1, 2, 99)) for _ in range(2))
    found = compare(Comparison(here, there, np.full(99, correlation)), True, False)
    for fold, z in ((found.fold_low, Z95), (found.fold_high, -Z95)):
        variance = here.sd**2 + (fold * there.sd) ** 2 - 2 * correlation * fold * here.sd * there.sd
        np.testing.assert_allclose((here.mean - fold * there.mean) / variance**0.5, z)


@pytest.mark.parametrize(("higher", "lower"), [(True, False), (False, True), (True, True)])
def test_p_values_are_uniform_where_the_sides_are_equal(higher, lower):
    draws = np.random.default_rng(1).multivariate_normal([9, 9], [[1, 1.2], [1.2, 4]], 2000)
    here, there = (Level(draws[:, at], np.full(2000, at + 1.0)) for at in (0, 1))
    p_values = Comparison(here, there, np.full(2000, 0.6)).p_values(1, higher, lower)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_levels_with_normal_roots_get_their_own_tails_and_intervals():
    roots = np.random.default_rng(0).multivariate_normal([9, 5], [[2, 0], [0, 0.8]], 200_000)
    here, there = (Level(side.mean(keepdims=True), side.std(keepdims=True)) for side in roots.T**2)
    sides, folds = RootComparison(here, there, np.zeros(1)), (roots[:, 0] / roots[:, 1]) ** 2
    np.testing.assert_allclose(
        np.ravel(sides.fold_interval()), np.quantile(folds, [0.025, 0.975]), 0.02
    )
    assert sides.p_values(1.5, True, False).item() == pytest.approx((folds < 1.5).mean(), 0.05)


def test_a_marker_is_found_though_its_own_level_is_uncertain():
    marker, rest = Level(np.array([2000.0]), np.array([600.0])), Level(np.zeros(1), np.ones(1))
    assert RootComparison(marker, rest, np.zeros(1)).p_values(1, True, False) < 1e-9
    assert RootComparison(rest, marker, np.zeros(1)).p_values(1, True, False) > 0.5


def test_zeros_gaps_and_rounding_are_no_discoveries():
    here = Level(np.array([0, np.nan, 1 + 1e-12, 5, 5, 9]), np.array([0, 1, 0, 0, np.nan, 0]))
    there = Level(np.array([0, 1, 1, 0, 1, 1.0]), np.zeros(6))
    found = compare(Comparison(here, there, -np.ones(6)), np.arange(6) < 5, False)
    assert (found.q_value <= 0.05).tolist() == [False, False, False, True, False, False]
    assert found.order(0.05, "higher")[0] == 3


@pytest.mark.parametrize("seed", range(3))
def test_region_means_are_exact_and_their_sds_are_bounds(seed):
    """The stored moments come from draws, so the true sd of any average is known."""
    rng = np.random.default_rng(seed)
    anatomy = Anatomy.of(TREE.names[TREE.position["P1"] :], TREE)
    anatomy = replace(anatomy, weights=rng.lognormal(0, seed, len(anatomy)))
    draws = rng.normal(size=(60, 4)) @ rng.normal(size=(4, len(anatomy)))
    draws += rng.gamma(2, size=draws.shape)
    seen = rng.random(len(anatomy)) > 0.02 * seed
    groups = anatomy.group_means(np.where(seen, draws, np.nan))
    lineages, tissues = np.split(groups, [len(anatomy.lineages)], axis=1)
    stored = {"cell": np.where(seen, draws, np.nan), "lineage": lineages, "tissue": tissues}

    def read(variable, positions):
        level, moment = variable.split("_")
        return (np.mean if moment == "mean" else np.var)(stored[level][:, positions], axis=0)[None]

    gut = cells_named(anatomy, ["E"])
    sets = [gut, cells_named(anatomy, tissues=["muscle"]), ~gut, anatomy.tissue_of != 0]
    sets.append(rng.random(len(anatomy)) < 0.7)
    found = Averages(list(map(Regions(anatomy, seen).of, sets))).of(read, 1)[0]
    true = np.column_stack([np.average(draws, 1, anatomy.weights * cells * seen) for cells in sets])
    np.testing.assert_allclose(found.mean, true.mean(axis=0))
    assert (found.sd >= true.std(axis=0) - 1e-12).all()
    if seen.all():
        np.testing.assert_allclose(found.sd[:2], true.std(axis=0)[:2])


def test_names():
    def named(**names):
        return [WORM.cells[cell] for cell in np.flatnonzero(cells_named(WORM, **names))]

    assert named(cells=["asel"]) == named(lineages=[" ASEL"]) == ["ABalppppppaa"]
    assert len(named(cells=["hyp7"])) == 23
    assert len(named(tissues=["Intestine"])) == 20
    genes = Names("gene", ["a", "A", "id3", "id4"], ["", "", "a", "b"])
    assert [genes.one(name) for name in ("a", "A", "B")] == [0, 1, 3]
    with pytest.raises(InputError, match=r"Did you mean.*'ASEL'"):
        named(cells=["ASELL"])


def test_layout_of_the_worm_and_of_a_tree_with_no_times():
    layout = TreeLayout.of(TREE, by_time=True)
    np.testing.assert_array_equal(layout.x[TREE.is_terminal], np.arange(671))
    np.testing.assert_array_equal(layout.top[1:], layout.bottom[TREE.parent[1:]])
    assert (layout.bottom > layout.top).all()
    assert [TREE.names[node] for node in founders(TREE)] == ["AB", "MS", "E", "C", "D", "P4"]
    bush = Tree.from_nodes([Node("r"), Node("s", "r"), *(Node(leaf, "s") for leaf in "abc")])
    assert not is_timed(bush)
    assert TreeLayout.of(bush, by_time=False).x.tolist() == [1, 1, 0, 1, 2]
    assert founders(bush).tolist() == [2, 3, 4]
