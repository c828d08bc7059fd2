"""Conditions that are solved together, through the store and in memory."""

import numpy as np
import pandas as pd
import pytest

import decon
from tests.support.lab import assert_same_result, flip_bit
from tests.support.planted import WORM, lineage

pytestmark = pytest.mark.filterwarnings("ignore::decon.QualityWarning")

GATES = ["all", "MS+", "E+", "C+", "D+", "MSa+", "EMS+", "P2+", "Ca+"]
LOST = [f"g{at}" for at in range(6)]


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """Sixty genes in P1. In `loss` six fall tenfold in MS, and in `gain` six others rise in C."""
    folder, rng, cells = tmp_path_factory.mktemp("three"), np.random.default_rng(0), lineage("P1")
    matrix = np.array([lineage("P1" if gate == "all" else gate[:-1]) for gate in GATES])
    wild = rng.lognormal(3, 1, (60, 1)) * np.ones(len(WORM))
    truths = {"wild": wild, "loss": wild.copy(), "gain": wild.copy()}
    truths["loss"][:6, lineage("MS")] *= 0.1
    truths["gain"][6:12, lineage("C")] *= 5
    sheet = [
        (f"{name} {gate} {at}", gate, name) for name in truths for at in "ab" for gate in GATES
    ]
    totals = np.hstack([truth @ matrix.T for truth in truths.values() for _ in "ab"])
    totals = pd.DataFrame(
        totals * rng.lognormal(0, 0.1, totals.shape), columns=[s[0] for s in sheet]
    )
    options = {
        "fractions": totals.rename(index="g{}".format),
        "samples": pd.DataFrame(sheet, columns=["sample", "gate", "condition"]),
        "sort_matrix": pd.DataFrame(matrix, GATES, WORM.cells).loc[:, cells].astype(float),
        "units": "totals",
    }
    decon.run(**options, out=folder / "out", chunk_size=32)
    return folder / "out", options, wild[:, 0]


def test_each_change_is_placed_and_measured(experiment):
    out, _, level = experiment
    loss = decon.open_result(out, condition="loss").isel(estimator=0, gene=slice(6))
    for name, fold in (("MS", 0.1), ("C", 1)):
        mean, variance = (loss[f"lineage_{m}"].sel(lineage=name) for m in ("mean", "variance"))
        assert (abs(mean - fold * level[:6]) < 3 * variance**0.5).all()
        assert np.median(mean / level[:6]) == pytest.approx(fold, abs=0.1)
    for versus in ("wild", "gain"):
        table = decon.top(out, condition="loss", versus=versus, lineage="MS", direction="lower")
        assert sorted(table.gene[table.enriched]) == LOST
    assert decon.top(out, condition="gain", versus="wild", gene="g7").attrs["best"] == "lineage C"


def test_unchanged_genes_agree_better_than_when_solved_apart(experiment):
    out, options, _ = experiment

    def gap(result):
        one, other = (result(name).cell_mean.values[0, 12:] for name in ("wild", "loss"))
        return np.abs(np.log(one / other)).mean()

    together = gap(lambda name: decon.open_result(out, condition=name))
    apart = gap(lambda name: decon.deconvolve(**options, condition=name, separate_conditions=True))
    assert together < apart / 2


def test_flat_genes_are_not_found_within_a_condition(experiment):
    for name in ("MS", "E", "C"):
        table = decon.top(experiment[0], condition="wild", lineage=name, direction="both")
        assert not table.enriched.any()


def test_the_function_gives_what_the_store_holds(experiment):
    out, options, _ = experiment
    stored = decon.open_result(out, condition="gain").load()
    assert_same_result(stored, decon.deconvolve(**options, condition="gain"))


def test_damage_is_found_and_repaired(experiment):
    out, options, _ = experiment
    before = decon.open_result(out, condition="wild").load()
    for path in (*out.glob("work/*/changes.npz"), *out.glob("estimates/*/cell_mean/c/1/0")):
        flip_bit(path)
    assert len(decon.verify(out)) == 5
    decon.run(**options, out=out)
    assert decon.verify(out) == []
    assert_same_result(decon.open_result(out, condition="wild").load(), before)
