import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score

import decon
from decon_core.analysis.resolution import indistinguishable, resolution_matrix
from decon_core.numerics import scores


def test_correlation_and_auc_match_scipy_and_sklearn_with_ties(rng):
    truth = rng.gamma(1, size=(5, 80))
    estimate = np.round(truth + rng.normal(size=truth.shape)).clip(0)
    on = truth > 1
    assert scores.correlation(truth, estimate) == pytest.approx(
        pearsonr(truth, estimate, axis=1)[0]
    )
    assert scores.auc(on, estimate) == pytest.approx(list(map(roc_auc_score, on, estimate)))


def test_a_flat_estimate_has_no_skill_and_a_flat_truth_no_score():
    varied, flat = np.array([[1.0, 2, 4]]), np.array([[0.1 + 0.2, 0.3, 0.3]])
    assert scores.correlation(varied, flat) == 0
    assert np.isnan(scores.correlation(flat, varied))
    assert np.isnan(scores.auc(flat > 0, varied))


def test_coverage_forgives_rounding_where_the_data_fix_a_value():
    truth, mean = np.array([[1.0, 1, 1, 1]]), np.array([[1 + 1e-12, 2, 1.5, np.nan]])
    z = scores.z_scores(truth, mean, np.array([[0, 0, 0.25, np.nan]]))
    assert z[0, 2] == -1
    assert scores.coverage(z) == pytest.approx(2 / 3)


def test_resolution_matches_numpy_with_a_redundant_fraction(rng):
    matrix, expression = rng.random((4, 12)), rng.random(12)
    matrix = np.vstack([matrix, matrix[0] + matrix[1]]) / 2
    inverse = np.linalg.pinv(matrix)
    assert resolution_matrix(matrix) == pytest.approx(inverse @ matrix)
    weighted = resolution_matrix(matrix, expression)
    assert weighted.sum(axis=1) == pytest.approx(inverse @ matrix @ expression)


def test_cells_on_the_same_side_of_every_gate_are_grouped():
    matrix = np.array([np.ones(6), [1, 0.9, 0, 0.1, 0, 1], [1, 1, 0, 0, 0.2, 0]])
    assert [list(group) for group in indistinguishable(matrix)] == [[2, 3, 4], [0, 1]]


def test_the_command_matches_expression_by_name(tmp_path):
    sort = pd.DataFrame([[1, 1, 1], [1, 1, 0]], ["all", "g"], ["x", "y", "z"])
    expression = pd.DataFrame([[6.0, 4, 2]], ["Gene"], ["z", "y", "x"])
    decon.resolution(sort, expression=expression, gene="gene", out=tmp_path / "r.csv")
    written = pd.read_csv(tmp_path / "r.csv", index_col=0).loc[["x", "y", "z"], ["x", "y", "z"]]
    assert written.values == pytest.approx(np.array([[1, 2, 0], [1, 2, 0], [0, 0, 6]]), abs=1e-6)
    with pytest.raises(decon.InputError, match=r"no gene 'gena'.*'Gene'"):
        decon.resolution(sort, expression=expression, gene="gena")
    with pytest.raises(decon.InputError, match="both --expression and --gene"):
        decon.resolution(sort, gene="gene")
