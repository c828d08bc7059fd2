import numba
import numpy as np
import pytest

from decon_core.numerics.lanes import LANES, aligned_zeros, load, log, store, total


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

    x, y = matrix = aligned_zeros(2, LANES, dtype)
    matrix[:] = np.random.default_rng(0).random(matrix.shape)
    assert matrix.ctypes.data % 64 == 0
    expected = ((2 - x) * y / (y + 1.5) - x / 4).sum()
    assert combined(matrix) == pytest.approx(expected, rel=10 * float(np.finfo(dtype).eps))
