import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from decon_core.errors import InputError
from decon_storage import limits
from decon_storage.inputs.matrices import read_matrix, read_pairs
from decon_storage.inputs.sources import Source

CLEAN = "gene,a,bé\ng1,1200.5,2\ng2,,0.25\ng3,7,1e-3\n"
EXPECTED = [[1200.5, 2], [np.nan, 0.25], [7, 0.001]]
TABS = CLEAN.replace(",", "\t")
VARIANTS = {
    "clean": CLEAN,
    "tabs": TABS,
    "spaces": 'a bé\n"g1" 1200.5  2\ng2 NA 0.25\ng3 7 1e-3\n',
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "German thousands": "gene;a;bé\ng1;1.200,5;2\ng2;;0,25\ng3;7;1E-03\n",
    "English thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "French thousands": TABS.replace("1200.5", "1\u202f200.5").replace(".", ","),
    "short header": TABS.removeprefix("gene\t"),
    "no corner": CLEAN.removeprefix("gene"),
    "row numbers": '"",gene,a,bé\n1,g1,1200.5,2\n2,g2,NA,0.25\n3,g3,7,1e-3\n',
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing in rows only": "gene,a,bé\n" + CLEAN.partition("\n")[2].replace("\n", ",\n"),
    "blank first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "Counts of run 3\n\n" + CLEAN,
    "padded title": "Counts,,\nDate:,2024-01-02,\n,,\n" + CLEAN,
    "comments": "# made by a script, v2\n" + TABS + "# end\n",
    "commented header": "#" + TABS,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n,,\n\n"),
    "padding": CLEAN.replace(",", " , "),
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF and BOM": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": TABS.encode("utf-16"),
    "Windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_reads_alike_however_it_was_saved(write, variant):
    matrix = read_matrix(write("table.txt", VARIANTS[variant]))
    assert (matrix.rows, matrix.columns) == (("g1", "g2", "g3"), ("a", "bé"))
    np.testing.assert_array_equal(matrix.values, EXPECTED)


def test_numbers_keep_every_digit_in_text_and_in_workbooks(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 9, (3000, 30))
    frame = pd.DataFrame(values).rename(index="g{}".format, columns="s{}".format)
    frame.to_csv(tmp_path / "a.tsv.gz", sep="\t")
    frame[:40].to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    np.testing.assert_array_equal(read_matrix(str(tmp_path / "a.tsv.gz")).values, values)
    pd.testing.assert_frame_equal(read_matrix(str(tmp_path / "a.xlsx")).frame(), frame[:40])
    pd.testing.assert_frame_equal(read_matrix(frame.reset_index()).frame(), frame)


def test_many_grouped_thousands_among_whole_numbers_are_not_decimals(write):
    text = "gene\ta\n" + "".join(f"g{row}\t{97 * row:,}\n" for row in range(40))
    assert read_matrix(write("counts.tsv", text)).values[:, 0].tolist() == list(range(0, 3880, 97))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("gene,a\n", "no values"),
        ("gene,a,b\ng1,1,2\ng2,3,oops\n", r"row 3 \('g2'\), column 'b', 'oops' is not a number"),
        ("gene,a,b\ng1,1,inf\n", "not a finite"),
        ("gene,a,b\ng1,1,2\ng1,3,4\n", "duplicate names: 'g1' .*rows 2 and 3"),
        ("gene,a,a\ng1,1,2\n", "duplicate names in the header: 'a'"),
        ("gene,a,b\ng1,1,2\n,3,4\n", "row 3.*not a name"),
        ("gene,a,b\ng1,1,5,2,5\ng2,3,5,4,5\n", "row 2 has 5 values"),
        ("gene,a,b\ng1,1,5,2\ng2,3,5,4\ng3,3,5,4\n", "row 2 has 4 values"),
        ("gene\ta\ng1\t1,234\ng2\t17\n", "decimal comma or a thousands separator"),
        ("gene;a\ng1;1.234\ng2;17\n", "decimal point or a thousands separator"),
        ("gene\ta\ng1\t1,5\ng2\t2,5\ng3\t1.5\n", "'1.5' is not a number like the others"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be read"),
        (b"PK\x03\x04 cut short", "not a whole xlsx"),
        (bytes(range(256)) * 9, "not (a )?text"),
    ],
)
def test_bad_tables_get_a_message_with_the_file_and_the_place(write, content, message):
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        read_matrix(write("bad.csv", content))


@pytest.mark.parametrize(
    "text", ["id,name\nW1,a\nW2,b\n", "name\tid\na\tW1\nb\tW2", "W1,a\nW2,b\n"]
)
def test_pairs_are_read_with_or_without_a_header(write, text):
    assert read_pairs(Source(write("p", text)), ("id",), ("name",)) == {"W1": "a", "W2": "b"}


def test_a_small_gzip_that_unpacks_past_the_limit_is_refused(write):
    path = write("big.gz", gzip.compress(b"0" * 2**20) * 20)
    with pytest.raises(InputError, match="past the limit of 8,388,608"):
        Source(path).read(limits.LINE_BYTES)


def test_two_cells_far_apart_in_a_workbook_are_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "gene", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="used range"):
        read_matrix(str(tmp_path / "far.xlsx"))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(write):
    packed = io.BytesIO()
    archive = zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/workbook.xml", "w") as part:
        for _ in range(limits.XLSX_BYTES.most // 2**20 + 1):
            part.write(bytes(2**20))
    with pytest.raises(InputError, match="bytes in a workbook"):
        read_matrix(write("big.xlsx", packed.getvalue()))
