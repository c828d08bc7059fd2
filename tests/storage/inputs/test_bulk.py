"""The quick ways of reading give what the general ones give, and ordinary files take them."""

import numpy as np
import pyarrow as pa
import pytest

from decon_core.errors import InputError
from decon_storage.inputs import rows
from decon_storage.inputs.numbers import parse_numbers
from decon_storage.inputs.panels import read_panel
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import read_table
from tests.support.memory import peak_bytes

ODD_FIELDS = (
    *(
        "",
        " ",
        " 7 ",
        '"7"',
        '""',
        '" a "',
        '"a""b"',
        'a"b',
        '"a"b',
        ' "a"',
        '"a\nb"',
        '"a,b;c\td"',
    ),
    *("NA", "#N/A", "# note", "```", "é", "e\u0301", "\xa07", "a\x0cb", "a\u2028b", "a b", "!"),
)


def content(path):
    try:
        table = read_table(str(path))
        table.check_whole()
    except InputError as error:
        return str(error)
    return table.header, table.lines.tolist(), [table.text(at) for at in range(len(table.header))]


@pytest.mark.parametrize("separator", "\t,;| ")
@pytest.mark.parametrize("seed", range(12))
def test_bulk_and_line_by_line_agree(tmp_path, monkeypatch, separator, seed):
    random = np.random.default_rng(seed)
    table = [["gene", "a", "b"], *([f"g{row}", str(row), "2.5"] for row in range(300))]
    usable = [odd for odd in ODD_FIELDS if separator != " " or odd not in ("# note", "a b", " 7 ")]
    for row in random.integers(70, 300, 25):
        table[row][random.integers(3)] = usable[random.integers(len(usable))]
    for odd in ([], ["", "", ""], ["# a comment"], ["g", "1", "2", ""], ["g", "1"])[: seed % 6]:
        table.insert(random.integers(70, 300), odd)
    path, end = tmp_path / "table.txt", ("\n", "\r\n", "\r")[seed % 3]
    path.write_bytes((end.join(map(separator.join, table)) + end * (seed % 2)).encode())
    monkeypatch.setattr(rows, "_BATCH", 25)
    found = content(path)
    monkeypatch.setattr(rows, "split_lines", lambda *_: None)
    monkeypatch.setattr(rows, "_BATCH", 10**6)
    assert found == content(path)


@pytest.mark.parametrize("line", ["g{0}\t{0}\t2\n", '"g{0}",{0},NA\r\n', "g{0}; {0},5; 2\n"])
def test_only_the_head_of_an_ordinary_table_is_read_line_by_line(tmp_path, monkeypatch, line):
    path, checked, check = tmp_path / "table.txt", [], rows._checked
    path.write_text("".join(map(line.format, range(30_000))))
    monkeypatch.setattr(rows, "_checked", lambda *given: checked.append(1) or check(*given))
    table = read_table(str(path))
    assert table.lines.tolist() == list(range(2, 30_001))
    assert table.numbers([1])[:, 0].astype(int).tolist() == list(range(1, 30_000))
    assert len(checked) < 200


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,5", "1,234", "NA", "-2", ""], [1.5, 1.234, np.nan, -2, np.nan]),
        (["1,5", "1.234,5"], [1.5, 1234.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1,5e3", "1 234,25"], [1500, 1234.25]),
    ],
)
def test_one_decimal_mark_holds_for_all_blocks(texts, numbers):
    found = parse_numbers(lambda: (pa.array([text]) for text in texts), len(texts))
    np.testing.assert_array_equal(found, numbers)


def test_files_of_one_sample_share_one_copy_of_their_genes(tmp_path):
    genes, files = 10_000, 40
    for sample in range(files):
        (tmp_path / f"s{sample}.txt").write_text("".join(f"gene{n}\t{n}\n" for n in range(genes)))
    panel, peak = peak_bytes(lambda: read_panel(Source(f"{tmp_path}/*.txt"), "counts"))
    np.testing.assert_array_equal(panel.values, np.tile(np.arange(genes), (files, 1)))
    assert peak < 4 * panel.values.nbytes  # a name takes eight times the room of a value
