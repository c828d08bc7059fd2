"""Folders as other file systems and copying tools leave them."""

import errno
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import decon
from decon_storage.store import folder
from decon_storage.store.folder import Store
from tests.support.lab import Lab, assert_same_result


@pytest.fixture
def lab(tmp_path):
    return Lab.make(tmp_path, genes=10)


@pytest.fixture
def no_hard_links(monkeypatch):
    def link(*arguments, **keywords):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.link", link)


def test_a_run_needs_no_hard_links(lab, no_hard_links):
    lab.run()
    assert_same_result(decon.open_result(lab.out), lab.expected())
    assert not list(lab.out.glob("**/*.partial"))


def test_racing_claims_agree_without_hard_links(tmp_path, no_hard_links):
    store = Store.create(tmp_path)

    def claim(number):
        return store.claim_document(f"{number // 8}.json", {"n": number})["n"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(claim, range(160)))) == 20


def test_a_killed_writers_lock_is_outwaited(tmp_path, no_hard_links, monkeypatch):
    monkeypatch.setattr(folder, "_LOCK_SECONDS", 0.05)
    (tmp_path / "a.json.lock.partial").mkdir()
    assert Store.create(tmp_path).claim_document("a.json", {"n": 1}) == {"n": 1}


def test_macos_companion_files_are_ignored(lab):
    lab.run()
    for path in list(lab.out.glob("**/*")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\x16\7")
    assert decon.verify(lab.out) == []
    assert lab.run(method=["ep", "pinv"]).number == 2
    decon.remove(lab.out, run=1)
    assert_same_result(decon.open_result(lab.out), lab.expected(["ep", "pinv"]))


def test_a_copy_without_its_pointers_has_a_latest_run(lab):
    lab.run(method=["pinv"])
    lab.run()
    shutil.rmtree(lab.out / "latest")  # in format 1 they are empty files, which some tools drop
    assert decon.open_result(lab.out).attrs["run"] == 2


def test_no_record_is_hidden_by_a_cached_absence_of_its_folder(lab, monkeypatch):
    """NFS answers "no such folder" from memory, after another host has made it."""
    absent, names, make = set(), Store.names, Store.make_folder

    def cached_names(store, key):
        if key.endswith("/records") and not store.exists(key):
            absent.add(key)
        return [] if key in absent else names(store, key)

    def made_here(store, key):
        absent.discard(key)
        make(store, key)

    monkeypatch.setattr(Store, "names", cached_names)
    monkeypatch.setattr(Store, "make_folder", made_here)
    assert lab.run().is_complete
