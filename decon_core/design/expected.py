"""Our design criterion: the error to expect of likely genes, measured with noise.

Errors multiply, and most of what a fraction says of a narrow gene is that it is absent. A normal
prior with one noise variance misses both, and picks worse gates than the paper does. So the
expectation is taken over drawn genes, with a regression standing in for `informed`: the fourth
root of expression on the log and the root of each measurement. A fraction is a rank-two update.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.measurement.gates import Gate
from decon_core.numerics.scores import standardised
from decon_core.simulation.faults import noisy
from decon_core.simulation.streams import stream

_SCORED_CELLS = 256
_FLOOR = 0.05  # of a gene's average level: fractions below it all say "absent"
# Many candidates are thinned out in heats: on one gene in so many, from which so many go on.
_HEATS = ((24, 128), (6, 24))
_REDUNDANT = 1e-3  # of a feature's length; what is left below it is single-precision rounding
_CANDIDATES_AT_ONCE = 256


class ExpectedAccuracy:
    """Mean correlation over `genes` (each of average level 1), within the cells of `focus`.

    That is one less half the squared error, once estimate and truth are each standardised.
    `modelled_on` gives the genes drawn from each reporter. They learn nothing from its gates, or
    every narrow reporter would look useful for measuring itself.
    """

    def __init__(
        self,
        genes: Floats,
        modelled_on: Mapping[str, Ints],
        noise: float,
        focus: slice,
        seed: int = 0,
    ) -> None:
        self.modelled_on = modelled_on
        self.genes, self.noise, self.rng = genes, noise, stream(seed, "design noise")
        within = genes[:, focus]
        # Evenly spaced in the tree's order, so that every sublineage has its share.
        scored = np.unique(np.linspace(0, within.shape[1] - 1, _SCORED_CELLS).round().astype(int))
        levels = np.ascontiguousarray(within[:, scored])
        self.truth, self.roots = standardised(levels)[0], levels**0.25
        self.fitted = np.tile(self.roots.mean(axis=0), (len(genes), 1))
        self.basis = np.full((1, len(genes)), len(genes) ** -0.5, dtype=genes.dtype)
        self.unsorted = self._errors()
        self.errors = self._errors()  # of the next fraction, the same for every candidate

    @property
    def correlation(self) -> float:
        """With each gene left out of the regression, which would otherwise flatter it."""
        leverage = (self.basis**2).sum(axis=0)[:, None]
        return _agreement((self.fitted - leverage * self.roots) / (1 - leverage), self.truth)

    def scores(self, gates: Sequence[Gate], rows: Floats) -> Floats:
        scores, running = np.zeros(len(rows)), np.arange(len(rows))
        for share, survivors in _HEATS:
            if len(running) > survivors:
                scores[running] = self._scores(gates, rows, running, len(self.genes) // share)
                running = running[np.argsort(-scores[running], kind="stable")[:survivors]]
                scores -= 2  # the range of a correlation: those left behind stay behind
        scores[running] = self._scores(gates, rows, running, len(self.genes))
        return scores

    def add(self, gate: Gate, row: Floats) -> None:
        (features,) = self._new_features([gate], row[None])
        self.fitted += features.T @ (features @ self.roots)
        self.basis = np.vstack([self.basis, features])
        self.errors = self._errors()

    def _errors(self) -> Floats:
        return noisy(np.ones((1, len(self.genes)), "f4"), self.noise, self.rng).astype("f4")

    def _scores(self, gates: Sequence[Gate], rows: Floats, which: Ints, genes: int) -> Floats:
        """The correlation in the first `genes`, with each row of `which` added."""
        scores = []
        for start in range(0, len(which), _CANDIDATES_AT_ONCE):
            some = which[start : start + _CANDIDATES_AT_ONCE]
            features = self._new_features([gates[index] for index in some], rows[some])
            slopes = np.tensordot(features, self.roots, 1)
            for feature, slope in zip(features, slopes, strict=True):
                roots = feature[:, :genes].T @ slope
                roots += self.fitted[:genes]
                scores.append(_agreement(roots, self.truth[:genes]))
        return np.array(scores)

    def _new_features(self, gates: Sequence[Gate], rows: Floats) -> Floats:
        """Rows × 2 × genes: what each row's measurement adds to the basis, orthonormal or 0."""
        averaging = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-30)
        enrichment = (averaging.astype("f4") @ self.genes.T) * (self.errors / self.unsorted)
        features = np.stack([np.log(enrichment + _FLOOR), np.sqrt(enrichment)], axis=1)
        least = _REDUNDANT * np.linalg.norm(features, axis=2) + _REDUNDANT
        features -= self._explained(features)
        for feature, gate in zip(features, gates, strict=True):
            for reporter in self.modelled_on.keys() & gate.reporters:
                feature[:, self.modelled_on[reporter]] = 0
        features -= self._explained(features)
        first, second = features[:, 0], features[:, 1]
        _normalise(first, least[:, 0])
        second -= first * np.vecdot(first, second)[:, None]
        _normalise(second, least[:, 1])
        return features

    def _explained(self, features: Floats) -> Floats:
        return np.tensordot(np.tensordot(features, self.basis.T, 1), self.basis, 1)


def _normalise(vectors: Floats, least: Floats) -> None:
    length = np.linalg.norm(vectors, axis=1)
    vectors /= np.where(length > least, length, np.inf)[:, None]


def _agreement(roots: Floats, truth: Floats) -> float:
    """The mean correlation of the fourth powers of `roots`, which it overwrites, with `truth`."""
    levels = np.maximum(roots, 0, out=roots)
    levels *= levels
    levels *= levels
    levels -= levels.mean(axis=1, keepdims=True)
    return float(np.mean(np.vecdot(levels, truth) / np.sqrt(np.vecdot(levels, levels) + 1e-12)))
