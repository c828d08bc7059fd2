"""The numerics, against general solvers and against simulated truth."""

import numpy as np
import pytest
from scipy import optimize, sparse

from decon_core.methods.base import Status
from decon_core.mixtures.cell_types import OUTLIER, find_types
from decon_core.mixtures.cells import resemble_another, standardised
from decon_core.mixtures.evaluation import concordance
from decon_core.mixtures.fitting import simplex_least_squares
from decon_core.mixtures.reference import Reference, compact
from decon_core.mixtures.signatures import Multiplicative, least_squares
from decon_core.numerics.nonnegative import nonnegative
from tests.support.tissue import Tissue


@pytest.mark.parametrize(("rows", "columns"), [(30, 1), (30, 10), (12, 12), (5, 9), (60, 25)])
@pytest.mark.parametrize("twins", [False, True])
def test_nonnegative_reaches_scipys_residual(rows, columns, twins):
    rng = np.random.default_rng(rows)
    matrix = rng.random((rows, columns)) * np.exp(rng.normal(0, 2, columns))
    matrix[:, -1] = matrix[:, 0 if twins else -1]
    values = rng.normal(0.5, 1, (200, rows))
    found = nonnegative(matrix.T @ matrix, values @ matrix)
    best = [optimize.nnls(matrix, row)[1] for row in values]
    assert found.min() >= 0
    np.testing.assert_allclose(np.linalg.norm(found @ matrix.T - values, axis=1), best, atol=1e-7)


def test_the_plain_programme_matches_a_general_solver():
    rng = np.random.default_rng(0)
    signatures, mixtures = rng.gamma(1, 1, (20, 4)), rng.gamma(0.5, 2, (20, 20))
    mixtures[0], mixtures[1, :5] = signatures @ [0.2, 0, 0.3, 0.5], np.nan
    found = simplex_least_squares(1e6 * signatures, 1e6 * mixtures)
    for mixture, proportions in zip(mixtures, found, strict=True):
        best = optimize.minimize(
            lambda c, x=mixture: np.nansum((signatures @ c - x) ** 2),
            np.full(4, 0.25),
            method="SLSQP",
            bounds=[(0, 1)] * 4,
            constraints={"type": "eq", "fun": lambda c: c.sum() - 1},
            tol=1e-13,
        )
        np.testing.assert_allclose(proportions, best.x, atol=1e-5)


def test_least_squares_skips_gaps_and_flags_what_it_cannot_solve():
    rng = np.random.default_rng(0)
    design, values = rng.dirichlet(np.ones(3), 12), rng.gamma(1, 1, (6, 12))
    values[1, :4], values[2, 2:], values[3] = np.nan, np.nan, 0
    found = least_squares(design, values)
    assert list(found["status"]) == [0, 0, Status.FAILED, Status.ALL_ZERO, 0, 0]
    for gene in (0, 1, 4):
        present = ~np.isnan(values[gene])
        mean, norm = optimize.nnls(design[present], values[gene, present])
        gains = np.linalg.inv(design[present].T @ design[present]).diagonal()
        np.testing.assert_allclose(found["signature_mean"][gene], mean, atol=1e-10)
        np.testing.assert_allclose(
            found["signature_variance"][gene], gains * norm**2 / (present.sum() - 3)
        )
    assert np.isnan(found["signature_mean"][2]).all()


@pytest.mark.parametrize(("mixtures", "types", "counted"), [(12, 3, False), (40, 6, True)])
def test_multiplicative_fit_is_calibrated_and_beats_least_squares(mixtures, types, counted):
    rng = np.random.default_rng(0)
    design = rng.dirichlet(np.ones(types), mixtures)
    truth = np.exp(rng.normal(3, 2, (1500, 1)) + rng.normal(0, 1, (1500, types)))
    values = truth @ design.T * rng.gamma(25, 1 / 25, (1500, mixtures))
    values = rng.poisson(values).astype(float) if counted else values
    fit = Multiplicative.learn(design, np.full(mixtures, float(counted)), values)
    found = fit.solve(values)
    assert fit.error == pytest.approx(0.04, rel=0.25)
    assert (found["status"] <= Status.ALL_ZERO).mean() > 0.998
    inside = (found["signature_mean"] - truth) ** 2 < 1.96**2 * found["signature_variance"]
    assert 0.9 < inside.mean() < 0.99
    ours, plain = (
        np.abs(np.log(each["signature_mean"] / truth + 0.01)).mean()
        for each in (found, least_squares(design, values))
    )
    assert ours < 0.7 * plain


def test_multiplicative_fit_recovers_exact_data_with_gaps_and_true_zeros():
    rng = np.random.default_rng(0)
    design = np.vstack([np.eye(3), rng.dirichlet(np.ones(3), 9)])
    truth = rng.gamma(2, 10, (100, 3)) * (rng.random((100, 3)) > 0.2)
    values = truth @ design.T
    values[::7, 5] = np.nan
    found = Multiplicative.learn(design, np.zeros(12), values).solve(values)
    np.testing.assert_allclose(found["signature_mean"], truth, atol=0.01)
    assert (found["status"] <= Status.ALL_ZERO).all()


def test_the_filter_agrees_with_the_whole_correlation_matrix():
    profiles = np.random.default_rng(0).normal(size=(2500, 9))
    correlations = np.corrcoef(profiles) - 2 * np.eye(2500)
    kept, _ = resemble_another(standardised(profiles), 0.93)
    assert 0.2 < kept.mean() < 0.8
    np.testing.assert_array_equal(kept, correlations.max(axis=1) >= 0.93)


@pytest.mark.parametrize("types", [2, 5, 9])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_types_are_counted_and_junk_is_dropped(types, form):
    tissue = Tissue.make(types, genes=2100, panel=2100, cells=15)
    rng, counts = np.random.default_rng(0), tissue.cells.to_numpy()
    counts = rng.binomial(counts, rng.uniform(0.05, 0.5, (len(counts), 1)))
    counts[0] = rng.permutation(counts[0])
    labels = find_types(form(counts), sequenced=True).labels
    assert list(np.flatnonzero(labels == OUTLIER)) == [0]
    assert (
        len(set(zip(labels[1:], tissue.labels.iloc[1:], strict=True))) == types == labels.max() + 1
    )


def test_reference_moments_skip_gaps_and_agree_for_sparse_cells():
    rng = np.random.default_rng(0)
    cells, labels = rng.poisson(1, (50, 7)).astype(float), rng.integers(-1, 2, 50)
    thin, full = (Reference.average(form(cells), labels) for form in (sparse.csr_array, np.array))
    np.testing.assert_allclose(thin.variance, full.variance)
    np.testing.assert_allclose(thin.deviations, full.deviations)
    cells[::4, 2] = np.nan
    found = Reference.average(cells, labels)
    np.testing.assert_allclose(found.mean[:, 1], np.nanmean(cells[labels == 1], axis=0))
    np.testing.assert_allclose(found.variance[:, 1], np.nanvar(cells[labels == 1], axis=0, ddof=1))


@pytest.mark.parametrize("order", "CF")
def test_mostly_empty_cells_become_sparse_unless_they_have_gaps(order):
    cells = np.array(np.random.default_rng(0).poisson(0.1, (30, 50)), float, order=order)
    assert compact(cells).format == "csr"
    np.testing.assert_array_equal(compact(cells).toarray(), cells)
    cells[3, 4] = np.nan
    assert compact(cells) is cells


def test_concordance_is_lins_coefficient():
    true, found = np.array([1.0, 2, 3, 5]), np.array([2.0, 4, 6, 10])
    lin = 2 * np.cov(true, found, ddof=0)[0, 1] / (true.var() + found.var() + 2.75**2)
    assert concordance(true, found) == pytest.approx(lin)
