"""Small runs whose truth is known, shared by the tests of plot, top, report and export."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import decon
from decon_core.lineage.sulston import sulston_tree

AWKWARD = [
    "<script>alert(1)</script>",
    "=1+1",
    "../x",
    r"$\frac{a$",
    "<img src=x onerror=alert(1)>",
]


@dataclass
class Known:
    out: Path
    truth: pd.DataFrame  # genes × cells
    awkward = AWKWARD

    def dataset(self, method="ep", **options):
        return decon.open_result(self.out, **options).sel(estimator=method).load()


def descendants(*names):
    tree = sulston_tree()
    roots = [tree.position[name] for name in names]
    return [cell for root in roots for cell in tree.names[root : tree.stop[root]]]


def run_on(folder, truth, sort_matrix, **options):
    folder.mkdir(parents=True, exist_ok=True)
    (truth @ sort_matrix.T).to_csv(folder / "fractions.csv", index_label="gene")
    sort_matrix.to_csv(folder / "sort.csv", index_label="fraction")
    defaults = {"units": "totals", "noise": 0.05, "method": "ep", "chunk_size": 8}
    files = {"sort_matrix": folder / "sort.csv", "out": folder / "out"}
    decon.run(folder / "fractions.csv", **files, **(defaults | options))
    return Known(folder / "out", truth)


def experiment(cells):
    """Flat genes, an undetected one, markers of E and of C, and awkwardly named ones."""
    gates = {"all": cells, "gut": descendants("Ea", "Ep"), AWKWARD[0]: descendants("C")}
    gates |= {AWKWARD[1]: descendants("MS"), "ABa": descendants("ABa"), "D": descendants("D")}
    members = [np.isin(cells, gate).astype(float) for gate in gates.values()]
    genes = ["WB1", "WB2", "silent", "Twin", "twin", *AWKWARD, *(f"flat{i}" for i in range(10))]
    truth = pd.DataFrame(
        np.arange(1.0, len(genes) + 1)[:, None] * np.ones(len(cells)), genes, cells
    )
    truth.loc["WB1", truth.columns.isin(descendants("E"))] = 100
    truth.loc[["WB2", *AWKWARD], truth.columns.isin(descendants("C"))] = 100
    truth.loc["silent"] = 0
    return truth, pd.DataFrame(members, list(gates), cells)


@pytest.fixture(scope="session")
def worm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worm")
    (folder / "names.csv").write_text("id,name\nWB1,gut-1\nWB2,skin-2\nflat0,dup\nflat1,dup\n")
    options = {"method": ["pinv", "ep"], "gene_names": folder / "names.csv"}
    return run_on(folder, *experiment(descendants("P0")), **options)


@pytest.fixture(scope="session")
def patterned(tmp_path_factory):
    """Genes of a tissue, a pair, one side and all but MS, through gates that resolve them."""
    tree = sulston_tree()
    muscle = [
        name for name, own in zip(tree.names, tree.terminal_name, strict=True) if own == "mu_bod"
    ]
    gates = {name: descendants(name) for name in ("P0", "ABplp", "ABprp", "ABa", "MS", "E", "C")}
    gates |= {"D": descendants("D"), "hlh-1": muscle}
    members = [np.isin(tree.names, gate).astype(float) for gate in gates.values()]
    patterns = {
        "myo": muscle,
        "mirror": descendants("ABplp", "ABprp"),
        "left": descendants("ABplp"),
        "no-ms": sorted(set(tree.names) - set(descendants("MS"))),
    } | {f"flat{at}": tree.names for at in range(4)}
    truth = [1 + 30 * np.isin(tree.names, cells) for cells in patterns.values()]
    truth = pd.DataFrame(truth, list(patterns), tree.names)
    sort_matrix = pd.DataFrame(members, list(gates), tree.names)
    return run_on(tmp_path_factory.mktemp("patterned"), truth, sort_matrix)


@pytest.fixture(scope="session")
def patchy(tmp_path_factory):
    """Terminal cells of P1 alone, of which those of Epr and Da are in no fraction."""
    tree = sulston_tree()
    cells = [cell for cell in descendants("P1") if tree.is_terminal[tree.position[cell]]]
    truth, sort_matrix = experiment(cells)
    sort_matrix.loc[:, sort_matrix.columns.isin(descendants("Epr", "Da"))] = 0
    return run_on(tmp_path_factory.mktemp("patchy"), truth, sort_matrix.drop("ABa"))


@pytest.fixture(scope="session")
def treeless(tmp_path_factory):
    cells = [*AWKWARD, "gene", *(f"c{i}" for i in range(6))]
    members = np.vstack([np.ones(len(cells)), np.eye(len(cells))[:3]])
    truth = pd.DataFrame(1.0, ["on", "flat"], cells)
    truth.loc["on", AWKWARD[1]] = 200
    sort_matrix = pd.DataFrame(members, ["all", "a", "b", "c"], cells)
    return run_on(tmp_path_factory.mktemp("treeless"), truth, sort_matrix)


@pytest.fixture(scope="session")
def two_conditions(tmp_path_factory):
    """In the mutant, skin-2's id is off in C."""
    folder = tmp_path_factory.mktemp("conditions")
    truth, sort_matrix = experiment(descendants("P2"))
    gates = sort_matrix.loc[["all", AWKWARD[0], "D"]].set_axis(["all", "c+", "d+"])
    mutant = truth.copy()
    mutant.loc["WB2"] = 2.0
    tables = {"wild": truth @ gates.T, "mutant": mutant @ gates.T}
    sheet = pd.DataFrame(
        [(f"{name} {gate}", gate, name) for name in tables for gate in gates.index],
        columns=["sample", "gate", "condition"],
    )
    fractions = pd.concat(tables.values(), axis=1).set_axis(sheet["sample"], axis=1)
    fractions.to_csv(folder / "fractions.csv", index_label="gene")
    sheet.to_csv(folder / "samples.csv", index=False)
    atlas = 10_000 * gates.drop("all").set_axis(["c", "d"]).T
    atlas.to_csv(folder / "atlas.csv", index_label="cell")
    files = {name: folder / f"{name}.csv" for name in ("samples", "atlas")}
    options = {"units": "totals", "noise": 0.05, "method": "ep", "out": folder / "out"}
    decon.run(folder / "fractions.csv", **files, **options)
    return Known(folder / "out", truth)
