"""The functions as a script or a notebook calls them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from anndata import AnnData

import decon

GATES = {"all": "all", "gut": "E+", "rest": "E-", "muscle": "muscle+", "other": "muscle-"}


@pytest.fixture(scope="module")
def tables():
    """Counts of 200 genes that differ by founder, each gate in duplicate."""
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame(
        [(f"{name}_{n}", gate) for name, gate in GATES.items() for n in (1, 2)],
        columns=["sample", "gate"],
    )
    sort = decon.sort_matrix(samples=sheet).iloc[:, 1000::3]
    founder = pd.factorize(sort.columns.str.rstrip("aplrdv"))[0]
    truth = rng.lognormal(5, 1, (200, founder.max() + 1))[:, founder]
    level = truth @ (sort.T / sort.sum(axis=1))
    counts = pd.DataFrame(rng.poisson(level), [f"g{n}" for n in range(200)], sort.index)
    return counts, sort, sheet


def test_run_takes_dataframes_and_anndata(tables, tmp_path):
    counts, sort, _ = tables
    weights = pd.Series(1.0, sort.columns)
    options = {"units": "counts", "method": "pinv", "cell_weights": weights}
    expected = decon.deconvolve(counts, sort, **options).cell_mean
    for given in ((counts, sort), (AnnData(counts.T), AnnData(sort))):
        decon.run(given[0], sort_matrix=given[1], out=tmp_path, **options)
        xr.testing.assert_allclose(decon.open_result(tmp_path).cell_mean, expected)
    with pytest.raises(decon.InputError, match="'out' cannot be a table"):
        decon.run(counts, sort_matrix=sort, out=sort, **options)


@pytest.mark.filterwarnings("ignore::decon.QualityWarning")
def test_a_swapped_sample_is_warned_of_and_flagged(tables, tmp_path):
    counts, _, sheet = tables
    options = {"samples": sheet, "units": "counts", "method": "pinv"}
    swapped = counts.rename(columns={"gut_1": "muscle_1", "muscle_1": "gut_1"})
    with pytest.warns(decon.QualityWarning, match="gut_1"):
        result = decon.deconvolve(swapped, **options)
    flags = pd.DataFrame(result.attrs["quality"]).set_index("sample").flag
    assert flags["gut_1"] and flags["muscle_1"] and not flags["all_1"]
    with pytest.warns(decon.QualityWarning, match="gut_1"):
        decon.run(swapped, out=tmp_path, **options)
    assert decon.open_result(tmp_path).attrs["quality"] == result.attrs["quality"]


@pytest.mark.filterwarnings("ignore::decon.QualityWarning")
def test_a_dataset_answers_as_its_folder_does(tables, tmp_path):
    counts, sort, _ = tables
    options = {"sort_matrix": sort, "units": "counts", "method": "ep"}
    decon.run(counts, out=tmp_path / "out", **options)
    sources = {
        "folder": tmp_path / "out",
        "opened": decon.open_result(tmp_path / "out"),
        "held": decon.deconvolve(counts, **options),
    }
    ranked, exported = {}, {}
    for name, results in sources.items():
        ranked[name] = decon.top(results, lineage="E")
        exported[name] = pd.read_csv(decon.export(results, gene="g3", out=tmp_path / f"{name}.csv"))
        # A p-value multiplies the store's rounding, a millionth, by the square of its z-score.
        pd.testing.assert_frame_equal(ranked[name], ranked["folder"], rtol=1e-4)
        pd.testing.assert_frame_equal(
            exported[name], exported["folder"], check_dtype=False, check_exact=False
        )
    some = sources["held"].sel(gene=["g7", "g3"])
    decon.plot(some, "g3", out=tmp_path / "g3.svg")
    assert "g3: ep" in (tmp_path / "g3.svg").read_text()
    decon.report(some, out=tmp_path / "some.html")
    page = (tmp_path / "some.html").read_text()
    assert '"g7"' in page and '"g199"' not in page


def test_a_script_needs_no_main_guard(tables, tmp_path):
    counts, sort, _ = tables
    counts.to_csv(tmp_path / "counts.csv")
    sort.to_csv(tmp_path / "sort.csv")
    (tmp_path / "script.py").write_text(
        "import sys, decon\n"
        "print('started')\n"
        "main = sys.modules['__main__']\n"
        "decon.run('counts.csv', sort_matrix='sort.csv', units='counts', out='out', workers=1,\n"
        "          method='pinv')\n"
        "print(decon.open_result('out').sizes['gene'], sys.modules['__main__'] is main)\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stdout.split() == ["started", "200", "True"], done.stderr
