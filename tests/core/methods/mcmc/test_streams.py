import numba
import numpy as np
import pytest
from scipy import stats

from decon_core.methods.mcmc.streams import gammas, mirror_of, stream_for, uniforms


@numba.njit
def draw(count, shape, stream):
    """Uniform draws, their mirror images, and the gamma draws that follow."""
    mirror = mirror_of(stream)
    return uniforms(count, stream), uniforms(count, mirror), gammas(count, shape, stream)


def test_the_generator_is_splitmix64():
    known = np.array([0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F], np.uint64)
    found, *_ = draw(6, 1.0, np.zeros(2, np.uint64))
    np.testing.assert_allclose(found[:6], known.astype(">u8").view(">u4") / 2**32, rtol=2e-7)


@pytest.mark.parametrize("shape", [1.0, 0.5])
def test_draws_have_their_distributions(shape):
    uniform, mirrored, gamma = draw(10**6, shape, stream_for(0, "gene"))
    np.testing.assert_allclose(uniform + mirrored, 1, rtol=2e-7)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-3
    assert stats.kstest(gamma, stats.gamma(shape).cdf).pvalue > 1e-3
    assert (gamma > 8).mean() == pytest.approx(stats.gamma(shape).sf(8), rel=0.4)
    assert gamma.min() > 0
    correlations = np.corrcoef([uniform[1:], uniform[:-1], gamma[1:], gamma[:-1]]) - np.eye(4)
    assert abs(correlations).max() < 4e-3


def test_keys_that_join_alike_have_streams_of_their_own():
    assert stream_for(0, "gene 1", 0)[0] != stream_for(0, "gene", 1, 0)[0]
