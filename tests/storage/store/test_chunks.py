import numpy as np
import pytest
import zarr

from decon_storage.results.held import run_of
from decon_storage.store import chunks
from decon_storage.store.folder import DamagedError
from tests.support.lab import Lab


@pytest.fixture
def estimate(tmp_path):
    lab = Lab.make(tmp_path, genes=21, founder="D")
    lab.run(method="pinv")
    return run_of(lab.out).estimates()["pinv"]


def test_any_selection_reads_as_zarr_reads_it(estimate):
    group, rng = zarr.open_group(estimate.store.url(estimate.group)), np.random.default_rng(0)
    rows = [slice(None), slice(8, 16), slice(3, 99), slice(4, 4), np.arange(21)[::-1]]
    rows += [rng.integers(21, size=30), rng.permutation(21), np.array([20])]
    for genes in rows:
        np.testing.assert_array_equal(estimate.read("status", genes), group["status"][:][genes])
        for cells in (slice(None), slice(2, 9), np.array([5, 0, 5]), np.arange(0)):
            expected = group["cell_mean"][:][genes][:, cells]
            np.testing.assert_array_equal(estimate.read("cell_mean", (genes, cells)), expected)


def test_only_the_needed_chunks_are_decoded_and_each_once(estimate, monkeypatch):
    decoded = []
    monkeypatch.setattr(chunks, "decode", lambda data, *_: decoded.append(data))
    estimate.read("cell_mean", np.array([20, 1, 17, 2, 1]))
    assert len(decoded) == len(set(decoded)) == 2


def test_a_damaged_chunk_is_named(estimate):
    key = f"{estimate.group}/cell_mean/c/1/0"
    estimate.store.write(key, b"\1" + estimate.store.read(key)[1:])
    with pytest.raises(DamagedError, match=key):
        estimate.read("cell_mean")
