"""Made-up files of every kind that is read, at a usual size or several times that."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy import io, sparse

GENES, SAMPLES, CELLS, TYPES = 20_000, 31, 3_000, 10
_READS_OF_CELL = 2_000


def names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:06d}" for number in range(count)]


def counts(genes: int, samples: int = SAMPLES) -> pd.DataFrame:
    random = np.random.default_rng(0)
    values = random.lognormal(3, 2, (genes, 1)) * random.gamma(4, 1 / 4, (genes, samples))
    index = pd.Index(names("ENSG00000", genes), name="gene")
    return pd.DataFrame(values.astype(int), index, names("s", samples))


def text(table: pd.DataFrame, separator: str = "\t", header: bool = True) -> bytes:
    """As `to_csv` gives, in a tenth of the time."""
    table, stream = table.reset_index(), pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none"
    )
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), stream, options)
    return (separator.join(table.columns) + "\n").encode() * header + stream.getvalue().to_pybytes()


def saved(path: Path, content: bytes) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)
    return str(path)


def workbook(path: Path, table: pd.DataFrame) -> str:
    from xlsxwriter import Workbook

    with Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([("gene", *table.columns), *table.itertuples(name=None)]):
            sheet.write_row(at, 0, row)
    return str(path)


def feature_counts(table: pd.DataFrame) -> bytes:
    exons = {"Chr": "II", "Start": "1234567", "End": "1234789", "Strand": "+"}
    about = pd.DataFrame({key: ";".join([one] * 8) for key, one in exons.items()}, table.index)
    table = pd.concat([about.assign(Length=1776), table.add_suffix(".bam")], axis=1)
    return b"# Program:featureCounts v2.0.1\n" + text(table.rename_axis("Geneid"))


def series_matrix(table: pd.DataFrame) -> bytes:
    titles = "\t".join(["!Sample_title", *table.columns])
    head = f"!Series_title\tSorted cells\n{titles}\n!series_matrix_table_begin\n".encode()
    return head + text(table.rename_axis("ID_REF")) + b"!series_matrix_table_end\n"


def one_file_a_sample(folder: Path, tool: str, table: pd.DataFrame) -> str:
    """A pattern for the files of HTSeq, STAR, salmon, kallisto or RSEM."""
    for sample, reads in table.items():
        tpm = (1e6 * reads / reads.sum()).round(4)
        if tool == "HTSeq":
            content = text(reads.to_frame(), header=False) + b"__no_feature\t9\n"
        elif tool == "STAR":
            strands = pd.DataFrame({"any": reads, "forward": reads // 20, "reverse": reads})
            content = b"N_unmapped\t9\t9\t9\n" + text(strands, header=False)
        else:
            corner, *headings = {
                "salmon": ("Name", "Length", "EffectiveLength", "TPM", "NumReads"),
                "kallisto": ("target_id", "length", "eff_length", "tpm", "est_counts"),
                "RSEM": ("gene_id", "length", "effective_length", "TPM", "expected_count"),
            }[tool]
            columns = dict(zip(headings, (1776, 1590.25, tpm, reads), strict=True))
            content = text(pd.DataFrame(columns).rename_axis(corner))
        saved(folder / f"{sample}.tsv", content)
    return f"{folder}/*.tsv"


def single_cells(cells: int, profiles: np.ndarray) -> sparse.csr_array:
    """Cells × genes, of the types in turn. `profiles` are as `type_profiles` gives them."""
    random, (types, genes), parts = np.random.default_rng(0), profiles.shape, []
    for kind, shares in enumerate(profiles):
        rows = np.arange(kind, cells, types, dtype=np.int32).repeat(_READS_OF_CELL)
        reads = np.arange(genes, dtype=np.int32).repeat(random.multinomial(len(rows), shares))
        parts.append((rows, random.permutation(reads)))
    rows, columns = np.concatenate(parts, axis=1)
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), (cells, genes))


def type_profiles(genes: int = GENES) -> np.ndarray:
    """Types × genes: each gene's share of a type's reads."""
    random = np.random.default_rng(1)
    rates = random.lognormal(0, 1.5, genes) * np.where(random.random((TYPES, genes)) < 0.05, 8, 1)
    return rates / rates.sum(axis=1, keepdims=True)


def tenx_folder(folder: Path, values: sparse.csr_array) -> str:
    cells, genes = values.shape
    with gzip.open(folder / "matrix.mtx.gz", "wb", compresslevel=1) as file:
        io.mmwrite(file, values.T)
    saved(folder / "barcodes.tsv.gz", "\n".join(names("cell", cells)).encode())
    rows = zip(names("ENSG00000", genes), names("SYM", genes), strict=True)
    features = "".join(f"{gene}\t{symbol}\tGene Expression\n" for gene, symbol in rows)
    saved(folder / "features.tsv.gz", features.encode())
    return str(folder)


def tenx_h5(path: Path, values: sparse.csr_array) -> str:
    import h5py

    cells, genes = values.shape
    with h5py.File(path, "w") as root:
        group = root.create_group("matrix")
        group["shape"], group["barcodes"] = (genes, cells), np.array(names("cell", cells), "S")
        group["features/id"] = np.array(names("ENSG00000", genes), "S")
        group["features/name"] = np.array(names("SYM", genes), "S")
        group["features/feature_type"] = np.array(["Gene Expression"] * genes, "S")
        for part in ("data", "indices", "indptr"):
            group[part] = getattr(values, part)
    return str(path)


def h5ad(path: Path, values: sparse.csr_array) -> str:
    from anndata import AnnData

    cells, genes = values.shape
    types = np.resize(names("type", TYPES), cells)
    about_cells = pd.DataFrame({"cell_type": types}, names("cell", cells))
    about_genes = pd.DataFrame(index=names("ENSG00000", genes))
    AnnData(values.astype(np.float32), about_cells, about_genes).write_h5ad(path)
    return str(path)


def cycles(cells: int, genes: int = 96) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(20, 3, (cells, genes)).round(2)
    index = pd.Index(names("cell", cells), name="cell")
    return pd.DataFrame(values, index, ["Gapdh", "Actb", *names("gene", genes - 2)])


def plate(table: pd.DataFrame) -> bytes:
    wells = table.stack().rename_axis(["Sample Name", "Target Name"]).to_frame("CT")
    return b"* Block Type = 384-Well\n\n" + text(wells.assign(Task="UNKNOWN", Omit="false"), ",")


def biomark(table: pd.DataFrame) -> bytes:
    rows = (
        f"S{inlet:02d}-A{assay:02d},{cell},{gene},{ct},Pass\n"
        for inlet, (cell, row) in enumerate(table.iterrows(), 1)
        for assay, (gene, ct) in enumerate(row.items(), 1)
    )
    return ("Chip Run Info,chip,,,\nID,Name,Name,Value,Call\n" + "".join(rows)).encode()


def parents(cells: int) -> pd.DataFrame:
    """A balanced lineage, with one root if `cells` is odd."""
    cell = np.array(names("c", cells))
    above = np.where(np.arange(cells), cell[(np.arange(cells) - 1) // 2], "")
    return pd.DataFrame({"parent": above}, pd.Index(cell, name="cell"))


def newick(cells: int, root: int = 0) -> str:
    below = [newick(cells, child) for child in (2 * root + 1, 2 * root + 2) if child < cells]
    return f"({','.join(below)})" * bool(below) + f"c{root:06d}" + ";" * (root == 0)


def atlas(cells: int, reporters: int = 105) -> pd.DataFrame:
    values = np.random.default_rng(0).lognormal(7, 1.5, (cells, reporters)).round()
    return pd.DataFrame(values, parents(cells).index, names("reporter", reporters))


def sheet(samples: int) -> pd.DataFrame:
    gates = [f"{reporter}{sign}" for reporter in names("reporter", 105) for sign in "+-"]
    index = pd.Index(names("s", samples), name="sample")
    return pd.DataFrame({"gate": np.resize(gates, samples), "purity": 0.9}, index)
