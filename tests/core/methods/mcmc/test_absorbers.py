import numba
import numpy as np
import pytest

from decon_core.methods.mcmc import absorbers
from decon_core.methods.mcmc.proposals import ABREAST
from decon_core.numerics.tiles import TILE_ROWS, padded


@numba.njit
def invert_and_load(columns, rows, matrices, lone, scratch, loadings):
    absorbers.invert(matrices, lone)
    absorbers.find_loadings(columns, rows, matrices, lone, scratch, loadings)


@pytest.mark.parametrize(
    ("rank", "lone", "rows"), [(1, 0, 3), (5, 5, 20), (16, 0, 9), (31, 11, 50), (37, 18, 13)]
)
def test_inverses_and_loadings_are_numpys(rank, lone, rows):
    random = np.random.default_rng(rank)
    given = np.eye(rank) + 0.1 * random.standard_normal((ABREAST, rank, rank))
    given[:, :lone] = np.eye(rank)[:lone] * random.gamma(0.5, size=(ABREAST, lone, 1))
    columns, inverses = random.standard_normal((rows, rank)), np.linalg.inv(given)
    inverses[:, :lone] *= np.eye(rank)[:lone]  # zeros, which NumPy gives only to rounding

    matrices = padded(given.swapaxes(0, 1).reshape(-1, rank))
    scratch, loadings = (
        padded(np.zeros((height, rank * ABREAST)), np.float32)
        for height in (rank + 1, rows + TILE_ROWS)
    )
    singles = padded(columns, np.float32, rows + TILE_ROWS)
    invert_and_load(singles, rows, matrices, lone, scratch, loadings)
    found = matrices[:, :rank].reshape(rank, ABREAST, rank).swapaxes(0, 1)
    np.testing.assert_allclose(found, inverses, rtol=1e-10, atol=1e-12)
    found = loadings[:rows, : rank * ABREAST].reshape(rows, rank, ABREAST).transpose(2, 0, 1)
    assert (abs(found - columns @ inverses) <= 1e-6 * (abs(columns) @ abs(inverses)) + 1e-12).all()


def test_small_tiles_give_the_product():
    random = np.random.default_rng(0)
    left, right = random.random((11, 7), np.float32), random.random((5, 32), np.float32)
    found = np.empty((11, 32), np.float32)
    numba.njit(absorbers._multiply_in_small_tiles.py_func)(left.ravel()[2:], 7, right, found)
    np.testing.assert_allclose(found, left[:, 2:] @ right, rtol=1e-6)
