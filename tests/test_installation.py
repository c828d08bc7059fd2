"""Every command once, with nothing but the product's own dependencies.

`make test-lowest` runs this on the oldest releases that pyproject.toml allows.
"""

import google_crc32c
import numpy as np
import pytest

import decon
from tests.support.lab import command

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installation")
    config = decon.simulate(folder / "inputs", genes=24, fractions=8) + "/decon.toml"
    methods = ["informed", "ep", "constrained", "mcmc"]
    decon.run(config=config, out=folder / "results", method=methods, max_draws=128, workers=1)
    return folder / "results"


def test_a_run_is_stored_and_read(results):
    assert decon.verify(results) == []
    assert np.isfinite(decon.open_result(results).cell_mean).all()


@pytest.mark.parametrize(
    ("words", "file"),
    [
        *((["export"], f"a.{kind}") for kind in ("h5ad", "parquet", "csv", "xlsx")),
        (["report"], "a.html"),
        (["top", "--lineage", "E"], "top.xlsx"),
        (["plot", "GENE"], "a.png"),
        (["similar", "GENE"], "similar.csv"),
        (["cluster"], "clusters.csv"),
    ],
)
def test_a_view_is_written(results, words, file):
    gene, out = decon.open_result(results).gene.values[0], results.parent / file
    name, *rest = (gene if word == "GENE" else word for word in words)
    done = command(name, results, *rest, "--out", out)
    assert done.returncode == 0, done.stderr
    assert out.stat().st_size


def test_the_demo_runs_as_a_flow(tmp_path):
    done = command("demo", "--prefect", "--out", tmp_path)
    assert done.returncode == 0, done.stderr


def test_the_extras_load():
    import dask_jobqueue
    import s3fs
    from distributed import Security

    assert dask_jobqueue.SLURMCluster
    assert Security.temporary().require_encryption
    assert s3fs.S3FileSystem


def test_checksums_are_computed_in_c():
    assert google_crc32c.implementation == "c"
