"""The quality check on real mRNA spread over the lineage, which no simple model fits."""

from types import SimpleNamespace

import numpy as np
import pytest

from decon_core.measurement.advice import ADVICE
from decon_core.measurement.calibration import calibrate
from decon_core.measurement.prediction import judge
from decon_core.measurement.quality import check_quality
from decon_core.measurement.sorting import Sorting
from tests.support.planted import WORM


@pytest.fixture(scope="module")
def checked(founder_truth, worm_table):
    truth = founder_truth.iloc[::4].to_numpy()
    gates = worm_table("sort_matrix_30.tsv")[list(WORM.cells)]

    def check(count, replicates=1, both_signs=False, noisy=None, really=None):
        """`noisy` names a sample, and `really` maps samples to the gates that they truly hold."""
        rows = {name: row.to_numpy() for name, row in gates.iloc[: count + 1].iterrows()}
        rows |= {
            f"not {name}": 1 - row for name, row in rows.items() if both_signs and name != "all"
        }
        samples = {f"{name} {at}": name for name in rows for at in range(replicates)}
        stated, true = (
            np.array([rows[name] for name in each.values()])
            for each in (samples, samples | (really or {}))
        )
        rng, sd = np.random.default_rng(0), np.where(np.array(list(samples)) == noisy, 0.8, 0.15)
        level = truth @ true.T / true.sum(axis=1) * rng.lognormal(0, sd, (len(truth), len(sd)))
        extras = np.ones_like(stated), np.ones_like(sd), sd * np.nan, np.full(len(sd), -1)
        sorting = Sorting(tuple(samples), tuple(samples.values()), stated, *extras)
        genes, counts = tuple(map(str, range(len(truth)))), rng.poisson(3 * level).astype(float)
        return check_quality(calibrate(sorting, WORM, genes, counts, "counts"))

    return check


def flags(quality):
    return {row["sample"]: row["flag"] for row in quality["samples"] if row["flag"]}


@pytest.mark.parametrize("both_signs", [False, True])
@pytest.mark.parametrize(("count", "replicates"), [(14, 3), (20, 2), (30, 1), (30, 2)])
def test_correct_gates_are_not_flagged_however_small(checked, count, replicates, both_signs):
    quality = checked(count, replicates, both_signs)
    assert not quality["warnings"] and "none is flagged" in quality["summary"]


@pytest.mark.parametrize(
    ("count", "sample"), [(1, "tbx-38 0"), (1, "all 1"), (20, "pha-4 1"), (20, "end-3 0")]
)
def test_a_noisy_replicate_is_blamed_and_not_its_twin(checked, count, sample):
    quality = checked(count, 2, count == 1, noisy=sample)
    assert flags(quality) == {sample: "outlier"}
    (advice,) = filter(None, (row["advice"] for row in quality["samples"]))
    assert advice.endswith(ADVICE["outlier"]) and quality["warnings"] == [f"{sample!r}: {advice}"]


@pytest.mark.parametrize(("sample", "gate"), [("end-3 0", "hlh-1"), ("pha-4 1", "end-3")])
def test_a_mislabelled_replicate_is_blamed_and_not_its_twin(checked, sample, gate):
    assert flags(checked(20, 2, really={sample: gate})) == {sample: "mislabelled"}


@pytest.mark.parametrize(("gates", "worst"), [(30, 0), (1000, None)])
def test_a_shortfall_that_chance_gives_among_many_gates_is_not_flagged(gates, worst):
    expected, alone = np.full(gates, 0.35), np.eye(gates)
    found = np.append(-0.45, expected[1:])  # 3.8 standard errors short, with 20 genes
    prediction = SimpleNamespace(correlations=lambda contrasts: (found, expected))
    assert judge(prediction, alone, alone > 0, np.zeros(gates, bool), 20).worst == worst
