import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from decon_core.errors import InputError
from decon_storage.inputs.expression import MissingSamples
from decon_storage.inputs.panels import read_panel
from decon_storage.inputs.sources import Source


@pytest.fixture
def measured(read):
    """Genes × samples as read from files, in the result's units."""

    def values(files, samples, units="counts", **options):
        sort = pd.DataFrame(1.0, samples, ["c1", "c2"])
        problem = read(tuple(map(str, files)), sort_matrix=sort, units=units, **options).problems[
            ""
        ]
        return pd.DataFrame(problem.totals / problem.per_unit, problem.genes, problem.samples)[
            samples
        ]

    return values


def assert_cpm(found, counts):
    assert list(found.index) == list(counts.index)
    np.testing.assert_allclose(found, counts / counts.sum() * 1e6)


def test_featurecounts_by_path_or_by_short_name(shared_data, measured):
    path = shared_data / "tables" / "featurecounts.txt"
    counts = pd.read_csv(path, sep="\t", comment="#", index_col=0).iloc[:, 5:]
    assert_cpm(measured([path], list(counts)), counts)
    assert_cpm(measured([path], ["fm_1_trim.fq.fq"]), counts.iloc[:, :1])


def test_htseq_without_its_counters(shared_data, measured):
    path = shared_data / "tables" / "htseq.txt"
    assert_cpm(
        measured([path], ["htseq"]), pd.read_csv(path, sep="\t", index_col=0, header=None)[:-5]
    )


def test_star_needs_a_strand(shared_data, measured):
    path = shared_data / "tables" / "star_ReadsPerGene.out.tab"
    counts = pd.read_csv(path, sep="\t", index_col=0, header=None)[4:]
    for column, strand in enumerate(["unstranded", "forward", "reverse"], start=1):
        assert_cpm(measured([path], ["star"], strand=strand), counts[[column]])
    with pytest.raises(InputError, match="--strand"):
        measured([path], ["star"])


@pytest.mark.parametrize(
    ("pattern", "reads", "tpm"),
    [("kallisto/*/abundance.tsv", "est_counts", "tpm"), ("salmon/*/quant.sf", "NumReads", "TPM")],
)
def test_quantifiers_are_named_by_folder(shared_data, measured, pattern, reads, tpm):
    folder = shared_data / "tables"
    tables = {p.parent.name: pd.read_csv(p, sep="\t", index_col=0) for p in folder.glob(pattern)}
    tables = pd.concat(tables, axis=1).swaplevel(axis=1)
    samples = list(tables[reads])
    assert_cpm(measured([folder / pattern], samples), tables[reads])
    np.testing.assert_allclose(measured([folder / pattern], samples, "tpm"), tables[tpm])
    with pytest.raises(InputError, match="holds no cpm"):
        measured([folder / pattern], samples, "cpm")


def test_a_table_written_by_r(shared_data, measured):
    path = shared_data / "tables" / "r_write_table.txt"
    expected = pd.read_csv(path, sep="\t")
    pd.testing.assert_frame_equal(measured([path], list(expected), "tpm"), expected)


def test_transcripts_sum_by_gene_and_only_true_versions_are_dropped(write, measured):
    data = write("t.tsv", "id\ts\nY1A.10\t1\nY1A.1\t2\nENST01.4\t3\nENST02.1\t4\nY1A.2\t5\n")
    genes = write("map.csv", "Y1A.10,g1\nY1A.1,g2\nENST01,g3\nENST02.9,g3\n")
    found = measured([data], ["s"], "tpm", transcript_genes=genes)["s"]
    assert found.to_dict() == pytest.approx({"g1": 1, "g2": 2, "g3": 7, "Y1A.2": 5})


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad(tmp_path, totals, measured, form):
    data = anndata.AnnData(totals.T.astype("float32"))
    data.X = form(data.X)
    data.write_h5ad(path := tmp_path / "data.h5ad")
    assert_cpm(measured([path], ["middle", "all"]), totals[["middle", "all"]])
    assert sparse.issparse(read_panel(Source(str(path)), "counts").values) == (
        form is not np.asarray
    )


def test_files_that_the_design_does_not_name_change_nothing(write, read, sort, totals, tmp_path):
    def experiment():
        return read(f"{tmp_path}/*", sort_matrix=sort, units="counts")

    for name in ("all", "left"):
        write(f"{name}.counts.txt", totals[name].to_csv(sep="\t", header=False))
    write("later.txt.gz", b"\x1f\x8b\x08")
    write("empty.txt", "")
    with pytest.raises(MissingSamples, match="'middle'"):
        experiment()
    write("middle.txt", totals["middle"][::-1].to_csv(sep="\t", header=False))
    first = experiment()
    write("more.txt", "g1\t5\ng2")
    second = experiment()
    assert first.hashes == second.hashes and len(first.hashes) == 3
    assert any("more.txt: unused" in note for note in second.notes)
    np.testing.assert_array_equal(first.problems[""].totals, second.problems[""].totals)
    problem = first.problems[""]
    np.testing.assert_allclose(problem.totals / problem.per_unit, totals / totals.sum() * 1e6)
    write("middle.txt", "g1\t5\ng2\t1\n")
    with pytest.raises(InputError, match=r"middle\.txt: it lacks 'g3'"):
        experiment()
