"""How far samples scatter beyond counting noise, estimated from replicates."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.noise import Noise

USUAL_VARIATION = 0.2
_LEAST_VARIATION = 0.01
_USUAL_BATCH_RATIO = 0.5  # of shared to own variance, which makes a correlation of a third
_ENOUGH_READS = 20
_ENOUGH_VALUES = 10
_CLIP = 4  # standard deviations


@dataclass(frozen=True)
class Dispersion:
    """Coefficients of variation: of one sample, and of the effect that a batch shares."""

    variation: float
    batch_variation: float
    basis: str  # replicates, assumed or given

    @classmethod
    def stated(cls, variation: float, batch: Ints, basis: str) -> "Dispersion":
        shared = np.sqrt(_USUAL_BATCH_RATIO) * variation if _in_batches(batch) else 0
        return cls(variation, float(shared), basis)

    def noise(self, read_size: Floats, replicate: Ints, batch: Ints) -> Noise:
        own = self.variation**2 * np.eye(len(batch))
        return Noise(own + self.batch_variation**2 * _together(batch), read_size, replicate)


def estimate_dispersion(
    values: Floats, read_size: Floats, replicate: Ints, batch: Ints
) -> Dispersion:
    """Match the moments of log values about their replicates' mean, over well-measured genes."""
    assumed = Dispersion.stated(USUAL_VARIATION, batch, "assumed")
    chosen = np.flatnonzero(np.bincount(replicate)[replicate] > 1)
    if not len(chosen):
        return assumed
    together = replicate[chosen, None] == replicate[chosen]
    centring = np.eye(len(chosen)) - together / together.sum(axis=0)
    residuals, counting, used = _residuals(values[:, chosen], read_size[chosen], centring)
    # Copies of one column say nothing about noise.
    telling = (used.sum(axis=0) >= _ENOUGH_VALUES) & (np.abs(residuals).max(axis=0) > 1e-9)
    if not telling.any():
        return assumed
    moments = residuals.T @ residuals / np.maximum(used.T @ used, 1)
    pattern = centring @ _together(batch[chosen]) @ centring
    across = pattern * ~together  # between gates, only the batch makes residuals agree
    estimable = np.abs(across).max() > 1e-9
    shared = max((moments * across).sum() / (across**2).sum(), 0) if estimable else 0
    own = (np.diag(moments) - counting - shared * np.diag(pattern)) / np.diag(centring)
    # The median keeps one mislabelled sample from setting everyone's noise.
    variation = float(np.sqrt(np.expm1(np.clip(np.median(own[telling]), _LEAST_VARIATION**2, 2))))
    if not estimable:
        return Dispersion.stated(variation, batch, "replicates")
    return Dispersion(variation, float(np.sqrt(np.expm1(min(shared, 2)))), "replicates")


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
    if not read_size.all():  # without counts, the weaker genes hold unknown counting noise
        used &= expected >= np.median(expected, axis=0)
    expected = np.where(used, expected, 1)
    residuals = np.log(np.where(used, values / expected, 1).clip(0.01)) @ centring
    for sample in np.flatnonzero(used.any(axis=0)):
        bound = _CLIP * 1.4826 * np.median(np.abs(residuals[used[:, sample], sample]))
        residuals[:, sample] = residuals[:, sample].clip(-bound, bound)
    counting = (used * read_size / expected).sum(axis=0) / np.maximum(used.sum(axis=0), 1)
    return residuals, counting @ centring**2, used.astype(float)
