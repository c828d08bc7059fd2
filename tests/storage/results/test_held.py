import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import decon
from decon_storage.results.held import run_of
from decon_storage.results.published import Result
from decon_storage.store.problems import StoredProblem
from tests.support.lab import Lab


@pytest.fixture(scope="module")
def dataset():
    rng = np.random.default_rng(0)
    cells = ["Ea", "Ep", "MSa", "MSp", "Ca", "Cp"]
    sort = pd.DataFrame(rng.random((4, 6)), list("wxyz"), cells)
    truth = pd.DataFrame(rng.random((5, 6)), [f"g{gene}" for gene in range(5)], cells)
    return decon.deconvolve(truth @ sort.T, sort, units="totals", method=["pinv", "ep"])


def test_a_selection_reads_as_a_run_of_those_genes(dataset):
    chosen = dataset.sel(gene=["g3", "g1"], estimator="ep")
    result = Result.of(run_of(pickle.loads(pickle.dumps(chosen.copy(deep=True)))))
    assert (result.method, result.genes) == ("ep", ["g3", "g1"])
    read = result.read(np.array([1, 0]), "cell_mean", np.array([4, 0]))
    np.testing.assert_array_equal(read, chosen.cell_mean.values[np.ix_([1, 0], [4, 0])])
    stored = StoredProblem(result.run.store, result.estimate.attributes["problem"])
    np.testing.assert_allclose(stored.read(slice(0, 2))[1], chosen.observed)
    assert Result.of(run_of(dataset.sel(gene="g2"))).genes == ["g2"]


def test_a_dataset_that_no_longer_fits_its_design_is_refused(dataset, tmp_path):
    with pytest.raises(decon.InputError, match="cells were cut down"):
        run_of(dataset.isel(cell=[0, 1]))
    dataset.to_zarr(tmp_path / "saved.zarr", consolidated=False)
    with pytest.raises(decon.InputError, match="reloading"):
        run_of(xr.open_zarr(tmp_path / "saved.zarr", consolidated=False))


def test_only_untouched_variables_are_read_from_the_folder(tmp_path, monkeypatch):
    lab = Lab.make(tmp_path, genes=5, founder="D")
    lab.run(method=["pinv", "ep"])
    opened, genes = decon.open_result(lab.out), np.arange(5)
    means = opened.cell_mean.sel(estimator="ep").values
    overwritten = decon.open_result(lab.out)
    overwritten["cell_mean"][:, 0] = 7
    for dataset, expected in (
        (opened.assign(cell_mean=2 * opened.cell_mean), 2 * means),
        (opened.isel(gene=genes[::-1]), means[::-1]),
        (overwritten, np.where(genes[:, None] == 0, 7, means)),
    ):
        np.testing.assert_array_equal(Result.of(run_of(dataset)).read(genes, "cell_mean"), expected)
    monkeypatch.setattr(dask.array.Array, "compute", None)
    np.testing.assert_array_equal(Result.of(run_of(opened)).read(genes, "cell_mean"), means)
