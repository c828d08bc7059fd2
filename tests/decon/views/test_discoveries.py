"""Whether what `decon top` finds is true: on simulated genes, and on sorted intestine."""

import numpy as np
import pandas as pd
import pytest

import decon
from decon.views.rankings import Question
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import cells_named
from decon_core.lineage.sulston import sulston_tree
from decon_core.simulation.embryo import Embryo
from decon_core.simulation.patterns import Levels, one_lineage
from decon_storage.results.published import Result

pytestmark = pytest.mark.slow

WORM = Anatomy.of(sulston_tree().names, sulston_tree())
FDR = 0.05


def patterns(each):
    """Equal numbers of flat genes, genes on in one lineage, and realistic genes."""
    rng = np.random.default_rng(0)
    flat = rng.lognormal(2, 1, (each, 1)) * np.ones(len(WORM))
    masks = rng.permutation(one_lineage(WORM)[1])[:each]
    values = np.vstack([flat, Levels().draw(masks, rng), Embryo(WORM, seed=0).genes(each) / 1000])
    return pd.DataFrame(values, [f"g{at}" for at in range(len(values))], WORM.cells)


def targets():
    depth = WORM.tree.depth
    lineages = [name for name, at in zip(WORM.lineages, depth, strict=True) if 1 <= at <= 5]
    return {
        "lineages": [cells_named(WORM, [name]) for name in lineages],
        "tissues": [cells_named(WORM, tissues=[name]) for name in WORM.tissues],
        "cells": [cells_named(WORM, cells=[name]) for name in WORM.cells[20::40]],
    }


@pytest.mark.parametrize(
    "data",
    [{"noise": 0}, {"noise": 0.2}, {"noise": 0.2, "units": "counts", "replicates": 2}],
    ids=["exact", "noisy", "counts"],
)
def test_the_false_discovery_rate_is_at_most_what_was_asked(tmp_path, data):
    truth = patterns(150)
    folder = decon.simulate(tmp_path, patterns=truth, **data)
    run = decon.run(config=f"{folder}/decon.toml", method=["informed", "ep"], workers=1)
    for method in ("informed", "ep"):
        question = Question(Result.of(run, method=method), FDR)
        for kind, some in targets().items():
            shares, found = [], 0
            for target, table in zip(some, question.genes_in(some), strict=True):
                values = truth.loc[table.gene[table.enriched]].to_numpy()
                rest = values[:, ~target].mean(axis=1)
                false = values[:, target].mean(axis=1) <= rest * (1 + 1e-9)
                shares.append(false.sum() / max(len(false), 1))
                found += len(false)
            print(f"{method}, {kind}: {found} found at a rate of {np.mean(shares):.4f}")
            assert np.mean(shares) <= FDR
            assert found > 50 or kind != "lineages"


def test_gut_genes_lead_in_sorted_intestine(shared_data, tmp_path):
    gates = {"GFPplus": "elt-2+", "GFPminus": "elt-2-", "cells": "all"}
    counts, worm = "intestine_facs_counts.tsv.gz", shared_data / "worm"
    columns = pd.read_csv(worm / counts, sep="\t", nrows=0).filter(like="embryo")
    sheet = pd.Series({name: gates.get(name.split("_")[1]) for name in columns}, name="gate")
    sheet.dropna().to_csv(tmp_path / "samples.csv", index_label="sample")
    files = {"atlas": worm / "atlas.tsv.gz", "gene_names": worm / "gene_names.tsv"}
    files |= {"samples": tmp_path / "samples.csv", "out": tmp_path / "out"}
    decon.run(worm / counts, units="counts", **files)
    table = decon.top(tmp_path / "out", lineage="E")
    gut = table[table.gene_name.isin(["elt-2", "ges-1", "ifb-2"])]
    print(gut.to_string(), table.enriched.sum())
    assert len(gut) == 3 and gut.enriched.all() and gut.index.max() < 0.05 * len(table)
    later = table.attrs["unresolved"][0]
    assert len(later["cells"]) == 32 and not later["elsewhere"]
