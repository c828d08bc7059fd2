import numpy as np
import pytest

from decon_core.mixtures.clustering import cluster


@pytest.mark.parametrize("asked", [None, 4])
@pytest.mark.parametrize("kinds", [1, 2, 3])
def test_rounding_noise_makes_no_type(kinds, asked):
    rng = np.random.default_rng(0)
    truth = np.arange(60) % kinds
    profiles = rng.uniform(0, 5, (kinds, 50)).astype("f4")[truth]
    profiles = np.nextafter(profiles, rng.choice(np.float32([0, 9]), profiles.shape))
    labels = cluster(profiles, np.arange(60), asked, seed=0).labels
    assert labels.max() + 1 == len(set(zip(labels, truth, strict=True))) == kinds
