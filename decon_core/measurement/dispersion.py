"""How far samples scatter beyond counting noise, estimated from replicates.

A value of mean μ has the variance `φ² μ² + duplication · read_size · μ`, and samples of one batch
have the covariance `β² μ μ′`. All three are estimated by the method of moments, on log values.
"""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.numerics.missing import known_sum
from decon_core.problem import Noise

DEFAULT_VARIATION = 0.2
_LEAST_VARIATION = 0.01
_DEFAULT_BATCH_RATIO = 0.5  # of shared to own variance, which makes a correlation of a third
_ENOUGH_READS = 20
_ENOUGH_VALUES = 10
_BAND_GENES = 500
_CLIP = 4  # standard deviations


@dataclass(frozen=True)
class Dispersion:
    """Coefficients of variation: of one sample, and of the effect that a batch shares.

    `duplication` is the number of reads that are worth one independent count.
    """

    variation: float
    batch_variation: float
    basis: str  # replicates, assumed or given
    duplication: float = 1.0

    @classmethod
    def stated(cls, variation: float, batch: Ints, basis: str) -> "Dispersion":
        shared = np.sqrt(_DEFAULT_BATCH_RATIO) * variation if _in_batches(batch) else 0
        return cls(variation, float(shared), basis)

    def noise(self, read_size: Floats, replicate: Ints, batch: Ints) -> Noise:
        own = self.variation**2 * np.eye(len(batch))
        shared = self.batch_variation**2 * _together(batch)
        return Noise(own + shared, self.duplication * read_size, replicate)


@dataclass(frozen=True)
class _Scatter:
    """Variances of log values in a band of genes. `own` includes `counting`."""

    own: float
    counting: float
    shared: float | None


def estimate_dispersion(
    values: Floats, read_size: Floats, replicate: Ints, batch: Ints
) -> Dispersion:
    """Match the moments of log values about their replicates' mean.

    The strongest genes give the variation. If weaker ones scatter far more than their counts
    explain, as they do after amplification from few cells, several reads count as one.
    """
    chosen = np.flatnonzero(np.bincount(replicate)[replicate] > 1)
    order = np.argsort(-known_sum(values, axis=1), kind="stable")

    def scatter(genes: Ints) -> _Scatter | None:
        return _scatter(
            values[np.ix_(genes, chosen)], read_size[chosen], replicate[chosen], batch[chosen]
        )

    band = max(len(values) // 4, _BAND_GENES)
    strong, weak = scatter(order[:band]), scatter(order[band : 3 * band])
    if strong is None:
        return Dispersion.stated(DEFAULT_VARIATION, batch, "assumed")
    duplication = 1.0
    if weak and len(values) >= 2 * band and weak.counting > 2 * strong.counting > 0:
        excess = (weak.own - 1.2 * strong.own) / (weak.counting - strong.counting)
        duplication = max(excess, 1.0)
    own = max(strong.own - duplication * strong.counting, strong.own / 10, _LEAST_VARIATION**2)
    found = Dispersion.stated(_variation(own), batch, "replicates")
    shared = found.batch_variation if strong.shared is None else _variation(strong.shared)
    return replace(found, batch_variation=shared, duplication=duplication)


def _variation(log_variance: float) -> float:
    return float(np.sqrt(np.expm1(min(log_variance, 2))))


def _scatter(values: Floats, read_size: Floats, replicate: Ints, batch: Ints) -> _Scatter | None:
    if not values.size:
        return None
    together = replicate[:, None] == replicate
    centring = np.eye(len(replicate)) - together / together.sum(axis=0)
    residuals, counting, used = _residuals(values, read_size, centring)
    # Copies of one column say nothing about noise.
    telling = (used.sum(axis=0) >= _ENOUGH_VALUES) & (np.abs(residuals).max(axis=0) > 1e-9)
    if not telling.any():
        return None
    moments = residuals.T @ residuals / np.maximum(used.T @ used, 1)
    pattern = centring @ _together(batch) @ centring
    across = pattern * ~together  # between gates, only the batch makes residuals agree
    shared = None
    if np.abs(across).max() > 1e-9:
        shared = max(float((moments * across).sum() / (across**2).sum()), 0)
    variances = np.stack([np.diag(moments) - (shared or 0) * np.diag(pattern), counting])
    # The median keeps one mislabelled sample from setting everyone's noise.
    own, counted = np.median((variances / np.diag(centring))[:, telling], axis=1).tolist()
    return _Scatter(own, counted, shared)


def _together(batch: Ints) -> Floats:
    return np.asarray((batch[:, None] == batch) & (batch >= 0), dtype=float)


def _in_batches(batch: Ints) -> bool:
    """Whether some samples, but not all, share a batch. A factor common to all is unknowable."""
    together = _together(batch)
    return bool(np.triu(together, 1).any() and not together.all())


def _residuals(values: Floats, read_size: Floats, centring: Floats) -> tuple[Floats, ...]:
    """Clipped log residuals (0 where unused), their counting variance, and where they are used."""
    averaging = np.eye(len(centring)) - centring
    whole = np.isnan(values) @ averaging == 0
    values = np.nan_to_num(values)
    expected = values @ averaging
    shallowest = (read_size * (averaging > 0)).max(axis=1)
    used = whole & (expected > _ENOUGH_READS * shallowest)
    expected = np.where(used, expected, 1)
    residuals = np.log(np.where(used, values / expected, 1).clip(0.01)) @ centring
    for sample in np.flatnonzero(used.any(axis=0)):
        bound = _CLIP * 1.4826 * np.median(np.abs(residuals[used[:, sample], sample]))
        residuals[:, sample] = residuals[:, sample].clip(-bound, bound)
    counting = (used * read_size / expected).sum(axis=0) / np.maximum(used.sum(axis=0), 1)
    return residuals, counting @ centring**2, used.astype(float)
