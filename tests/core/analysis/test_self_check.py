import numpy as np

import decon
from decon.cli import main
from decon_core.analysis.self_check import SelfCheck, held_out_sums


def test_sums_add_over_chunks_and_name_the_poor_sample():
    observed = np.full((4, 3), 10.0)
    observed[3, 0] = np.nan
    mean, variance = observed * [1, 1, 2.1], np.ones((4, 3))
    arrays = {"observed": observed, "held_out_mean": mean, "held_out_variance": variance}
    parts = [{name: values[rows] for name, values in arrays.items()} for rows in ([0], [1, 2, 3])]
    text = SelfCheck.of(map(held_out_sums, parts)).described(["a", "b", "c"])
    assert f"{2 ** (4 / 11):.2f}-fold (guessing each gene's average gives 1.00-fold" in text
    assert "64% of the measurements" in text
    assert "under 75% for 'c'" in text
    assert SelfCheck.of([held_out_sums({"observed": observed})]) is None


def test_a_run_prints_its_self_check(tmp_path, capsys):
    decon.simulate(tmp_path / "in", genes=20, cells=40, fractions=9)
    main(["run", "--config", str(tmp_path / "in" / "decon.toml"), "--out", str(tmp_path / "out")])
    result = decon.open_result(tmp_path / "out").isel(estimator=0)
    covered = (result.observed - result.held_out_mean) ** 2 <= 4 * result.held_out_variance
    assert f"{float(covered.mean()):.0%} of the measurements" in capsys.readouterr().out
