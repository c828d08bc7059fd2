"""Estimates are keyed by what was given, and by nothing that a processor rounds."""

import os
import platform

import numpy as np
import pandas as pd
import pytest

from decon_core.methods import method_named
from decon_flows.fractions import experiment
from decon_flows.fractions.read import read
from decon_flows.options import ProblemOptions, with_tables
from tests.support.lab import command


@pytest.fixture
def given(lab):
    """Counts of two conditions in replicate, sorted through an atlas."""
    rng = np.random.default_rng(0)
    cells, gates = lab.sort_matrix.columns, ["all", "a+", "b+", "c+", "a-"]
    names = [f"s{number}" for number in range(20)]
    sheet = {"sample": names, "gate": gates * 4, "condition": ["wild"] * 10 + ["mutant"] * 10}
    counts = rng.poisson(rng.gamma(9, 30, (300, 20)))
    return {
        "fractions": pd.DataFrame(counts, [f"g{n}" for n in range(300)], names),
        "samples": pd.DataFrame(sheet),
        "atlas": pd.DataFrame(rng.uniform(0, 4000, (len(cells), 3)).round(), cells, [*"abc"]),
        "units": "counts",
        "method": "ep",
    }


def keys(given, **changes):
    found = read(*with_tables(ProblemOptions, given | changes)).estimate_keys
    return {condition: by_method["ep"] for condition, by_method in found.items()}


def test_rounding_in_calibration_changes_no_key(given, monkeypatch):
    before, calibrate = keys(given), experiment.calibrate

    def rounded_otherwise(*arguments, **keywords):
        calibration = calibrate(*arguments, **keywords)
        calibration.problem.totals[...] *= 1 + 1e-12
        return calibration

    monkeypatch.setattr(experiment, "calibrate", rounded_otherwise)
    assert keys(given) == before


def test_a_key_follows_its_own_condition_and_not_the_order_of_rows(given):
    before = keys(given)
    assert keys(given, samples=given["samples"][::-1]) == before
    given["fractions"].loc["g7", "s19"] += 1
    after = keys(given)
    assert after["wild"] == before["wild"]
    assert after["mutant"] != before["mutant"]


def test_options_the_sheet_and_a_methods_constants_enter_the_key(given, monkeypatch):
    changes = [{}, {"noise": 0.3}, {"threshold": 1900}, {"units": "cpm"}, {"offset": 0.01}]
    changes.append({"samples": given["samples"].assign(purity=0.9)})
    found = [keys(given, **change)["wild"] for change in changes]
    monkeypatch.setattr(method_named("ep"), "constants", lambda: {"damping": 0.5})
    assert len({*found, keys(given)["wild"]}) == len(changes) + 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="imitates an older x86 processor")
def test_another_processor_recomputes_nothing(given, tmp_path):
    words = ["run", tmp_path / "fractions.csv", "--units", "counts", "--method", "pinv"]
    given["fractions"].to_csv(tmp_path / "fractions.csv", index_label="gene")
    given["samples"].to_csv(tmp_path / "samples.csv", index=False)
    given["atlas"].to_csv(tmp_path / "atlas.csv", index_label="cell")
    words += ["--samples", tmp_path / "samples.csv", "--atlas", tmp_path / "atlas.csv"]
    extensions = " ".join(np.show_config("dicts")["SIMD Extensions"]["found"])
    older = {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": extensions}
    for processor in ({}, older):
        done = command(*words, "--out", tmp_path / "results", env=os.environ | processor)
        assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("results/runs/*"))) == 1
