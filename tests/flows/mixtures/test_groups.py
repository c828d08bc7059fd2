"""Expression in each mixture, and tests between groups of mixtures."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import decon
from benchmarks.groups import DESIGNS, Study, discovery_rates
from decon import InputError
from decon.cli import main
from decon_core.mixtures.differences import compare_proportions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def study():
    return Study.simulate(0, shift=3)


@pytest.fixture(scope="module")
def result(study):
    return study.run()


@pytest.mark.parametrize("design", DESIGNS)
def test_the_false_discovery_rate_holds(design):
    false, power = discovery_rates(design)
    assert false < 0.07 and power > 0.15


def test_a_change_of_composition_alone_is_no_change_of_expression():
    result = Study.simulate(1, changed=0, shift=3).run()
    assert 0.005 < (result.expression_tests["p_value"] < 0.01).mean() < 0.015
    assert (result.expression_tests["q_value"] <= 0.05).sum() <= 1
    assert result.proportion_tests.set_index("type").loc["A", "q_value"] < 1e-4


def test_tests_of_proportions_are_uniform_without_a_difference():
    rng = np.random.default_rng(0)
    draws = rng.dirichlet([10, 4, 1], (400, 12))
    p = np.array([compare_proportions(each[:5], each[5:]).p for each in draws])
    assert stats.kstest(p[:, 0], "uniform").pvalue > 0.01 and 0.03 < (p < 0.05).mean() < 0.07


def test_expression_in_each_mixture_follows_the_truth_within_its_intervals(study, result):
    found = result.expression
    mean = found["expression_mean"].transpose("gene", "mixture", "type").to_numpy()
    truth = study.levels * np.median(mean / study.levels)
    assert 0.92 < ((mean - truth) ** 2 < 1.96**2 * found["expression_variance"]).mean() < 0.995

    def agreement(levels):
        logs = [np.log(each[::10]) for each in (levels, truth[:, :, 0])]  # the markers of A
        return np.corrcoef([(each - each.mean(axis=1)[:, None]).ravel() for each in logs])[0, 1]

    assert agreement(mean[:, :, 0]) > max(0.85, agreement(study.counts.to_numpy() + 1) + 0.2)
    rebuilt = np.einsum("gmk,mk->gm", mean, result.proportions)
    assert np.median(np.log(rebuilt / (study.counts + 0.5)).std()) < 0.05


def test_one_mixture_takes_its_types_levels_from_the_reference(study):
    counts = study.counts[["m0"]].T.assign(unlisted=100).T
    found = decon.mixtures(counts, reference=study.reference, units="counts").expression
    mean = found["expression_mean"].to_numpy()[:, 0]
    assert np.corrcoef(np.log(mean[:-1]).ravel(), np.log(study.levels[:, 0]).ravel())[0, 1] > 0.97
    assert np.isnan(mean[-1]).all()


def test_the_control_and_the_column_can_be_named(study, result):
    table = pd.DataFrame({"sex": "f", "arm": study.groups.str.upper()})[::-1]
    turned = study.run(groups=table, group_column="arm", control="treated").proportion_tests
    assert set(turned.index) == {"CONTROL"} and set(turned["control"]) == {"TREATED"}
    np.testing.assert_allclose(turned["difference"], -result.proportion_tests["difference"])


def test_small_groups_have_only_their_proportions_tested(study):
    groups = study.groups.iloc[[0, 1, 2, 20, 21, 22, 30]].copy()
    groups.iloc[-1] = "alone"
    result = study.run(groups=groups)
    assert result.expression_tests is None and set(result.proportion_tests.index) == {"treated"}
    assert "more than 3 mixtures" in result.warnings[-2] and "'alone'" in result.warnings[-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda g: {"groups": g.rename({"m3": "m333"})}, "m333.*none of the mixtures"),
        (lambda g: {"groups": g[:20]}, "1 groups"),
        (lambda g: {"groups": pd.concat([g, pd.Series({"m0": "treated"})])}, "another group"),
        (lambda g: {"groups": pd.DataFrame({"a": g, "b": g})}, "--group-column"),
        (lambda g: {"control": "placebo"}, "no group 'placebo'"),
        (lambda g: {"groups": None, "control": "control"}, "need --groups"),
    ],
)
def test_bad_groups_are_refused_before_anything_is_written(study, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        study.run(**change(study.groups), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_writes_the_tests_and_stores_the_expression(study, result, tmp_path, capsys):
    study.counts.to_csv(tmp_path / "bulk.csv")
    study.reference.to_csv(tmp_path / "types.csv")
    study.groups.to_csv(tmp_path / "groups.csv", header=False)
    out = tmp_path / "out"
    arguments = ["mixtures", str(tmp_path / "bulk.csv"), "--reference", str(tmp_path / "types.csv")]
    arguments += ["--units", "counts", "--out", str(out)]
    main([*arguments, "--groups", str(tmp_path / "groups.csv")])
    assert "Against control" in capsys.readouterr().out
    for name in ("proportion_tests", "expression_tests"):
        written = pd.read_csv(out / f"{name}.csv", index_col=0)
        np.testing.assert_allclose(written["q_value"], getattr(result, name)["q_value"], rtol=1e-4)
    stored = decon.open_result(out)["expression_mean"]
    np.testing.assert_allclose(stored, result.expression["expression_mean"], rtol=1e-4)
    main([*arguments, "--no-expression"])
    assert not (out / "expression_tests.csv").exists()
    assert "expression_mean" not in decon.open_result(out)
