"""Release 0.1.0 wrote these archives. Never make them anew: later releases must open them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import decon

WILD_SUMS = {
    "cell_mean": 4759.142795445325,
    "cell_variance": 323684.7847102581,
    "lineage_mean": 4487.1116286696215,
    "lineage_variance": 141889.76050930464,
    "tissue_mean": 491.08678362940367,
    "tissue_variance": 7240.1438692085785,
    "fitted": 9718.764416054648,
    "observed": 3258.3,
    "status": 3,
    "ess": 904.493294690207,
    "rhat": 2.010483707037981,
}


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "store")
    return tmp_path / "store"


def test_every_variable_reads(stored):
    assert decon.verify(stored) == []
    result = decon.open_result(stored, condition="wild")
    assert {name: float(result[name].sum()) for name in WILD_SUMS} == pytest.approx(WILD_SUMS)
    assert list(result.estimator.values) == ["pinv", "informed", "mcmc"]
    assert list(result.gene_name.values) == ["one-1", "WB2", "WB3"]
    assert result.attrs["format_version"] == 1
    assert result.group.dims == ("cell",) and 1 < len(set(result.group.values)) < 9
    earlier = decon.open_result(stored, run=1, condition="mutant")
    assert float(earlier.observed.sum()) == pytest.approx(2 * WILD_SUMS["observed"])
    with pytest.raises(decon.InputError, match="several conditions"):
        decon.open_result(stored)


def test_every_command_reads(stored, tmp_path):
    assert [run.state for run in decon.status(stored).runs] == ["published", "published"]
    assert len(decon.top(stored, lineage="Eala", condition="wild")) == 3
    assert decon.plot(stored, "one-1").axes
    decon.report(stored, out=tmp_path / "report.html")
    assert "one-1" in (tmp_path / "report.html").read_text()
    decon.export(stored, condition="wild", out=tmp_path / "cells.csv")
    assert len((tmp_path / "cells.csv").read_text().splitlines()) == 1 + 3 * 9
    decon.remove(stored, run=1)
    assert decon.verify(stored) == []


def test_a_folder_with_unfinished_chains_opens_and_takes_further_runs(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-unfinished.zip"), tmp_path)
    out = tmp_path / "out"
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert decon.verify(out) == []
    assert decon.status(out).runs[0].state == "partly published"
    old = decon.open_result(out).load()
    assert float(old.cell_mean.sum()) == pytest.approx(8143.6001083448355, rel=1e-12)

    options = {"sort_matrix": tmp_path / "sort.csv", "units": "totals", "noise": 0, "workers": 1}
    decon.run(tmp_path / "fractions.csv", out=out, method=["ep", "mcmc"], **options)
    new = decon.open_result(out)
    assert (new.attrs["run"], new.attrs["format_version"]) == (2, 2)
    np.testing.assert_allclose(new.cell_mean.sel(estimator=["ep"]), old.cell_mean, rtol=1e-6)
    assert {path: path.read_bytes() for path in before} == before
    assert decon.verify(out) == []
    decon.remove(out, run=1)
    assert len(list(out.glob("checkpoints/*"))) == 1
    assert decon.verify(out) == []
