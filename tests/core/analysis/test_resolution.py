import numpy as np
import pytest

from decon_core.analysis.descriptions import describe, left_right_pairs, sister_pairs
from decon_core.analysis.resolution import Groups, group_numbers
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import cells_named
from tests.support.planted import WORM, lineage

EVERY = np.ones(len(WORM), dtype=bool)


def tissue(name):
    return cells_named(WORM, tissues=[name])


def sorted_on(*gates):
    return Groups(WORM, group_numbers(np.array([EVERY, *gates], dtype=float)), EVERY)


LATE_GUT = lineage("Eal", "Ear", "Epl", "Epr") & (WORM.tree.depth > 5)


def test_one_gut_gate_resolves_the_gut_alone():
    groups = sorted_on(LATE_GUT)
    assert [name for name in WORM.tissues if groups.resolves(tissue(name))] == ["intestine"]
    assert [name for name in WORM.lineages if groups.resolves(lineage(name))] == ["E"]
    assert not groups.resolves(lineage("Ea"), lineage("Ep"))
    assert groups.resolves(~lineage("E"))
    assert groups.resolves(tissue("intestine"), tissue("neuron"))
    assert not groups.resolves(tissue("neuron"), tissue("intestine"))
    np.testing.assert_array_equal(groups.enclosing(tissue("neuron")), ~LATE_GUT)
    np.testing.assert_array_equal(groups.enclosing(lineage("Ealaa")), LATE_GUT)
    np.testing.assert_array_equal(groups.enclosing(lineage("Ea")), lineage("E"))


def test_a_gate_on_one_side_shows_only_that_side_to_be_higher():
    left, right = lineage("ASEL"), lineage("ASER")
    groups = sorted_on(left)
    assert groups.resolves(left, right) and not groups.resolves(right, left)


def test_a_type_that_makes_up_most_of_its_group_is_resolved():
    anatomy = Anatomy(tuple("abcd"), weights=np.array([9.0, 1, 5, 5]))
    groups = Groups(anatomy, np.array([0, 0, 1, 1]), EVERY[:4])
    assert list(map(groups.resolves, np.eye(4, dtype=bool))) == [True, False, False, False]


def test_sums_by_group_agree_with_the_projection_that_defines_resolution():
    rng, answers = np.random.default_rng(0), []
    weights, of_cell = rng.lognormal(0, 1, 12), np.append(range(7), rng.integers(7, size=5))
    groups = Groups(Anatomy(tuple("abcdefghijkl"), weights=weights), of_cell, np.arange(12) > 0)
    weights, same = weights * groups.seen, of_cell == of_cell[:, None]
    projection = same * weights / (same @ weights + 1e-300)[:, None]
    for side in rng.integers(3, size=(200, 12)):
        here, there = (side == 0) & groups.seen, (side == 1) & groups.seen
        if here.any() and there.any():
            one, other = here / (weights @ here), there / (weights @ there)
            own, theirs, apart = (
                weights @ (projection @ c) ** 2 > weights @ c**2 / 2 + 1e-9
                for c in (one, other, one - other)
            )
            answers.append(groups.resolves_each_way(here, there))
            assert answers[-1] == (own and apart, theirs and apart)
            assert groups.resolves_each_way(here) == groups.resolves_each_way(here, ~here)
    assert len(set(answers)) == 4


def test_rare_types_and_unseen_cells_have_groups_of_their_own():
    matrix = np.array([[1, 0.2, 0.01, 0.001, 0, 0.02], [0.1, 0, 0.3, 0, 0, 0.01]])
    assert group_numbers(matrix).tolist() == [0, 0, 1, 2, 3, 2]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (lineage("AB"), "lineage AB"),
        (lineage("D", "C", "ASEL"), "lineages C, D and cell ABalppppppaa"),
        (tissue("neuron"), "tissue neuron"),
        (LATE_GUT, "32 of the 39 cells of lineage E"),
        (~LATE_GUT, "all cells but 32 of the 39 cells of lineage E"),
        (tissue("muscle") | lineage("E"), "124 cells, among them lineage E and cells"),
    ],
)
def test_descriptions(cells, words):
    assert describe(WORM, cells).startswith(words)


def test_pairs():
    sisters = {(one.name, other.name) for one, other in sister_pairs(WORM)}
    assert len(sisters) == 670 and {("AB", "P1"), ("MS", "E")} <= sisters
    assert ("ABplp", "ABprp") in {(one.name, other.name) for one, other in left_right_pairs(WORM)}
