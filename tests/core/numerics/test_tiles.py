import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from decon_core.numerics import tiles
from decon_core.numerics.tiles import apply_to_each, padded, product

PRECISIONS = pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-12)])


@pytest.fixture(autouse=True, params=["tiles", "BLAS"])
def processor(request, monkeypatch):
    monkeypatch.setattr(tiles, "HAS_AVX512", request.param == "tiles")


@PRECISIONS
@pytest.mark.parametrize("order", "CF")
def test_products_of_any_shape_match_the_definition(dtype, error, order):
    random = np.random.default_rng(0)
    for rows, depth, width in [*random.integers(1, 70, (40, 3)), (8, 0, 16), (9, 5, 300)]:
        left = random.normal(size=(rows, depth)).astype(dtype, order)
        right = random.normal(size=(depth, width))
        expected = np.einsum("rd,dw->rw", left, right)
        found = product(left, padded(right, dtype))
        assert_allclose(found[:, :width], expected, atol=error)
        assert not found[:, width:].any()
        assert_allclose(product(left[::2], right.astype(dtype)), expected[::2], atol=error)


@PRECISIONS
@pytest.mark.parametrize("size", [9, 16, 31, 40, 101])
def test_the_lower_triangle_is_whole(dtype, error, size):
    columns = padded(np.random.default_rng(size).normal(size=(20, size)), dtype)
    left = columns.T[:size].copy()
    out = np.full((size, columns.shape[1]), np.nan, dtype)
    product(left, columns, out, lower=True)
    assert_allclose(np.tril(out), np.tril(left @ columns), atol=error)


def test_factors_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="mismatch"):
        product(np.ones((8, 5)), np.ones((4, 16)))
    with pytest.raises(ValueError, match="mismatch"):
        apply_to_each(np.ones((8, 5)), np.ones((3, 4)))


@PRECISIONS
def test_a_gene_rounds_alike_in_any_block(dtype, error):
    random = np.random.default_rng(0)
    matrix, vectors = (random.normal(size=(rows, 50)).astype(dtype) for rows in (21, 37))
    whole = apply_to_each(matrix, vectors)
    assert_allclose(whole, vectors @ matrix.T, atol=error)
    for block in slice(0, 1), slice(17, 20), slice(5, 37):
        assert_array_equal(apply_to_each(matrix, vectors[block]), whole[block])
