from dataclasses import replace

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.groups import group_variances
from decon_core.lineage.sulston import sulston_tree
from decon_core.numerics.distinct import Distinct
from decon_core.numerics.inversion import invert
from decon_core.numerics.linalg import RowProducts
from decon_core.numerics.projection import Projector
from decon_core.numerics.truncated import truncated_moments


def test_truncated_moments_match_arbitrary_precision():
    z = np.concatenate([-np.geomspace(1e-3, 1e7, 150), [0], np.geomspace(1e-3, 1e4, 100)])
    precision = np.random.default_rng(0).lognormal(0, 8, len(z))
    mean, variance = truncated_moments(precision, z * np.sqrt(precision))
    with mpmath.workdps(80):
        exact = []
        for point in map(mpmath.mpf, z):
            hazard = mpmath.npdf(point) / mpmath.ncdf(point)
            exact.append([float(point + hazard), float(1 - hazard * (point + hazard))])
    assert_allclose(np.c_[mean * np.sqrt(precision), variance * precision], exact, rtol=1e-8)


def test_truncated_moments_pass_nan_on():
    moments = truncated_moments(np.array([np.nan, 1, -1]), np.array([1, np.nan, 0]))
    assert np.isnan(moments).all()


@pytest.mark.parametrize("genes", [1, 5])  # without and with the table of pairs
def test_row_products_match_their_definitions(genes):
    random = np.random.default_rng(genes)
    rows, weights = random.normal(size=(7, 40)), random.normal(size=(genes, 40))
    products = RowProducts(rows)
    grams = products.gram(weights)
    assert_allclose(grams, np.einsum("ic,gc,jc->gij", rows, weights, rows), atol=1e-12)
    assert_allclose(products.quadratic(grams), np.einsum("ic,gij,jc->gc", rows, grams, rows))


@pytest.mark.parametrize("size", [1, 2, 8, 17, 31, 101])
def test_invert_matches_lapack_and_isolates_an_indefinite_matrix(size):
    roots = np.random.default_rng(size).normal(size=(37, size, 2 * size + 20))
    matrices = roots @ roots.mT
    matrices[33, -1, -1] = -1
    inverse, log_determinant = invert(matrices)
    intact = np.arange(37) != 33
    assert_allclose(inverse[intact], np.linalg.inv(matrices[intact]), atol=1e-12)
    assert_allclose(log_determinant[intact], np.linalg.slogdet(matrices[intact]).logabsdet)
    assert np.isnan(inverse[33]).all()
    assert np.isnan(log_determinant[33])


def test_invert_is_as_exact_as_lapack_when_ill_conditioned():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(20, 40, 40))).Q
    strengths = np.geomspace(1, 1e-10, 40)
    matrices, exact = (axes * strengths) @ axes.mT, (axes / strengths) @ axes.mT
    ours, lapack = (
        abs(found - exact).max() for found in (invert(matrices)[0], np.linalg.inv(matrices))
    )
    assert ours < 3 * lapack


@pytest.mark.parametrize("size", [1, 8, 9, 17, 50])
def test_a_projection_meets_the_conditions_of_its_minimum(size):
    random = np.random.default_rng(size)
    rows = np.linalg.qr(random.normal(size=(2 * size + 3, size))).Q.T
    data = random.gamma(0.3, size=(4, rows.shape[1])) @ rows.T
    points, converged = Projector(rows).project(data, data)
    assert converged.all()
    assert_allclose(points @ rows.T, data, atol=1e-10)
    for point in points:
        dual = np.linalg.lstsq(rows.T[point > 0], point[point > 0])[0]
        assert_allclose(np.maximum(dual @ rows, 0), point, atol=1e-8)


def test_distinct_columns_rebuild_the_matrix():
    matrix = np.random.default_rng(0).integers(2, size=(3, 50)).astype(float)
    distinct = Distinct.columns(matrix)
    assert len(distinct.first) == 8
    assert_array_equal(matrix[:, distinct.first][:, distinct.of_column], matrix)
    assert_array_equal(distinct.counts, np.bincount(distinct.of_column))


@pytest.mark.parametrize("knows_cells", [False, True])
@pytest.mark.parametrize("share", [1, 0.3, 0.003])
def test_group_moments_match_a_dense_covariance(share, knows_cells):
    tree, random = sulston_tree(), np.random.default_rng(0)
    cells = np.flatnonzero(random.uniform(size=len(tree)) < share)
    anatomy = Anatomy.of(tree.names, tree).subset(cells)
    anatomy = replace(anatomy, weights=random.lognormal(size=len(cells)))
    lineages = (cells >= np.arange(len(tree))[:, None]) & (cells < tree.stop[:, None])
    tissue = np.where(tree.is_terminal, tree.tissue, "")[cells]
    members = np.vstack([lineages, np.array(anatomy.tissues)[:, None] == tissue])
    members = members * anatomy.weights
    averaging = members / np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
    rows, diagonal = random.normal(size=(8, len(cells))), random.exponential(size=len(cells))
    inner = np.linalg.inv(rows * diagonal @ rows.T + np.eye(8)) - np.eye(8) / 100
    covariance = np.diag(diagonal) - (rows * diagonal).T @ inner @ (rows * diagonal)

    known = covariance.diagonal()[None] if knows_cells else None
    found = group_variances(anatomy, rows, diagonal[None], inner[None], known)
    assert_allclose(found[0], (averaging @ covariance * averaging).sum(axis=1))
    assert_allclose(anatomy.group_means(diagonal), averaging @ diagonal)
