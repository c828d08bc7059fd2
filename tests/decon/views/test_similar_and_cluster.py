import numpy as np
import pandas as pd
import pytest

import decon
from decon.cli import main
from tests.support.planted import WORM, gates, lineage, measured


@pytest.fixture(scope="module")
def result():
    """Six genes each of MS, of C and of all but ABa, then flat ones and an undetected one."""
    patterns = {"ms": lineage("MS"), "=c": lineage("C"), "low": ~lineage("ABa"), "flat": False}
    truth = {
        f"{name}{at}": (1 + (10 + at) * cells) * np.ones(len(WORM))
        for name, cells in patterns.items()
        for at in range(6)
    } | {"silent": np.zeros(len(WORM))}
    problem = measured(np.array(list(truth.values())), gates(), np.random.default_rng(0), 0.1)
    fractions = pd.DataFrame(problem.totals, list(truth), problem.samples)
    sort_matrix = pd.DataFrame(gates(), problem.samples, WORM.cells)
    return decon.deconvolve(fractions, sort_matrix, units="totals", noise=0.1, method="pinv")


def test_similar_genes(result, tmp_path):
    files = {"out": tmp_path / "like.txt", "heatmap": tmp_path / "like.svg"}
    table = decon.similar(result, "MS0", limit=5, **files)
    assert sorted(table.gene) == [f"ms{at}" for at in range(1, 6)]
    assert table.similarity.between(0.9, 1).all() and not table.attrs["cautions"]
    assert files["out"].read_text().split() == table.gene.tolist()
    assert all(word in files["heatmap"].read_text() for word in (">ms3<", ">MS<", "Measured"))
    assert len(decon.similar(result, "ms0")) == 23
    assert "no more than noise" in decon.similar(result, "flat0").attrs["cautions"][0]
    with pytest.raises(decon.InputError, match="not detected"):
        decon.similar(result, "silent")


def test_clusters_with_their_descriptions_and_lists(result, tmp_path):
    table = decon.cluster(result, out=tmp_path / "sets.gmt", lists_out=tmp_path / "lists")
    assert table.groupby(table.gene.str[:-1]).description.unique().to_dict() == {
        "ms": ["higher in lineage MS"],
        "=c": ["higher in lineage C"],
        "low": ["lower in lineage ABa"],
        "flat": ["varies no more than noise"],
    }
    sets = [line.split("\t") for line in (tmp_path / "sets.gmt").read_text().splitlines()]
    assert [(row[0], len(row)) for row in sets] == [(f"cluster-0{at}", 8) for at in (1, 2, 3)]
    assert not any(field.startswith("=") for row in sets for field in row)
    assert (tmp_path / "lists/cluster-01.txt").read_text().split() == sets[0][2:]
    assert len((tmp_path / "lists/background.txt").read_text().split()) == 24
    decon.cluster(result, clusters=2, lists_out=tmp_path / "lists", out=tmp_path / "map.png")
    assert not (tmp_path / "lists/cluster-03.txt").exists()
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_the_commands_with_no_tree_and_with_few_gates(treeless, two_conditions, tmp_path, capsys):
    main(["cluster", str(treeless.out), "--heatmap", str(tmp_path / "a.pdf")])
    assert "higher in cell =1+1" in capsys.readouterr().out
    main(["similar", str(two_conditions.out), "WB2", "--condition", "wild"])
    assert "only two comparisons" in capsys.readouterr().out
