import numba
import numpy as np
import pytest

from decon_core.numerics.lanes import (
    LANES,
    folded,
    load,
    log,
    repeated,
    store,
    tiled,
    total,
    where_above,
)


@numba.njit
def logs(values):
    found = np.empty_like(values)
    for lane in range(0, len(values), LANES):
        store(found, lane, log(load(values, lane)))
    return found


def test_log_is_good_to_single_precision():
    values = np.r_[np.logspace(-30, 30, 800), np.linspace(0.5, 2, 800)].astype(np.float32)
    np.testing.assert_allclose(logs(values), np.log(values.astype(float)), rtol=4e-7)


def test_log_of_what_is_not_positive_is_nan():
    assert np.isnan(logs(np.tile(np.float32([0, -1, -1e-30, np.nan]), 4))).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arithmetic_is_numpys(dtype):
    @numba.njit
    def combined(matrix):
        x, y = load(matrix, 0), load(matrix, LANES)
        return total((2 - x) * y / (y + 1.5) - x / 4)

    x, y = matrix = np.random.default_rng(0).random((2, LANES), dtype)
    expected = ((2 - x) * y / (y + 1.5) - x / 4).sum()
    assert combined(matrix) == pytest.approx(expected, rel=10 * float(np.finfo(dtype).eps))


def test_shuffles_and_choices_are_numpys():
    @numba.njit
    def rearranged(matrix):
        x, y, found = load(matrix, 0), load(matrix, LANES), np.empty((4, LANES))
        for row, lanes in enumerate((tiled(x), repeated(x), folded(y), where_above(x, y, y, -1))):
            store(found, row * LANES, lanes)
        return found

    x, y = matrix = np.random.default_rng(0).random((2, LANES))
    x[5] = np.nan
    sums = np.tile(y.reshape(4, -1).sum(axis=0), 4)
    expected = np.tile(x[:4], 4), np.repeat(x[:4], 4), sums, np.where(x > y, y, -1)
    np.testing.assert_allclose(rearranged(matrix), expected)
