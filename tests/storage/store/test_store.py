import io
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from decon_core.errors import InputError
from decon_storage.exports.spreadsheets import csv_bytes
from decon_storage.files import expand, shown
from decon_storage.store.folder import DamagedError, Store, digest


@pytest.fixture
def store(tmp_path):
    return Store.create(tmp_path / "out [1]")


def test_racing_claims_agree_on_one_winner(store):
    with ThreadPoolExecutor(8) as pool:
        seen = list(pool.map(lambda n: store.claim_document("a/b.json", {"n": n})["n"], range(32)))
    assert len(set(seen)) == 1
    assert store.names("a") == ["b.json"]


def test_no_flipped_bit_changes_what_is_read(store):
    document = {"name": "elt-2", "values": [1.5, 20]}
    store.write_document("a.json", document)
    intact = store.read("a.json")
    for bit in range(8 * len(intact)):
        data = bytearray(intact)
        data[bit // 8] ^= 1 << bit % 8
        store.write("a.json", bytes(data))
        with pytest.raises(DamagedError, match=r"a\.json"):
            store.read_document("a.json")


def test_damaged_arrays_are_made_again(store):
    store.write_arrays("a.npz", {"x": np.arange(3)})
    assert store.claim_arrays("a.npz", lambda: {"x": np.arange(9)})["x"].size == 3
    store.write("a.npz", store.read("a.npz")[:-1])
    assert store.claim_arrays("a.npz", lambda: {"x": np.arange(9)})["x"].size == 9


def test_deleting_takes_names_literally(store):
    store.write("a/b", b"1")
    store.delete("a")
    assert not store.exists("a/b")


def test_digest_tells_shapes_and_values_apart():
    values = np.arange(6.0)
    assert digest({"a": values}) == digest({"a": values.copy()})
    assert len({digest(values), digest(values.reshape(2, 3)), digest(values + 1)}) == 3


def test_a_newer_format_is_refused(store):
    store.write_document("decon.json", {"format_version": 99})
    with pytest.raises(InputError, match="Upgrade"):
        Store.open(store.location)


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no results"):
        Store.open(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        Store.create(tmp_path / "file")


def test_errors_and_stores_cross_to_workers(store):
    assert pickle.loads(pickle.dumps(store)) == store
    assert pickle.loads(pickle.dumps(DamagedError("a", "b"))).key == "b"


def test_credentials_are_never_shown():
    assert shown("https://me:secret@localhost/a.tsv?signature=secret") == "https://localhost/a.tsv"
    with pytest.raises(InputError) as caught:
        Store("s3://key:secret@bucket/out")
    assert "secret" not in str(caught.value)


def test_globs_expand_and_odd_names_stay(tmp_path):
    for name in ("b.tsv", "a.tsv", "c[1].csv"):
        (tmp_path / name).touch()
    found = expand([f"{tmp_path}/*.tsv", f"{tmp_path}/c[1].csv", f"{tmp_path}/a.tsv"])
    assert found == [f"{tmp_path}/{name}" for name in ("a.tsv", "b.tsv", "c[1].csv")]


def test_csv_holds_what_pandas_would_write():
    numbers = [0.1, -0.0, 3.0, -2.0, 1e-7, 1 / 3, 1e22, 123456789012.0, np.inf, np.nan]
    words = ["a", "", None, "b,c", 'd"e', "f\ng", "é", " h ", "NA", "i"]
    columns = {"x": numbers, "single": np.float32(numbers), "n": range(10), 'a,"b"': words}
    table = pd.DataFrame(columns | {"yes": [True, False] * 5}, pd.Index(words, name="gene"))
    table = pd.concat([table] * 1500)
    ours, theirs = (
        pd.read_csv(
            io.BytesIO(text), float_precision="round_trip", keep_default_na=False, na_values=""
        )
        for text in (csv_bytes(table), table.to_csv().encode())
    )
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_formulas_stay_text_in_csv():
    table = pd.DataFrame({"@a": ["=1+1"], "n": [-1.5]}, index=["+x"])
    assert csv_bytes(table).decode().splitlines() == [",'@a,n", "'+x,'=1+1,-1.5"]


@pytest.mark.parametrize(("protocol", "package"), [("gs", "gcsfs"), ("az", "adlfs")])
def test_a_missing_backend_is_named(monkeypatch, protocol, package):
    monkeypatch.setitem(sys.modules, package, None)  # so nothing is contacted
    for use in (Store, lambda url: expand([f"{url}/*.tsv"])):
        with pytest.raises(InputError, match=f"pip install {package}"):
            use(f"{protocol}://bucket/out")
