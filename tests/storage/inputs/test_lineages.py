import numpy as np
import pandas as pd
import pytest

from decon_core.errors import InputError
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.atlas import fill_from_ancestors, on_off
from decon_storage.inputs.atlases import read_atlas
from decon_storage.inputs.lineages import lineage_for, read_lineage


def parents(tree):
    return {name: tree.names[at] for name, at in zip(tree.names[1:], tree.parent[1:], strict=True)}


@pytest.mark.parametrize(
    "text",
    [
        "((a,b)x,c)r;",
        "[rooted] ( ('a':1e-2,b:0.2[&k=1])x:3,\n c )r:0;\n",
        "cell,parent\nr,\nx,r\na,x\nb,x\nc,r\n",
        "My tree\nParent\tCell\tTissue\nx\ta\tgut\nX\tb\nr\tx\nr\tc\nNA\tr\n",
        "child;parent\nx;r\na;x\nb;x\nc;r\n",
    ],
)
def test_tables_and_newick_give_one_tree(write, text):
    assert parents(read_lineage(write("t", text))) == {"x": "r", "a": "x", "b": "x", "c": "r"}


def test_newick_may_have_spaces_in_names_and_many_generations(write):
    assert parents(read_lineage(write("t", "(CD4 T,B)blood;"))) == {"CD4 T": "blood", "B": "blood"}
    assert read_lineage(write("deep", "(" * 900 + "a" + ",)" * 900)).depth.max() == 900


def test_unnamed_ancestors_and_support_values_get_names(write):
    for text in ("((a,b),(c,d));", "((a,b)100,(c,d)100);"):
        found = parents(read_lineage(write("t.nwk", text)))
        assert found["a"] == found["b"] != found["c"] == found["d"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((a,b)x,c", "never closed"),
        ("(a,b)r;(c,d)s;", "unexpected"),
        ("(a,b))r;", "unexpected"),
        ("(a,a)r;", "more than once"),
        ("cell,parent\nr,\na,b\nb,a\n", "loop"),
        ("cell,parent\nr,\ns,\n", "exactly one"),
        ("cell,parent\nr,\na,q\n", "parent 'q'"),
        ("cell,tissue\nr,gut\n", "no column 'parent'"),
        ("(" * 1500 + "a" + ")" * 1500, "1,000 generations"),
        ("(" * 100_000, "nodes in a lineage"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_lineages_are_named(write, text, message):
    with pytest.raises(InputError, match=f"tree.txt.*{message}"):
        read_lineage(write("tree.txt", text))


def test_the_worm_lineage_is_chosen_for_worm_cells_alone():
    assert lineage_for(["Ea", "Ep", "eal"], None) is sulston_tree()
    assert lineage_for(["A", "B", "C", "D", "E"], None) is None
    assert lineage_for(["Ea", "Ep"], "none") is None


def test_the_published_table_reads_as_the_built_in_tree(shared_data):
    tree = read_lineage(str(shared_data / "worm" / "lineage.tsv"))
    assert parents(tree) == parents(sulston_tree())
    assert (tree.dies.sum(), (tree.partner >= 0).any()) == (sulston_tree().dies.sum(), True)


def test_gaps_take_the_nearest_traced_ancestor(write):
    tree = read_lineage(write("t", "((a,b)x,c)r;"))
    traced = np.array([[np.nan, 5, np.nan, 1, np.nan]]).T
    assert fill_from_ancestors(traced, tree)[:, 0].tolist() == [0, 5, 5, 1, 0]


def test_an_atlas_of_leaves_adds_no_ancestors_and_reports_strangers(write):
    imaged = pd.DataFrame({"gfp": [1.0, 2, 3]}, ["c", "a", "Nuc7"])
    atlas = read_atlas(imaged, write("t", "((a,b)x,c)r;"))
    assert atlas.cells == ("a", "b", "c")
    assert "'Nuc7'" in atlas.notes[0]


def test_the_atlas_gives_the_published_sort_matrix(shared_data, worm_table):
    atlas = read_atlas(str(shared_data / "worm" / "atlas.tsv.gz"))
    ours = pd.DataFrame(on_off(atlas.intensity), atlas.cells, atlas.reporters).T
    theirs = worm_table("sort_matrix_100.tsv.gz").drop("all")
    np.testing.assert_allclose(ours.loc[theirs.index, theirs.columns], theirs, atol=1e-8)
