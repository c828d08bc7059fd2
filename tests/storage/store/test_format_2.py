"""format-2.zip is a store of simulated data. Never make it anew: later releases must open it."""

import shutil
from pathlib import Path

import pytest

import decon

WILD_SUMS = {
    "cell_mean": 10488.209716796875,
    "cell_variance": 719570.7509765625,
    "lineage_mean": 10362.62222290039,
    "lineage_variance": 384072.4692687988,
    "tissue_mean": 266.4605712890625,
    "tissue_variance": 1151.4932861328125,
    "fitted": 25215.177978515625,
    "status": 0.0,
    "cell_covariance": 6543.859375,
    "field_fit": 12065.69189453125,
    "held_out_mean": 11796.41162109375,
    "held_out_variance": 730264.7421875,
    "misfit_scale": 14.950636863708496,
    "model_probability": 3.0,
    "observed": 12134.46216598542,
    "reference_departure": 0.0,
    "term_variance": 15.142372414469719,
    "chain_length": 384.0,
    "ess": 701.867919921875,
    "median_ess": 1492.10498046875,
    "rhat": 3.038667678833008,
}


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path / "store")
    return tmp_path / "store"


def test_every_variable_reads(stored):
    assert decon.verify(stored) == []
    result = decon.open_result(stored, condition="wild")
    assert {name: float(result[name].sum()) for name in WILD_SUMS} == pytest.approx(WILD_SUMS)
    assert result.attrs["format_version"] == 2


def test_every_command_reads(stored, tmp_path):
    assert [run.state for run in decon.status(stored).runs] == ["published"]
    assert len(decon.top(stored, lineage="Da", against="Dp", condition="wild")) == 3
    assert decon.plot(stored, "g1").axes
    decon.report(stored, out=tmp_path / "report.html")
    decon.export(stored, condition="wild", out=tmp_path / "cells.csv")
    assert "g1" in (tmp_path / "cells.csv").read_text()
