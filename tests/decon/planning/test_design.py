import numpy as np
import pandas as pd
import pytest

import decon
from decon.cli import main
from decon_core.design.expected import ExpectedAccuracy
from decon_core.design.pseudoinverse import PseudoinverseCorrelation
from decon_core.measurement.atlas import on_off
from decon_core.measurement.gates import Gate
from decon_core.numerics.scores import correlation
from decon_core.simulation.embryo import Embryo
from decon_core.simulation.faults import noisy


@pytest.mark.parametrize("focus", [slice(0, 10**6), slice(1, 60)])
def test_rank_one_updates_match_the_pseudoinverse(small, focus, rng):
    rows = rng.random((6, len(small)))
    rows[3] = (rows[0] + rows[1]) / 2
    criterion = PseudoinverseCorrelation(small, focus)
    truth = criterion.patterns
    for count, row in enumerate(rows, 1):
        estimate = truth @ np.linalg.pinv(rows[:count]) @ rows[:count]
        expected = correlation(truth[:, focus], estimate[:, focus]).mean()
        assert criterion.scores([Gate()], row[None]) == pytest.approx([expected])
        criterion.add(Gate(), row)
        assert criterion.correlation == pytest.approx(expected)


def test_expected_accuracy_is_that_of_a_direct_regression(rng):
    genes, rows = rng.gamma(0.5, size=(3000, 12)).astype("f4"), rng.random((4, 12)) ** 4
    genes /= genes.mean(axis=1, keepdims=True)
    criterion = ExpectedAccuracy(genes, {}, 0, slice(2, 10))
    for row in [np.ones(12), *rows[:-1]]:
        criterion.add(Gate(), row)
    averages = genes @ rows.T / rows.sum(axis=1)
    features = np.c_[np.ones(len(genes)), np.log(averages + 0.05), np.sqrt(averages)]
    roots = features @ np.linalg.lstsq(features, genes[:, 2:10] ** 0.25)[0]
    expected = correlation(genes[:, 2:10], roots.clip(0) ** 4).mean()
    assert criterion.scores([Gate()], rows[-1:]) == pytest.approx([expected], abs=1e-4)
    criterion.add(Gate(), rows[-1])
    assert expected - 0.01 < criterion.correlation < expected


def test_a_gate_earns_nothing_from_genes_modelled_on_its_own_reporter(rng):
    genes, row = rng.gamma(0.5, size=(600, 6)).astype("f4"), np.array([1.0, 1, 0, 0, 0, 0])
    criterion = ExpectedAccuracy(genes, {"own": np.arange(600)}, 0.2, slice(0, 6))
    own, other = criterion.scores([Gate.parse("own+"), Gate.parse("other+")], np.array([row, row]))
    assert own < 0.1 < other


def test_the_expected_correlation_is_near_what_informed_reaches(small):
    atlas = pd.DataFrame(Embryo(small).reporters(60), list(small.cells)).add_prefix("r")
    chosen, truth = decon.design(atlas, fractions=8), Embryo(small).genes(100)
    totals = noisy(truth @ chosen.sort_matrix.T.values, 0.2, np.random.default_rng(0))
    table = pd.DataFrame(totals, columns=chosen.sort_matrix.index).rename("g{:03}".format)
    result = decon.deconvolve(table, chosen.sort_matrix, units="totals", atlas=atlas)
    reached = correlation(truth, result["cell_mean"].values[0]).mean()
    assert chosen.accuracy["expected_correlation"].iloc[-1] == pytest.approx(reached, abs=0.1)


def test_the_papers_criterion_gives_the_published_order(shared_data, worm_table):
    reference = worm_table("sort_matrix_100.tsv.gz")
    chosen = decon.design(shared_data / "worm/atlas.tsv.gz", fractions=100, criterion="paper")
    assert list(chosen.sort_matrix.index) == list(reference.index)
    assert np.abs(chosen.sort_matrix - reference).max(axis=None) < 1e-4


def test_the_command_writes_all_first_and_reports(atlas, tmp_path, capsys):
    atlas.to_csv(tmp_path / "atlas.csv")
    out = tmp_path / "design.tsv"
    main(["design", "--atlas", str(tmp_path / "atlas.csv"), "--fractions", "4", "--out", str(out)])
    written = pd.read_csv(out, sep="\t", index_col=0)
    assert written.index[0] == "all"
    assert written.values[1:] == pytest.approx(on_off(atlas[written.index[1:]].values.T))
    assert "No gate tells apart" in capsys.readouterr().out


def test_accuracy_rises_and_groups_share_their_gates(atlas):
    chosen = decon.design(atlas, fractions=6)
    assert (np.diff(chosen.accuracy["expected_correlation"]) > 0).all()
    for cells in chosen.groups["cells"]:
        assert (chosen.sort_matrix[list(cells)].ge(0.5).nunique(axis=1) == 1).all()


@pytest.mark.parametrize("criterion", ["informed", "paper"])
def test_extending_a_design_continues_it(atlas, criterion):
    whole = decon.design(atlas, fractions=6, criterion=criterion).sort_matrix
    begun = whole.iloc[1:3, ::-1].round(2)
    extended = decon.design(atlas, fractions=6, criterion=criterion, extend=begun).sort_matrix
    assert list(extended.index) == list(whole.index)


def test_wider_gates_are_real_gates_that_spare_excluded_reporters(atlas):
    plain = decon.design(atlas, fractions=5)
    barred = plain.sort_matrix.index[1]
    wide = decon.design(atlas, fractions=5, negative=True, two_colour=True, exclude=barred.upper())
    names = wide.sort_matrix.index[1:]
    gates = [Gate.parse(name if name[-1] in "+-" else f"{name}+") for name in names]
    assert any(len(gate.terms) == 2 for gate in gates)
    for gate, row in zip(gates, wide.sort_matrix.values[1:], strict=True):
        assert barred not in gate.reporters
        assert row == pytest.approx(gate.membership(on_off(atlas.values), list(atlas.columns)))


@pytest.mark.parametrize("criterion", ["informed", "paper"])
def test_a_focus_picks_the_reporter_that_divides_it(small, criterion):
    def lit(founder):
        return [9000.0 * cell.startswith(founder) for cell in small.cells]

    atlas = pd.DataFrame({"front": lit("MSaa"), "back": lit("MSpa")}, list(small.cells))
    for focus, reporter in (("MSa", "front"), ("msp", "back")):
        chosen = decon.design(atlas, fractions=1, focus=focus, criterion=criterion)
        assert chosen.sort_matrix.index[1] == reporter


def test_the_default_criterion_needs_no_tree(atlas):
    assert len(decon.design(atlas, lineage="none", fractions=3).sort_matrix) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fractions": 40}, "allows only"),
        ({"exclude": "r-99"}, "no reporter 'r-99'"),
        ({"focus": "Q"}, "no lineage 'Q'"),
        ({"threshold": 1e9}, "no cell reaches the threshold"),
        ({"criterion": "paper", "lineage": "none"}, "needs a lineage"),
        ({"out": "design.txt"}, "end the file's name"),
        ({"out": "old.tsv", "extend": "./old.tsv"}, "one of the inputs"),
    ],
)
def test_bad_options_are_named(atlas, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.tsv").touch()
    with pytest.raises(decon.InputError, match=message):
        decon.design(atlas, **{"fractions": 3, **options})
