"""Whether replicates agree, and if not, which of them is at fault.

Samples are compared by the distance between their logs, in units of the expected noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.problem import Noise

_NEARER = 1.6  # times, for another gate to be clearly nearer than a replicate
_AS_REPLICATES, _FAR = 1.5, 2.5  # times the typical distance between replicates
_NOISIER = 2.0  # times the variance that the other samples leave unexplained
_DISTINCT = 1.5  # times further from every other gate than from the one that it resembles
_BETTER = 0.1  # in correlation with what the other gates predict
_ALIKE = 0.65  # share of two gates' cells in common, at which their samples are bound to be close


@dataclass(frozen=True)
class Disagreement:
    """A sample that is unlike its replicates. It may be like another gate's sample, `twin`."""

    sample: int
    twin: int | None = None
    is_certain: bool = True  # or else its replicate is as likely to be at fault


class Agreement:
    """`values` are genes × samples, and `rows` each sample's cells as shares."""

    def __init__(self, values: Floats, noise: Noise, rows: Floats) -> None:
        floor = noise.read_size.max() + 0.01 * values.mean(axis=1, keepdims=True)
        self.logs, self.rows, self.replicate = np.log(values + floor), rows, noise.replicate
        counting = (noise.read_size * values / (values + floor) ** 2).mean(axis=0)
        relative = self.logs - self.logs.mean(axis=1, keepdims=True)
        self.moments = relative.T @ relative / len(values)
        self.squares = _differences(self.moments) + np.diag(np.full(len(rows), np.inf))
        expected = _differences(noise.dispersion + np.diag(counting))
        distances = np.sqrt(np.maximum(self.squares, 0) / np.maximum(expected, 1e-12))
        self.together = noise.replicate[:, None] == noise.replicate
        self.own = np.where(self.together, distances, np.inf).min(axis=1)
        others = np.where(self.together, np.inf, distances)
        self.nearest, self.other = others.argmin(axis=1), others.min(axis=1)
        is_nearest = noise.replicate[self.nearest, None] == noise.replicate
        self.next_other = np.where(is_nearest, np.inf, others).min(axis=1)
        replicated = self.own[np.isfinite(self.own)]
        self.typical = (
            max(np.quantile(replicated, 0.4, method="lower"), 1) if len(replicated) else 1
        )

    def copies(self) -> Ints:
        return np.flatnonzero((self.squares < 1e-12).any(axis=1))

    def correlations(self) -> Floats:
        """Of each sample's logs with its closest replicate's, or NaN."""
        with np.errstate(all="ignore"):
            correlations = np.atleast_2d(np.corrcoef(self.logs.T))
        peers = self.together & ~np.eye(len(self.own), dtype=bool)
        return np.fmax.reduce(np.where(peers, correlations, np.nan), axis=1)

    def disagreements(self, predicted: Floats) -> Iterator[Disagreement]:
        """`predicted` is each sample's correlation with what the other gates predict, or NaN."""
        strays = np.isfinite(self.own) & (self.own > _NEARER * np.maximum(self.other, 0.5))
        far = np.isfinite(self.own) & (self.own > _FAR * self.typical)
        for label in np.unique(self.replicate[strays | far]):
            members = np.flatnonzero(self.replicate == label)
            if len(members) == 2:
                yield from self._either(members, far[members].any(), strays, predicted)
                continue
            for sample in members[(strays | far)[members]].tolist():
                yield Disagreement(sample, int(self.nearest[sample]) if strays[sample] else None)

    def _either(
        self, pair: Ints, is_far: bool, strays: np.ndarray, predicted: Floats
    ) -> list[Disagreement]:
        """Two replicates are equally far from each other, so the other samples must decide."""
        unexplained = self._unexplained()[pair]
        noisy = unexplained > _NOISIER * unexplained[::-1]
        shared = np.minimum(self.rows[pair], self.rows[self.nearest[pair]]).sum(axis=1)
        impostor = strays[pair] & (self.other[pair] < _AS_REPLICATES * self.typical)
        impostor &= shared < _ALIKE
        suspect = impostor | (noisy & (is_far or strays[pair].any()))
        if not suspect.any():
            suspect[:] = is_far
        if suspect.all():
            worse = predicted[pair] < predicted[pair[::-1]] - _BETTER
            plain = (
                impostor & ~impostor[::-1] & (self.next_other[pair] > _DISTINCT * self.other[pair])
            )
            suspect = next((each for each in (plain, worse, noisy) if each.sum() == 1), suspect)
        return [
            Disagreement(
                int(sample), int(self.nearest[sample]) if lent else None, not suspect.all()
            )
            for sample, lent in zip(pair[suspect], impostor[suspect], strict=True)
        ]

    def _unexplained(self) -> Floats:
        """Each sample's variance about its regression on all the others."""
        size = np.diag(self.moments).mean() + 1e-12
        return 1 / np.diag(
            np.linalg.inv(self.moments + size * (1e3 + 1e-2 * np.eye(len(self.own))))
        )


def _differences(moments: Floats) -> Floats:
    """The mean square of each pair's difference."""
    return np.asarray(np.diag(moments)[:, None] + np.diag(moments) - 2 * moments)
