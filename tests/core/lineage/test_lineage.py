from dataclasses import replace

import numpy as np
import pytest

from decon_core.errors import InputError
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import cells_named
from decon_core.lineage.sulston import sulston_tree, worm_tissues
from decon_core.lineage.tree import Node, Tree


def test_sulston_counts():
    tree = sulston_tree()
    assert (len(tree), tree.is_terminal.sum(), tree.dies.sum()) == (1341, 671, 113)
    assert (tree.stop - np.arange(len(tree)) >= 5).sum() == 371
    assert (tree.division > tree.birth)[~tree.is_terminal].all()


def test_sulston_matches_the_published_table(worm_table):
    tree, table = sulston_tree(), worm_table("lineage.tsv")
    names = np.array([*tree.names, ""])
    assert list(tree.names) == list(table.index)
    assert list(names[tree.parent]) == list(table.parent.fillna(""))
    assert list(names[tree.partner]) == list(table.lr_partner.fillna(""))
    assert list(tree.terminal_name) == list(table.terminal_name.fillna(""))
    assert list(tree.dies) == list(table.dies == 1)
    error = np.abs(tree.division / table.division_min - 1).dropna()
    assert error.median() < 0.03
    assert error.max() < 0.35


def test_tissues_regroup_the_published_ones(worm_table):
    published = worm_table("lineage.tsv").tissue.fillna("")
    for ours, theirs in {
        "muscle": "body muscle|muscle",
        "body wall muscle": "body muscle",
        "pharynx": "pharynx .*",
        "pharyngeal neuron": "pharynx neuron",
        "neuron": "neuron",
        "glia": "neuron support",
        "epidermis": "hypoderm.*",
        "other mesoderm": "glial|mesoblast|unknown",
        "gonad": "gonad .*",
        "rectum": "rectum",
    }.items():
        assert worm_tissues()[ours] == set(published.index[published.str.fullmatch(theirs)])


@pytest.mark.parametrize(
    ("name", "size"),
    [("muscle", 85), ("pharynx", 80), ("Body_wall_muscles", 81), ("gut", 20), ("neurons", 202)],
)
def test_tissues_go_by_their_usual_names(name, size):
    tree = sulston_tree()
    worm = Anatomy.of(tree.names, tree)
    assert cells_named(worm, tissues=[name]).sum() == size
    assert not {"death", "unknown"} & set(worm.tissues)
    assert ((worm.tissue_of >= 0) == (tree.is_terminal & ~tree.dies)).all()


def test_a_trees_own_tissue_names_win():
    tree = sulston_tree()
    labels = ["muscle" if name == "mu_anal" else "" for name in tree.terminal_name]
    stored = Anatomy.of(tree.names, replace(tree, tissue=tuple(labels)))
    assert cells_named(stored, tissues=["muscle"]).sum() == 1


@pytest.mark.parametrize("seed", range(5))
def test_group_means_match_a_walk_up_the_parents(seed):
    rng = np.random.default_rng(seed)
    parent = {"n0": ""} | {f"n{i}": f"n{rng.integers(i)}" for i in range(1, 40)}
    nodes = [Node(name, parent[name], str(rng.choice(["a", "b"]))) for name in parent]
    tree = Tree.from_nodes([nodes[i] for i in rng.permutation(40)])
    anatomy = Anatomy.of([str(name) for name in rng.choice(list(parent), 15, replace=False)], tree)
    values = rng.random(15)

    def ancestry(name):
        return [name, *ancestry(parent[name])] if name else []

    means = anatomy.group_means(values)
    for lineage, mean in zip(anatomy.lineages, means, strict=False):
        members = [lineage in ancestry(cell) for cell in anatomy.cells]
        assert mean == pytest.approx(values[members].mean())


def test_one_founder_keeps_only_its_own_lineages_and_tissues():
    tree = sulston_tree()
    anatomy = Anatomy.of([name for name in tree.names if name.rstrip("aplrdv") == "E"], tree)
    assert anatomy.lineages == anatomy.cells
    assert anatomy.tissues == ("intestine",)
    assert anatomy.group_sizes[[0, -1]].tolist() == [39, 20]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([Node("a"), Node("b")], "exactly one"),
        ([Node("a"), Node("b", "x")], "not a cell"),
        ([Node("a"), Node("b", "a"), Node("b", "a")], "more than once"),
        ([Node("a"), Node("b", "c"), Node("c", "b")], "loop"),
        ([Node("a", partner="z")], "partner"),
    ],
)
def test_bad_trees_are_refused(nodes, message):
    with pytest.raises(InputError, match=message):
        Tree.from_nodes(nodes)
