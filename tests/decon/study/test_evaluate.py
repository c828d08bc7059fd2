from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import decon
from decon.cli import main
from decon.study.tables import significant_best
from decon_flows.evaluate.design_inputs import options_and_sources
from decon_flows.evaluate.options import EvaluateOptions
from decon_flows.evaluate.read import read_study

SMALL = {"method": "pinv,ep", "fractions": (3, 6), "genes": 8, "repeats": 1, "fault": "noise"}
SMALL |= {"dataset": "measured,symmetric-pair", "figure_format": "svg"}


def planned(**options):
    return read_study(*options_and_sources(EvaluateOptions, {"out": "unused", **options}))


@pytest.fixture(scope="module")
def study(atlas, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    return out, decon.evaluate(out, atlas=atlas, **SMALL)


@pytest.mark.parametrize("dataset", ["measured", "given"])
def test_no_gene_is_its_own_fraction_or_in_its_own_prior(atlas, dataset):
    sort = decon.design(atlas, fractions=12, two_colour=True).sort_matrix
    study = planned(
        atlas=atlas,
        sort_matrix=sort,
        patterns=atlas.T,
        dataset=dataset,
        method="informed",
        fractions=4,
        fault="none",
        folds=4,
    )
    solved = []
    for trial in study.trials:
        problem = study.data.problem(trial.case, np.array(trial.part))
        rows = sort.index[[int(sample) for sample in problem.samples]]
        assert problem.atlas.shape[1] == 12
        for gene, totals in zip(problem.genes, problem.totals, strict=True):
            assert list(rows[~np.isnan(totals)]) == [r for r in sort.index if gene not in r][:5]
            assert not (atlas[[gene]].values == problem.atlas).all(axis=0).any()
        solved += problem.genes
    assert sorted(solved) == list(atlas.columns)


def test_every_method_meets_the_same_noise_however_genes_are_grouped(atlas):
    study = planned(
        atlas=atlas, dataset="measured", method="pinv,informed", fractions=4, fault="noise"
    )
    seen = {}
    for trial in (t for t in study.trials if (t.case.level, t.case.repeat) == (0.2, 1)):
        problem = study.data.problem(trial.case, np.array(trial.part))
        for gene, totals in zip(problem.genes, problem.totals, strict=True):
            seen.setdefault(gene, []).append(totals[~np.isnan(totals)])
    assert len(seen) == 16
    assert all(np.array_equal(*pair) for pair in seen.values())


def test_scores_match_a_direct_calculation(study, atlas):
    order = decon.design(atlas, fractions=7, criterion="paper").sort_matrix
    rows = study[1]["scores"].query(
        "dataset == 'measured' and method == 'pinv' and fault == 'none'"
    )
    assert len(rows) == 16
    for row in rows.itertuples():
        matrix = order.drop(row.gene, errors="ignore").values[: row.fractions + 1]
        estimate = (np.linalg.pinv(matrix) @ matrix @ atlas[row.gene]).clip(0)
        assert row.correlation == pytest.approx(np.corrcoef(estimate, atlas[row.gene])[0, 1])


def test_paired_tests_are_corrected_for_the_number_of_settings(study):
    where = "dataset == 'symmetric-pair' and fractions == 6"
    wide = study[1]["scores"].query(where).pivot(index="gene", columns="method")["correlation"]
    (test,) = study[1]["tests"].query(f"{where} and score == 'correlation'").itertuples()
    expected = ttest_1samp(wide[test.method] - wide[test.other], 0)
    assert (test.t, test.p_bonferroni) == pytest.approx((expected[0], min(4 * expected[1], 1)))


def test_a_star_needs_a_win_over_every_rival():
    tests = pd.DataFrame(
        [("a", "b", -1, 0.01), ("a", "c", 1, 0.5), ("b", "c", 1, 0.01)],
        columns=["method", "other", "difference", "p_bonferroni"],
    ).assign(score="auc", dataset="d", fractions=3, fault="none")
    assert significant_best(tests, "auc", "d", 3, ("a", "b", "c")) == "b"
    assert significant_best(tests, "auc", "d", 3, ("a", "c")) is None


def test_repeating_the_study_recomputes_only_lost_and_damaged_trials(study, atlas):
    out, first = study
    lost, damaged, *others = sorted(out.glob("studies/*/trials/*.npz"))
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-1])
    written = [path.stat().st_mtime_ns for path in others]
    again = decon.evaluate(out, atlas=atlas, **SMALL)
    assert [path.stat().st_mtime_ns for path in others] == written
    timeless = first["scores"].columns.difference(["seconds", "learning_seconds"])
    pd.testing.assert_frame_equal(again["scores"][timeless], first["scores"][timeless])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pinvv"}, "Did you mean 'pinv'"),
        ({"dataset": "given"}, "--patterns"),
        ({"fractions": 99}, "distinct gates"),
        ({"example": "alr-1"}, "lack 'alr-1'"),
    ],
)
def test_bad_options_write_nothing(atlas, options, message, tmp_path):
    with pytest.raises(decon.InputError, match=message):
        decon.evaluate(tmp_path / "out", atlas=atlas, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_whole_study_draws_every_figure(atlas, tmp_path, capsys):
    atlas.to_csv(tmp_path / "atlas.csv")
    options = ["--fractions", "4,8", "--genes", "4", "--repeats", "1", "--workers", "1"]
    main(["evaluate", "--atlas", str(tmp_path / "atlas.csv"), "--out", str(tmp_path), *options])
    drawn = {path.stem.split("-")[1] for path in tmp_path.glob("study/*.png")}
    assert drawn == {"1", "2", "3", "6", "7", "8", "S2", "S4", "S5", "S6"}
    assert (tmp_path / "study/claims.md").read_text() in capsys.readouterr().out


def test_the_demo_needs_no_files_and_the_default_method_leads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accuracy = decon.demo()
    assert accuracy["correlation"].idxmax() == "informed"
    assert accuracy.loc["informed", "coverage"] > 0.85
    assert Path("demo-results/inputs/truth.parquet").exists()
