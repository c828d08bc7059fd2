import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

import decon
from decon.cli import main
from decon_storage.exports import workbooks
from decon_storage.results import published as results


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(results, "_BLOCK_VALUES", 1)


def test_scanpy_opens_h5ad(worm, tmp_path):
    scanpy = pytest.importorskip("scanpy")
    main(["export", str(worm.out), "--out", str(tmp_path / "all.h5ad")])
    data, stored = scanpy.read_h5ad(tmp_path / "all.h5ad"), worm.dataset()
    np.testing.assert_array_equal(data.X, stored.cell_mean.T)
    np.testing.assert_array_equal(data.layers["variance"], stored.cell_variance.T)
    assert list(data.var_names) == list(stored.gene.values)
    assert data.var.loc["WB1", "gene_name"] == "gut-1"
    assert data.var.loc["silent", "status"] == "all_zero"
    asel = data.obs.loc["ABalppppppaa", ["terminal_name", "tissue", "founder", "parent"]]
    assert asel.tolist() == ["ASEL", "neuron", "AB", "ABalppppppa"]
    assert data.uns["decon"]["method"] == "ep" and data.obsm["X_tree"].shape == (1341, 2)


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.tsv.gz"])
def test_long_tables_hold_the_chosen_part_exactly(worm, tmp_path, name):
    genes = ["flat9", "SKIN-2", "=1+1", *(f"flat{i}" for i in range(2, 9))]
    path = decon.export(worm.out, out=tmp_path / name, gene=genes, lineage=["E", "D"])
    if name.endswith("parquet"):
        table = pd.read_parquet(path)
    else:
        table = pd.read_csv(path, sep="\t" if "tsv" in name else ",", float_precision="round_trip")
        assert "=1+1" not in set(table.gene)
        table["gene"] = table.gene.str.removeprefix("'")
    assert list(table.gene.unique()[:3]) == ["flat9", "WB2", "=1+1"] and len(table) == 10 * 78
    stored = worm.dataset().sel(gene=list(table.gene.unique()), cell=list(table.cell.unique()))
    np.testing.assert_array_equal(table["mean"], stored.cell_mean.values.ravel())
    np.testing.assert_array_equal(table["variance"], stored.cell_variance.values.ravel())


def test_groups_are_marked_and_summarised(worm, tmp_path):
    def exported(**options):
        return pd.read_csv(decon.export(worm.out, out=tmp_path / "a.csv", gene="WB1", **options))

    stored = worm.dataset().sel(gene="WB1")
    assert exported().group.tolist() == stored.group.values.tolist()
    tissues = exported(level="tissue").set_index("tissue").resolved
    assert tissues["intestine"] and not tissues["neuron"]
    groups = exported(level="group")
    np.testing.assert_allclose(groups["mean"], stored.cell_mean.groupby("group").mean())
    (row,) = exported(level="group", cell="Capa").itertuples()
    assert row.description == "lineage C"
    assert row.variance == pytest.approx(stored.lineage_variance.sel(lineage="C").item(), 1e-4)
    decon.export(worm.out, out=tmp_path / "a.h5ad", level="group")


def test_a_workbook_keeps_names_as_text_and_gaps_blank(patchy, tmp_path):
    path = decon.export(patchy.out, out=tmp_path / "a.xlsx", level="lineage", lineage="E")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["mean", "variance", "lineages", "about"]
    assert all(cell.data_type != "f" for sheet in book for row in sheet.rows for cell in row)
    table = pd.read_excel(path, "variance", index_col=0).iloc[:, 2:]
    stored = patchy.dataset().lineage_variance.sel(gene=list(table.index), lineage=list(table))
    assert table["Epr"].isna().all() and table.shape == (20, 39)
    np.testing.assert_allclose(table, stored)


def test_a_name_is_never_read_as_a_workbooks_xml(tmp_path):
    workbooks.write_sheets(tmp_path / "a.xlsx", {"a": [pd.DataFrame({"gene": ["<r>a<b</r>"]})]})
    assert pd.read_excel(tmp_path / "a.xlsx").gene[0] == "<r>a<b</r>"


def test_wide_tables_and_gene_lists(worm, treeless, tmp_path):
    (tmp_path / "genes.txt").write_bytes(b"\xef\xbb\xbfGene\r\ngut-1\r\n\r\nDUP\r\nWB1\r\n")
    options = {"gene_list": tmp_path / "genes.txt", "level": "tissue", "wide": True}
    table = pd.read_csv(decon.export(worm.out, out=tmp_path / "a.csv", **options), index_col=0)
    assert list(table.index) == ["WB1", "flat0", "flat1"]
    np.testing.assert_allclose(table.iloc[:, 1:], worm.dataset().tissue_mean.sel(gene=table.index))
    path = decon.export(treeless.out, out=tmp_path / "b.csv", wide=True, cell=["=1+1", "c0"])
    assert list(pd.read_csv(path)) == ["gene", "gene_name", "'=1+1", "c0"]


@pytest.mark.parametrize("kind", ["h5ad", "parquet", "xlsx"])
def test_no_tree_and_conditions(treeless, two_conditions, tmp_path, kind):
    decon.export(treeless.out, out=tmp_path / f"a.{kind}")
    decon.export(two_conditions.out, out=tmp_path / f"b.{kind}", condition="wild", level="tissue")
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "b"]


def test_refusals_leave_the_old_file(worm, tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "_MOST_COLUMNS", 1000)
    out = tmp_path / "a.xlsx"
    out.write_text("old")
    for options, message in (
        ({}, "Excel holds"),
        ({"gene": "nope"}, "no gene 'nope'"),
        ({"level": "tissue", "cell": "ASEL"}, "No tissue lies wholly"),
    ):
        with pytest.raises(decon.InputError, match=message):
            decon.export(worm.out, out=out, **options)
    with pytest.raises(decon.InputError, match="cannot be written"):
        decon.export(worm.out, out=out / "b.csv")
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


def test_damage_stops_an_export(patchy, tmp_path):
    copy = shutil.copytree(patchy.out, tmp_path / "copy")
    next(copy.glob("estimates/*/cell_variance/c/2/0")).unlink()
    with pytest.raises(decon.RunError, match="damaged"):
        decon.export(copy, out=tmp_path / "a.csv")
    assert list(tmp_path.iterdir()) == [copy]
