"""Steps over all genes or cells make no copy of their input."""

import numpy as np
import pytest
from scipy import sparse

from decon_core.measurement.pseudobulk import pool_by_type
from decon_core.measurement.shares import strongest
from decon_core.numerics.missing import known_sum
from tests.support.memory import peak_bytes


@pytest.mark.parametrize("stored", [sparse.csr_array, np.asfortranarray])
def test_cells_are_pooled_a_few_at_a_time(stored):
    random = np.random.default_rng(0)
    counts = random.poisson(2, (3000, 2000)).astype(np.float32)
    cells, types = stored(counts), random.integers(-1, 3, len(counts))
    (means, sizes), peak = peak_bytes(lambda: pool_by_type(cells, types, 3, summed=False))
    expected = [counts[types == kind].mean(axis=0, dtype=float) for kind in range(3)]
    np.testing.assert_allclose(means.T, expected)
    assert sizes.sum() == (types >= 0).sum()
    assert peak < counts.nbytes / 2


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_skip_missing_values(axis):
    values = np.random.default_rng(0).random((5000, 60))
    values[::7, 3] = values[9] = np.nan
    sums, peak = peak_bytes(lambda: known_sum(values, axis))
    np.testing.assert_allclose(sums, np.nansum(values, axis))
    assert peak < values.nbytes / 2


@pytest.mark.parametrize("most", [1, 50, 5000])
def test_the_strongest_are_those_of_a_whole_stable_sort(most):
    level = np.random.default_rng(0).choice([np.nan, 0, 1, 2, 3], 300)
    order = np.argsort(-level, kind="stable")[:most]
    np.testing.assert_array_equal(strongest(level, most), order[level[order] > 0])
