"""A sample's make-up, estimated from a reference. docs/reference.md quotes these bounds."""

import numpy as np
import pandas as pd
import pytest

from decon_core.measurement.composition import shrunken_profiles
from tests.support.typed_sorts import TypedSorts, drawn, shares_of


def judged(sorts, **changes):
    """The mean correlation with the true shares, the share misplaced, and the errors' coverage."""
    problem = sorts.problem(**changes)
    found = shares_of(problem)
    true = sorts.shares.loc[found.index, found.columns]
    gaps = (found - true).abs()
    covered = (gaps <= 2 * problem.composition_error).to_numpy().mean()
    return found.corrwith(true, axis=1).mean(), gaps.sum(axis=1).mean() / 2, covered


def test_real_sorts_are_recovered_from_a_shallow_reference(neuron_sorts):
    correlation, misplaced, covered = judged(neuron_sorts)
    assert correlation > 0.96
    assert misplaced < 0.125
    assert 0.92 < covered < 0.98


@pytest.mark.parametrize(
    ("setting", "most"),
    [({"platform": 0, "depth": 1e6}, 0.03), ({"platform": 1}, 0.06), ({"depth": 2000}, 0.1)],
)
def test_simulated_sorts_are_recovered(setting, most):
    _, misplaced, covered = np.mean([judged(TypedSorts.make(s, **setting)) for s in range(3)], 0)
    assert misplaced < most
    assert covered > 0.9


def test_a_shallow_type_is_not_underestimated():
    sorts = TypedSorts.make(genes=2000, depth=2e5)
    sorts.reference["t03"] = np.random.default_rng(0).binomial(sorts.reference["t03"], 0.02)
    found = shares_of(sorts.problem())
    assert found["t03"].sum() == pytest.approx(sorts.shares["t03"].sum(), rel=0.2)


def test_shrunken_profiles_are_calibrated_at_any_depth():
    rng, depth = np.random.default_rng(0), np.repeat([1e3, 1e6], 100)
    truth = rng.gamma(2, 100, (300, 200))
    reads = rng.poisson(truth * depth / 1e6)
    mean, variance = shrunken_profiles(reads, depth)
    unseen = (reads == 0) & (depth == 1e3)
    assert mean[unseen].mean() == pytest.approx(truth[unseen].mean(), rel=0.05)
    for types in depth == 1e3, depth == 1e6:
        assert ((mean - truth) ** 2 / variance)[:, types].mean() == pytest.approx(1, abs=0.2)


def test_a_type_in_no_sample_gets_next_to_nothing():
    sorts = TypedSorts.make(depth=2e5)
    stranger = TypedSorts.make(5).reference["t00"].to_numpy()
    problem = sorts.problem(reference=sorts.reference.assign(absent=stranger))
    assert shares_of(problem)["absent"].max() < 0.01
    assert problem.seen.all()


def test_replicates_share_a_make_up():
    sorts, rng = TypedSorts.make(), np.random.default_rng(0)
    again = drawn(sorts.counts * rng.lognormal(0, 0.1, sorts.counts.shape), rng).add_suffix("b")
    counts = pd.concat([sorts.counts, again], axis=1)
    sheet = pd.DataFrame({"sample": counts.columns, "gate": [f"GFP {s[1]}" for s in counts]})
    problem = sorts.problem(fractions=counts, samples=sheet)
    found = shares_of(problem)
    assert found.loc["s1"].equals(found.loc["s1b"])
    assert problem.noise_basis == "replicates"
    assert (found.loc[sorts.shares.index] - sorts.shares).abs().max(axis=None) < 0.1


def test_gaps_and_the_order_of_tables_hardly_matter():
    sorts = TypedSorts.make()
    holed = sorts.counts.mask(np.random.default_rng(0).random(sorts.counts.shape) < 0.02)
    other = sorts.problem(fractions=holed.iloc[::-1, ::-1], reference=sorts.reference.iloc[:, ::-1])
    assert (shares_of(other) - shares_of(sorts.problem())).abs().max(axis=None) < 0.03


def test_totals_keep_the_samples_sizes():
    sorts, sizes = TypedSorts.make(), np.arange(1.0, 9)
    design = sorts.problem(fractions=sorts.counts * sizes, units="totals").design
    assert design.sizes / design.sizes[0] == pytest.approx(sizes, rel=0.15)
