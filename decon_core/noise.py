"""The error model that every method shares."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Noise:
    """How measured totals scatter about their expected values.

    Attributes
    ----------
    dispersion
        Samples × samples covariance of relative errors: the squared coefficient of variation on
        the diagonal, plus a shared term for each pair of samples in one batch.
    read_size
        The total that one read stands for in each sample; 0 where there is no counting noise.
    replicate
        A label for each sample, equal among replicates.
    """

    dispersion: Floats
    read_size: Floats
    replicate: Ints

    @classmethod
    def independent(cls, variation: float, samples: int) -> "Noise":
        """One coefficient of variation, with no counts, batches or replicates."""
        return cls(variation**2 * np.eye(samples), np.zeros(samples), np.arange(samples))

    def subset(self, samples: Ints) -> "Noise":
        return Noise(
            self.dispersion[np.ix_(samples, samples)],
            self.read_size[samples],
            self.replicate[samples],
        )

    def pooled(self, totals: Floats) -> Floats:
        """Each total replaced by the mean of its replicates: a first guess of its expectation."""
        together = self.replicate[:, None] == self.replicate
        return totals @ (together / together.sum(axis=0))

    def covariance(self, expected: Floats, scale: Floats) -> Floats:
        """Genes × samples × samples, for genes whose totals were divided by `scale`."""
        covariance = self.dispersion * expected[:, :, None] * expected[:, None, :]
        read_size = self.read_size / scale[:, None]
        diagonal = np.arange(expected.shape[1])
        # The extra read keeps a count of zero from being taken as exact.
        covariance[:, diagonal, diagonal] += read_size * (expected + read_size)
        return covariance
