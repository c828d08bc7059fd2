"""Every format gives the same values to a run, to mixtures and as a reference."""

import gzip

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

from decon_core.errors import InputError
from decon_core.lineage.spelling import positions
from decon_storage.inputs.mixtures.options import ReadingOptions
from decon_storage.inputs.mixtures.reading import read_inputs
from decon_storage.inputs.panels import read_panel
from decon_storage.inputs.references import read_reference
from decon_storage.inputs.sources import Source

GENES = [f"HLA-{n}" for n in range(40)]
IDS = [f"ENSG{n:011d}" for n in range(40)]
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(60, (40, 3)), GENES, ["sa", "sb", "sc"])
LOGGED = np.log1p(COUNTS / COUNTS.sum() * 1e4)
FORMATS = []


def a_format(write):
    FORMATS.append(write)
    return write


def save(table, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, **{"sep": "\t", "index_label": "gene"} | options)
    return path


@a_format
def reporter_in_the_path(folder):
    return save(COUNTS, folder / "elt-2::GFP" / "elt-2::GFP.tsv.gz")


@a_format
def windows_paths(folder):
    positions = {"Chr": "I;" * 100_000, "Start": 1, "End": 9, "Strand": "+", "Length": 9}
    table = pd.DataFrame(positions, GENES).join(COUNTS.rename(columns=r"D:\my runs\{}.bam".format))
    table.iloc[1:, 0] = "I"
    return save(table, folder / "featurecounts.txt", index_label="Geneid")


@a_format
def annotated(folder):
    table = COUNTS.assign(
        baseMean=1.5, EffectiveLength=900, padj=np.nan, kind="coding", Description="na"
    )
    table.insert(0, "Entrez_Gene_Id", range(7000, 7040))
    return save(table, folder / "deseq.tsv", index_label="Hugo_Symbol")


@a_format
def htseq(folder):
    for name in COUNTS:
        counts = pd.concat([COUNTS[name], pd.Series({"__no_feature": 999})])
        save(counts, folder / f"{name}.htseq.txt", header=False)
    return folder / "*.txt"


@a_format
def rsem(folder):
    for name in COUNTS:
        columns = {"transcript_id(s)": "t1,t2", "length": 9, "expected_count": COUNTS[name]}
        table = pd.DataFrame(columns | {"TPM": 1, "FPKM": 2})
        save(table, folder / f"{name}.genes.results", index_label="gene_id")
    return folder / "*.results"


@a_format
def salmon_folders(folder):
    for name in COUNTS:
        table = pd.DataFrame({"EffectiveLength": 9, "TPM": 1, "NumReads": COUNTS[name]})
        save(table, folder / f"{name}_quant" / "quant.sf", index_label="Name")
    return folder / "*_quant"


@a_format
def geo(folder):
    above = '!Series_title\t"A; b, c"\n' + '!Series_summary\t"Words, more words."\n' * 90
    above += '\n!Sample_title\t"x"\t"y"\t"z"\n!series_matrix_table_begin\n'
    table = COUNTS.to_csv(sep="\t", index_label="ID_REF", quoting=2)
    (folder / "GSE1.txt").write_text(f"{above}{table}!series_matrix_table_end\n")
    return folder / "GSE1.txt"


def with_antibody():
    return sparse.csc_array(np.vstack([COUNTS, [9999] * 3])), ["Gene Expression"] * 40 + ["Ab"]


@a_format
def tenx_folder(folder, prefix=""):
    values, kinds = with_antibody()
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, values)
    features = pd.DataFrame({"name": [*GENES, "CD3"], "kind": kinds}, [*GENES, "CD3"])
    save(features, folder / f"{prefix}features.tsv.gz", header=False)
    (folder / f"{prefix}barcodes.tsv").write_text("sa\r\nsb\r\nsc\r\n")
    return folder


@a_format
def tenx_from_geo(folder):
    return tenx_folder(folder, "GSM1_") / "GSM1_matrix.mtx.gz"


@a_format
def tenx_h5(folder):
    values, kinds = with_antibody()
    parts = {name: getattr(values, name) for name in ("data", "indices", "indptr", "shape")}
    texts = {"features/id": [*GENES, "CD3"], "features/feature_type": kinds, "barcodes": [*COUNTS]}
    texts["features/name"] = texts["features/id"]
    with h5py.File(folder / "filtered.h5", "w") as file:
        for name, part in (parts | {n: np.array(t, "S") for n, t in texts.items()}).items():
            file[f"matrix/{name}"] = part
    return folder / "filtered.h5"


@a_format
def in_memory_with_raw(folder):
    data = anndata.AnnData(COUNTS.T.astype("f4"))
    data.X = sparse.csr_matrix(data.X)
    data.raw = data.copy()
    data.X = sparse.csr_matrix(LOGGED.T)
    return data[:, :10].copy()


@a_format
def gzipped_h5ad_with_raw(folder):
    in_memory_with_raw(folder).write_h5ad(folder / "a.h5ad")
    (folder / "a::b.h5ad.gz").write_bytes(gzip.compress((folder / "a.h5ad").read_bytes()))
    return folder / "a::b.h5ad.gz"


@pytest.mark.parametrize("order", ["ink", "ikn", "nik", "nki", "kin", "kni", "rink", "ink_"])
def test_the_columns_of_10x_features_are_known_in_any_order(tmp_path, order):
    columns = {"i": [*IDS, "CD3"], "n": [*GENES, "CD3_TotalSeqB"], "k": with_antibody()[1]}
    columns["k"][:2] = "gene expression", "Gene_Expression"
    features = pd.DataFrame(columns | {"r": range(41), "_": "chr1"})[list(order)]
    features.to_csv(tenx_folder(tmp_path) / "features.tsv.gz", sep="\t", header=False, index=False)
    panel = read_panel(Source(str(tmp_path)), "counts")
    assert panel.aliases == {"gene_name": tuple(GENES)}
    pd.testing.assert_frame_equal(frame(panel), COUNTS.set_axis(IDS), check_dtype=False)


def mixture_inputs(mixtures, cells=COUNTS, labels=None, **options):
    mixtures, cells = (str(x) if hasattr(x, "parent") else x for x in (mixtures, cells))
    options = {"units": "counts", "genes_in": "rows"} | options
    return read_inputs(mixtures, cells, labels, ReadingOptions(**options))


def frame(panel):
    values = panel.values.toarray() if sparse.issparse(panel.values) else panel.values
    return pd.DataFrame(values.T, panel.genes, panel.samples)


@pytest.mark.parametrize("write", FORMATS)
def test_every_command_reads_every_format(write, tmp_path, read):
    given = write(tmp_path)
    given = str(given) if hasattr(given, "parent") else given
    inputs = mixture_inputs(given, given)
    for panel in (inputs.mixtures.panel, inputs.cells.panel):
        pd.testing.assert_frame_equal(frame(panel), COUNTS, check_dtype=False)
    reference = read_reference(Source(given), "counts", GENES)
    assert reference.types == tuple(COUNTS) and (reference.values == COUNTS).all(axis=None)
    sort = pd.DataFrame(1.0, list(COUNTS), ["c1", "c2"])
    problem = read(given, sort_matrix=sort, units="counts").problems[""]
    np.testing.assert_allclose(problem.totals / problem.per_unit, COUNTS / COUNTS.sum() * 1e6)


def test_a_sheet_may_name_samples_by_windows_paths(tmp_path, read):
    paths = [rf"C:\data\{name}.bam" for name in COUNTS]
    sort = pd.DataFrame(1.0, paths, ["c1", "c2"])
    for given in (str(htseq(tmp_path)), COUNTS.set_axis(paths, axis=1)):
        assert read(given, sort_matrix=sort, units="counts").problems[""].samples == tuple(paths)


def test_a_path_does_not_match_its_namesake_in_another_folder(read):
    sort = pd.DataFrame(1.0, [r"new\sa.bam"], ["c1", "c2"])
    with pytest.raises(InputError, match="not found"):
        read(COUNTS.rename(columns=r"old\{}.bam".format), sort_matrix=sort, units="counts")


def test_files_under_one_heading_go_by_their_names(tmp_path):
    paths = [str(save(COUNTS[name].rename("x"), tmp_path / f"{name}.tsv")) for name in COUNTS]
    assert mixture_inputs(paths).mixtures.panel.samples == tuple(COUNTS)


def test_raw_stands_in_for_a_centred_x():
    data = anndata.AnnData(LOGGED.T)
    data.raw = data.copy()
    data.X = data.X - data.X.mean(axis=0)
    panel = mixture_inputs(COUNTS, data, single_cell_units="log1p").cells.panel
    np.testing.assert_allclose(frame(panel), COUNTS / COUNTS.sum() * 1e4)


def named(genes, **columns):
    return COUNTS.set_axis(genes).assign(**columns)


@pytest.mark.parametrize(
    ("mixtures", "cells"),
    [
        (named(IDS, gene_name=GENES), COUNTS),
        (COUNTS, anndata.AnnData(COUNTS.T.values, var=pd.DataFrame({"anything": GENES}, IDS))),
        (named([f"{name}.7" for name in IDS]), named(IDS)),
        (named(IDS), named(["twice", "twice", *GENES[2:]], gene_id=IDS)),
        (COUNTS, COUNTS.rename(index=lambda gene: gene.replace("-", ".")).T),
        (named(["elt-2", "pha-4", *GENES[2:]])[:2], named(["WBGene00001250", "F38A6.1", *IDS[2:]])),
    ],
)
def test_genes_match_through_whatever_names_them(mixtures, cells):
    inputs = mixture_inputs(mixtures, cells)
    found = positions(inputs.mixtures.panel.genes, inputs.cells.panel.genes)
    assert list(found) == list(range(len(mixtures)))


def test_few_shared_genes_and_dates_are_reported():
    inputs = mixture_inputs(named([*GENES[:5], "2-Sep", *IDS[6:]]))
    assert "only 5 of its 40 genes" in inputs.cells.panel.warnings[0]
    assert "'2-Sep' look like dates" in inputs.mixtures.panel.warnings[0]


@pytest.mark.parametrize(
    ("logged", "units"),
    [(LOGGED, "log1p"), (np.log2(COUNTS / COUNTS.sum() * 1e4 + 1).round(3), "log2")],
)
def test_logarithms_given_as_linear_are_refused_with_their_units(logged, units):
    with pytest.raises(InputError, match=f"--single-cell-units {units}"):
        mixture_inputs(COUNTS, logged, single_cell_units="linear")
    zero = pd.DataFrame(0.0, ["off"], logged.columns)
    panel = mixture_inputs(COUNTS, pd.concat([logged, zero]), single_cell_units=units).cells.panel
    np.testing.assert_allclose(frame(panel)[:40], COUNTS / COUNTS.sum() * 1e4, rtol=1e-3)


def test_logarithms_of_no_known_kind_are_refused_too():
    with pytest.raises(InputError, match="--units log2"):
        mixture_inputs(np.log2(COUNTS * np.linspace(1, 99, 40)[:, None]), units="linear")


def test_small_linear_values_are_not_taken_for_logarithms():
    small = np.exp2(np.random.default_rng(0).normal(-2, 2, COUNTS.shape)).clip(0, 20)
    assert not mixture_inputs(COUNTS * 0 + small, units="linear").mixtures.panel.warnings


def test_a_table_in_memory_is_left_as_it_was():
    data = anndata.AnnData(LOGGED.T.rename(columns={GENES[0]: "ERCC-00002"}))
    mixture_inputs(COUNTS, data, single_cell_units="log1p")
    np.testing.assert_array_equal(data.X, LOGGED.T)


@pytest.mark.parametrize(
    ("header", "types"),
    [
        (["T", "B", "T", "B", "T", "B"], ("T", "B")),
        (["T", "B", "T.1", "B.1", "T.2", "B.2"], ("T", "B")),
        (["CD4 T", "CD8 T", "B", "NK", "Mono", "DC"], ("CD4 T", "CD8 T", "B", "NK", "Mono", "DC")),
        (["c1", "c2", "c3", "c4", "c5", "c6"], None),
        (["A1", "B1", "C1", "D1", "E1", "F1"], None),
    ],
)
def test_a_header_of_types_labels_the_cells(header, types):
    labels = mixture_inputs(COUNTS, COUNTS.iloc[:, [0, 1, 2] * 2].set_axis(header, axis=1)).labels
    assert (labels and labels.types) == types


def test_donors_come_from_the_labels():
    labels = pd.DataFrame({"kind": ["T", "B", "T"], "who": ["x", "y", "y"]}, list(COUNTS))
    found = mixture_inputs(COUNTS, labels=labels, donor_column="who").labels
    assert list(found.of_cell) == [1, 0, 1] and list(found.donors) == [0, 1, 1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_single_cells_are_pooled_with_their_depth(form):
    counts = pd.concat([COUNTS, COUNTS.set_axis(["d", "e", "f"], axis=1)], axis=1)
    kinds = pd.DataFrame({"cell_type": ["T", "B", "T", "T", None, "B"]}, counts.columns)
    genes = pd.DataFrame(index=["ERCC-00002", *GENES[1:]])
    cells = anndata.AnnData(form(counts.T.to_numpy()), kinds, genes)
    found = read_reference(Source(cells), "counts", ["absent", *GENES[:9:-1]])
    pooled = counts.T.groupby(kinds["cell_type"]).sum().T
    assert found.types == ("B", "T") and list(found.cells) == [2, 3]
    np.testing.assert_array_equal(found.values, [[np.nan] * 2, *pooled[:9:-1].to_numpy()])
    np.testing.assert_array_equal(found.depth, pooled[1:].sum())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: geo(f).write_text(geo(f).read_text()[:-40]) and f / "GSE1.txt", "cut short"),
        (lambda f: (tenx_folder(f) / "barcodes.tsv").unlink() or f, "no barcodes.tsv"),
        (lambda f: (tenx_folder(f) / "barcodes.tsv").write_text("a") and f, "1 barcodes"),
        (lambda f: (f / "a.mtx").write_text("words") and f / "a.mtx", "not a whole mtx"),
        (lambda f: (f / "a.h5").write_text("words") and f / "a.h5", "cannot be read"),
        (lambda f: save(COUNTS, f / "a.tsv", header=False), "Add a header"),
        (lambda f: f, "Name the files in it"),
    ],
)
def test_damaged_files_are_refused_with_their_cause(tmp_path, damage, cause):
    with pytest.raises(InputError, match=cause):
        mixture_inputs(damage(tmp_path))


@pytest.mark.parametrize(("cell", "error"), [("D5", "#DIV/0!"), ("B7", "#REF!")])
def test_a_failed_formula_is_named_by_its_cell(tmp_path, cell, error):
    COUNTS.to_excel(path := tmp_path / "a.xlsx", startrow=2, startcol=1, index_label="gene")
    book = openpyxl.load_workbook(path)
    book.active[cell] = error
    book.save(path)
    with pytest.raises(InputError, match=rf"cell {cell}\), '{error}' is a formula that failed"):
        mixture_inputs(path)


@pytest.mark.parametrize("kinds", [("Mφ", "CD4− T"), ("β", "é")])
def test_short_utf8_stays_utf8(write, kinds):
    labels = write("labels.tsv", f"cell\ttype\nsa\t{kinds[0]}\nsb\t{kinds[1]}\n")
    assert set(mixture_inputs(COUNTS, labels=labels).labels.types) == set(kinds)
