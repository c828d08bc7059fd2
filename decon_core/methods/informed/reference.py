"""A single-cell reference, as each gene's baseline over the cells.

1. A map from a gene's profile over samples to its profile over types gives every gene an expected
   profile m, those that the reference lacks included.
2. A gene's own reads are `n_t ~ Poisson(λ depth_t m_t z_t)`, with λ its platform factor. The
   departures z follow a mixture of gamma distributions. The posterior of `m z` is the gene's own
   profile, as sure as its reads allow.
3. The samples then judge that profile: it counts as far as it predicts them better than nothing.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit, gammaln

from decon_core.arrays import Arrays, Bools, Floats, Ints
from decon_core.methods.base import Block
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.link import link
from decon_core.methods.informed.observations import ByGene, Gates
from decon_core.numerics.linalg import apply

_LEAST_SHARE = 0.25  # of the plain estimate, below which the map does not take a type
_FLOOR = 0.02  # of a gene's level: the reference rules nothing out
_LOG_OFFSET = 0.1
_TAILS = 4
_TEMPERING = 0.5  # one covariance serves all genes, so the evidence is overstated


@dataclass(eq=False)
class Baselines(ByGene):
    """Genes × cells, in the block's scale."""

    mean: Floats
    relative_variance: Floats


@dataclass(eq=False)
class LearntReference:
    """The reference as the plan stores it. Samples and cells are those of the whole problem.

    Attributes
    ----------
    cell_type, typed
        Each cell's type, or its nearest typed ancestor's, or -1; and whether it has its own.
    make_up, smoother
        Samples × types, and the linear map back from samples' log ratios to the types' field.
    directions, cuts, coefficients
        The random rectified features of the map, and their ridge regression.
    mixture
        The weight of each gamma distribution of departures.
    transfer
        The regression of samples' log ratios on those that a gene's own reads predict.
    log_odds, whitening
        The prior odds that a gene's own profile is right, and the inverse Cholesky factors of its
        samples' log ratios if it is and if it is not.
    """

    genes: Floats
    reads: Floats
    depth: Floats
    cell_type: Ints
    typed: Bools
    make_up: Floats
    smoother: Floats
    directions: Floats
    cuts: Floats
    coefficients: Floats
    mixture: Floats
    transfer: Floats
    log_odds: Floats
    whitening: Floats

    def as_arrays(self) -> Arrays:
        return {f"reference.{name}": values for name, values in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "LearntReference | None":
        names = [f"reference.{field.name}" for field in fields(cls)]
        return cls(*(arrays[name] for name in names)) if names[0] in arrays else None


class ReferencePrior:
    def __init__(self, learnt: LearntReference, gates: Gates, samples: Ints, cells: Ints) -> None:
        self.learnt, self._gates, self._samples = learnt, gates, samples
        self._row = {gene: row for row, gene in enumerate(learnt.genes.tolist())}
        self._type, self._typed = learnt.cell_type[cells], learnt.typed[cells]
        self.depth_shares = learnt.depth / learnt.depth.sum()
        shallow = CONSTANTS.reference_depth / (CONSTANTS.reference_depth + learnt.depth)
        self._widening = CONSTANTS.reference_widening + CONSTANTS.shallow_widening * shallow
        self._shape, self._centre = np.array(CONSTANTS.reference_departures).T[:, :, None, None]

    def baselines(self, block: Block) -> Baselines:
        logs, reads = self.log_ratios(block), self.reads(block)
        expected = self.expected(logs)
        own, variance = self._own_profiles(reads, expected)
        weight = self._own_weight(logs, reads)[:, None]
        mean = weight * own + (1 - weight) * expected + _FLOOR
        unknown = self._own_profiles(np.zeros((1, reads.shape[1])), np.ones(1))[1][0, 0]
        variance = weight * variance + (1 - weight) * unknown * expected**2
        variance += weight * (1 - weight) * (own - expected) ** 2
        relative = (self._widening * variance / mean**2)[:, self._type]
        relative = np.where(self._typed, relative, CONSTANTS.reference_widening * unknown)
        mean = np.where(self._type < 0, mean.mean(axis=1, keepdims=True), mean[:, self._type])
        total = apply(self._gates.design.matrix.sum(axis=0)[None], mean)
        return Baselines(mean * block.totals.sum(axis=1, keepdims=True) / total, relative)

    def departure(self, block: Block, mean: Floats) -> Floats:
        """The standard deviation, over cells, of the log2 fold from the gene's own profile."""
        reads = self.reads(block)
        own = self._own_profiles(reads, np.ones(reads.shape))[0][:, self._type[self._typed]]
        ours, theirs = (x / x.mean(axis=1, keepdims=True) for x in (mean[:, self._typed], own))
        folds = np.log2((ours + _LOG_OFFSET) / (theirs + _LOG_OFFSET))
        return np.where(reads.any(axis=1), folds.std(axis=1), np.nan)

    def reads(self, block: Block) -> Floats:
        """Genes × types. A gene that the reference lacks has none."""
        reads = np.zeros((len(block), len(self.depth_shares)))
        rows = np.array([self._row.get(gene, -1) for gene in block.genes], dtype=int)
        reads[rows >= 0] = self.learnt.reads[rows[rows >= 0]]
        return reads

    def log_ratios(self, block: Block) -> Floats:
        """Of each sample to the gene's level; 0 for a sample that is missing."""
        read_size = self._gates.read_size / block.scale[:, None]
        return self._log_ratios(block.totals / self._gates.design.sizes, read_size)

    def predicted_log_ratios(self, reads: Floats) -> Floats:
        """The same, as a gene's reads alone predict them."""
        own = (1 + reads) / (1 + reads.sum(axis=1, keepdims=True) * self.depth_shares)
        return self._log_ratios(apply(self.learnt.make_up[self._samples], own), 0)

    def _log_ratios(self, averages: Floats, read_size: Floats | float) -> Floats:
        sizes = self._gates.design.sizes
        level = apply(sizes[None], averages) / sizes.sum()
        offset = _LOG_OFFSET + 2 * read_size / level
        logs = np.zeros((len(averages), len(self.learnt.make_up)))
        logs[:, self._samples] = np.log((averages / level + offset) / (1 + offset))
        return logs

    def plain(self, logs: Floats) -> Floats:
        """A rough profile over types, from the prior before any learning."""
        return link(apply(self.learnt.smoother, logs))[0]

    def predictors(self, logs: Floats) -> Floats:
        given = np.hstack([logs, np.expm1(logs / 2)])
        rectified = np.maximum(apply(self.learnt.directions, given) + self.learnt.cuts, 0)
        return np.hstack([np.full((len(logs), 1), 10), 2 * given, rectified / 2])

    def expected(self, logs: Floats) -> Floats:
        plain, change = self.plain(logs), apply(self.learnt.coefficients, self.predictors(logs))
        expected = np.maximum(plain + change, _LEAST_SHARE * plain) + 1e-3
        return expected / apply(self.depth_shares[None], expected)

    def components(self, reads: Floats, expected: Floats) -> tuple[Floats, Floats, Floats]:
        """Gammas × genes × types: the relative likelihood, and z's posterior shape and rate."""
        exposure = reads.sum(axis=1, keepdims=True) * self.depth_shares * expected
        first_rate = self._shape / self._centre
        shape, rate = self._shape + reads, first_rate + exposure
        logs = self._shape * np.log(first_rate) - shape * np.log(rate)
        logs[:, reads > 0] += gammaln(shape[:, reads > 0]) - gammaln(self._shape[:, 0])
        return np.exp(logs - logs.max(axis=0)), shape, rate

    def _own_profiles(self, reads: Floats, expected: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and variance of `m z`."""
        odds, shape, rate = self.components(reads, expected)
        odds *= self.learnt.mixture[:, None, None]
        means, total = shape / rate, odds.sum(axis=0)
        mean = (odds * means).sum(axis=0) / total
        variance = (odds * means * (means + 1 / rate)).sum(axis=0) / total - mean**2
        return mean * expected, np.maximum(variance, 0) * expected**2

    def _own_weight(self, logs: Floats, reads: Floats) -> Floats:
        """The posterior probability that a gene's own profile is right, under Student's t."""
        residuals = logs - apply(self.learnt.transfer, self.predicted_log_ratios(reads)), logs
        right, wrong = (
            np.log(whitening.diagonal()).sum()
            - (_TAILS + len(whitening))
            / 2
            * np.log1p((apply(whitening, each) ** 2).sum(1) / _TAILS)
            for each, whitening in zip(residuals, self.learnt.whitening, strict=True)
        )
        return expit(self.learnt.log_odds + _TEMPERING * (right - wrong))
