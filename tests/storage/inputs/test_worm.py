"""The built-in atlas and gene names, and the gates that need no atlas."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import decon
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.atlas import on_off
from decon_storage.inputs.atlases import atlas_for_cells, atlas_for_gates, read_atlas
from decon_storage.inputs.worm.genes import gene_positions, worm_gene

GUT_GENES = ["elt-2", "ges-1", "ifb-2", "act-5", "pept-1", "elt-7"]


def cells_in(gate, **options):
    row = decon.sort_matrix(gate=gate, **options).iloc[0]
    return set(row.index[row > 0.5])


def test_the_calls_are_those_of_the_published_atlas(shared_data):
    full, ours = read_atlas(str(shared_data / "worm" / "atlas.tsv.gz")), atlas_for_gates(None, None)
    assert (ours.reporters, ours.cells) == (full.reporters, full.cells)
    np.testing.assert_array_equal(ours.traced, full.traced)
    assert np.abs(ours.on(2000.0) - on_off(full.intensity)).max() <= 0.25 + 1e-9


def test_every_gene_is_as_wormbase_lists_it(worm_table):
    genes = worm_table("wormbase_genes.tsv.gz")
    assert [tuple(worm_gene(name)) for name in genes.name] == list(genes.itertuples(name=None))


def test_lists_of_genes_match_by_any_name():
    wanted = ["ELT-2", "F38A6.1", "Gene:WBGene00000001", "other", "absent"]
    among = ["other", "aap-1", "WBGene00001250", "pha-4"]
    assert gene_positions(wanted, among).tolist() == [2, 3, 1, 0, -1]


def test_gates_on_lineages_and_tissues():
    gut = {cell for cell in sulston_tree().names if cell.rstrip("aplrdv") == "E"}
    assert cells_in("E+") == cells_in("e (+)") == gut
    assert cells_in("intestine+") == cells_in("Gut+") < cells_in("elt-2+") < gut
    assert cells_in("E+ intestine-") == gut - cells_in("intestine+")
    assert len(cells_in("body wall muscle+ D-")) == 81 - 20
    assert len(cells_in("intestine-")) == 1341 - 20


@pytest.mark.parametrize(
    ("typed", "published"),
    [
        ("elt-2p::GFP", "elt-2"),
        ("WBGene00001250", "elt-2"),
        ("pros-1", "ceh-26"),
        ("myrf-2", "F21A10.2"),
    ],
)
def test_a_reporter_goes_by_any_name_of_its_gene(typed, published):
    assert cells_in(f"{typed}+") == cells_in(f"{published}+")


@pytest.mark.parametrize(
    "text",
    [
        "reporter,cells\nmyo-9,body wall muscle; Ea ASEL\n",
        'Reporter,Cells\nmyo-9,"Ea, body wall muscle"\nMYO-9,asel\n',
    ],
)
def test_a_table_gives_a_reporter_its_cells(write, text):
    expected = cells_in("BWM+") | cells_in("Ea+") | {"ABalppppppaa"}
    assert cells_in("myo-9+", reporter_cells=write("own.csv", text)) == expected


def test_a_listed_reporter_replaces_the_built_in_one():
    own = pd.DataFrame({"reporter": ["elt-2"], "cells": ["D"]})
    assert cells_in("elt-2+", reporter_cells=own) == cells_in("D+")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gate": "unc-119+"}, r"'unc-119'.*E\+ or intestine\+.*--reporter-cells"),
        ({"gate": "intestin+"}, "Did you mean 'intestine'"),
        ({"gate": "elt-2+", "threshold": 500}, "takes no threshold"),
        ({"reporter_cells": pd.DataFrame({"reporter": ["a"], "cells": ["E Exx"]})}, "'Exx'"),
    ],
)
def test_what_cannot_be_gated_is_explained(options, message):
    with pytest.raises(decon.InputError, match=message):
        decon.sort_matrix(**options)


def test_a_sort_matrix_gets_the_worm_atlas_where_that_says_something():
    tree = sulston_tree()
    assert len(atlas_for_cells(None, tree, tree.names).reporters) == 105
    assert not atlas_for_cells(None, tree, ["ABa", "ABp", "EMS", "P2"]).reporters


def test_a_condition_has_its_own_atlas_and_reporters(write):
    write("mutant.csv", "cell,elt-2\nE,0\nMS,9000\n")
    rows = "w,elt-2+,wild,\nm,elt-2+,mutant,mutant.csv\nwx,x+,wild,\nmx,x+,mutant,\n"
    sheet = write("sheet.csv", "sample,gate,condition,atlas\n" + rows)
    own = write("own.csv", "reporter,cells,condition\nx,C,\nx,D,mutant\n")
    matrix = decon.sort_matrix(samples=sheet, reporter_cells=own)
    assert matrix[["Ealp", "MSaa", "Ca", "Da"]].round().values.tolist() == np.eye(4).tolist()


def test_another_hierarchy_needs_only_its_abundances():
    parents = {"T": "blood", "CD4": "T", "CD8": "T", "B": "blood"}
    tree = pd.DataFrame(parents.items(), columns=["cell", "parent"])
    weights = pd.DataFrame({"cell": ["CD4", "CD8", "B"], "weight": [3, 1, 4]})
    sheet = pd.DataFrame({"sample": ["a", "t", "f"], "gate": ["all", "T+", "CD4+"]})
    cpm = pd.DataFrame({"a": [32.5], "t": [15.0], "f": [10.0]}, ["gene"])
    result = decon.deconvolve(
        cpm, samples=sheet, lineage=tree, cell_weights=weights, units="cpm", noise=0, method="pinv"
    )
    found = result.cell_mean.squeeze().to_pandas()
    assert found.to_dict() == pytest.approx({"CD4": 10, "CD8": 30, "B": 50})


def test_a_dataset_selects_genes_by_any_name_and_still_aligns():
    ids = ["WBGene00001250", "WBGene00004013", "spike"]
    totals = pd.DataFrame([[1.0], [2], [3]], ids, ["all"])
    sort = pd.DataFrame(1.0, ["all"], ["a", "b"])
    names = pd.DataFrame({"id": ["spike"], "name": ["mine"]})
    result = decon.deconvolve(totals, sort, units="totals", method="pinv", gene_names=names)
    assert result.gene_name.values.tolist() == ["elt-2", "pha-4", "mine"]
    for view in (result, result.isel(gene=[2, 1, 0]), pickle.loads(pickle.dumps(result))):
        assert view.sel(gene="elt-2").gene == ids[0]
        assert view.observed.sel(gene=["mine", "F38A6.1"]).gene.values.tolist() == ids[:0:-1]
    with pytest.raises(KeyError):
        result.sel(gene="ges-1")
    other = xr.DataArray([10.0, 20.0], {"gene": [ids[1], "elt-2"]})
    assert (result.observed + other).values.tolist() == [[12.0]]


@pytest.mark.parametrize("marker", ["elt-2", "intestine"])
def test_counts_and_a_reporters_name_find_the_gut_genes(worm_table, tmp_path, marker):
    counts = worm_table("intestine_facs_counts.tsv.gz").filter(regex="embryo_(GFP|cells)")
    gates = {"GFPplus": f"{marker}+", "GFPminus": f"{marker}-", "cells": "all"}
    sheet = pd.DataFrame({"sample": counts.columns})
    sheet["gate"] = [gates[name.split("_")[1]] for name in counts]
    known = counts.index.isin([worm_gene(name).id for name in GUT_GENES])
    some = counts[known | (np.arange(len(counts)) % 25 == 0)]
    some.to_csv(tmp_path / "counts.csv")
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    decon.run(tmp_path / "counts.csv", samples=tmp_path / "sheet.csv", units="counts", out=tmp_path)
    ranked = decon.top(tmp_path, lineage="E")
    assert decon.top(tmp_path, gene="C33D3.1").attrs["question"].startswith("Where elt-2 is")
    assert set(GUT_GENES[:3]) <= set(ranked.gene_name[: len(ranked) // 20])


def test_reporters_are_listed_and_drawn(tmp_path):
    table = decon.reporters(out=tmp_path / "list.csv").set_index("reporter")
    assert table.loc["elt-2", ["lineages", "tissues"]].tolist() == ["E", "intestine"]
    assert "pharynx" in table.tissues["pha-4"]
    assert len(pd.read_csv(tmp_path / "list.csv")) == 105
    decon.reporters("pha-4", lineage="MS", out=tmp_path / "pha-4.svg")
    assert "pha-4 reporter" in (tmp_path / "pha-4.svg").read_text()
    with pytest.raises(decon.InputError, match="Did you mean 'pha-4'"):
        decon.reporters("pha4")


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("kind", ["imaged", "founders"])
def test_calls_lose_little_against_intensities(worm_table, kind, noise):
    truth, rng = worm_table("patterns.tsv.gz"), np.random.default_rng(0)
    if kind == "founders":
        truth = worm_table("founder_cpm.tsv.gz") @ worm_table("founder_weights.tsv.gz").T
        truth = truth[truth.mean(axis=1) > 20].sample(300, random_state=0)
    sort = worm_table("sort_matrix_30.tsv")
    totals = truth @ sort.T * rng.lognormal(0, noise, (len(truth), len(sort)))
    full, built_in = (
        decon.deconvolve(totals, sort, units="totals", noise=noise, atlas=atlas)
        .cell_mean.squeeze()
        .to_pandas()
        .corrwith(truth, axis=1)
        .mean()
        for atlas in (worm_table("atlas.tsv.gz"), None)
    )
    print(f"{kind}, noise {noise}: r {full:.3f} with intensities, {built_in:.3f} with calls")
    assert built_in > full - 0.03
