"""Each gate's make-up in cell types, estimated from a single-cell reference.

The model for gene g in gate s is `y_gs = f_g Σ_t p_gt a_st + error`, with amounts `a ≥ 0`.

- `p` is the reference's posterior mean under a gamma prior for each gene, so a zero among few reads
  is not a zero, and shallow types are not underestimated (regression calibration).
- `log f ~ N(0, τ²)` is the gene's platform factor. It is integrated out about its current value.
- The error's variance is the sum of counting noise, the posterior variance of `Σ p a`, and a
  relative misfit. Residuals get the weights of Student's t.

The amounts of all gates are fitted together, by iteratively reweighted least squares.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.problem import TypeProfiles

_GENES, _GENES_PER_TYPE, _MOST_GENES = 2500, 8, 8000
_ABUNDANT = 300  # further genes, whose factors change how much RNA a type has
_VALUES_AT_ONCE = 2**19
_ROUNDS, _STEPS = 6, 50
_DEGREES, _FACTOR_DEGREES = 20, 4  # of Student's t: for residuals, and for log factors
_DEPARTURE = 0.3  # a typical relative difference between a reference and an experiment
_LEAST_MISFIT, _LEAST_PLATFORM = 0.02, 0.03  # standard deviations
_FLOOR = 0.2  # of a gene's average: lower levels are ambient RNA as much as expression
_CHI_SQUARE = {0.5: 0.455, 0.9: 2.706}  # quantiles, on one degree of freedom
# A type's genes depart from the reference together, so part of the misfit and of the factors'
# variance does not average out. These parts were set on real and simulated sorts.
_SHARED_MISFIT, _SHARED_PLATFORM = 0.5, 0.01


@dataclass(frozen=True, eq=False)
class Signatures:
    """Informative genes × types: the posterior mean and variance, per million."""

    genes: Ints
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, reference: TypeProfiles, levels: Floats) -> "Signatures":
        """Among the genes that both the reference and the gates' `levels` show."""
        with np.errstate(invalid="ignore"):
            shown = (reference.reads.sum(axis=1) > 0) & (levels > 0).any(axis=1)
        genes = np.flatnonzero(shown)
        genes = genes[_informative(reference, genes)]
        return cls(genes, *shrunken_profiles(reference.reads[genes], reference.depth))


def shrunken_profiles(reads: Floats, depth: Floats) -> tuple[Floats, Floats]:
    """Genes × types, per million: the posterior mean and variance. Every gene has some reads.

    A gene's gamma prior has the mean and variance of its types' levels, less counting noise.
    """
    depth = depth / 1e6
    weights = 1 / (1 + 1 / (reads.sum(axis=1, keepdims=True) / depth.sum() * depth))
    weights /= weights.sum(axis=1, keepdims=True)
    rates = reads / depth
    level = np.vecdot(weights, rates)[:, None]
    # Squared weights are the efficient ones, but would miss a marker of a shallow type.
    excess = (rates - level) ** 2 - level / depth
    between = np.maximum(*(np.average(excess, 1, w, keepdims=True) for w in (weights, weights**2)))
    shape = level**2 / np.maximum(between, 0.01 * level**2)
    exposure = shape / level + depth
    mean = (shape + reads) / exposure
    return mean, mean / exposure


def _informative(reference: TypeProfiles, genes: Ints) -> Ints:
    """Each type's best markers, the genes that differ most surely, and the most abundant."""
    types = len(reference.depth)
    wanted = min(max(_GENES, _GENES_PER_TYPE * types), _MOST_GENES)
    if len(genes) <= wanted:
        return np.arange(len(genes))
    scores, highest = np.empty((len(genes), types), np.float32), np.empty(len(genes))
    for block in np.array_split(np.arange(len(genes)), 1 + scores.size // _VALUES_AT_ONCE):
        mean, variance = shrunken_profiles(reference.reads[genes[block]], reference.depth)
        level, highest[block] = mean.mean(axis=1, keepdims=True), mean.max(axis=1)
        scores[block] = (mean - level) / np.sqrt(variance + _DEPARTURE**2 * level * (level + mean))
    overall, each = np.vecdot(scores, scores), wanted // (2 * types)
    for of_type in scores.T:
        overall[np.argpartition(-of_type, each)[:each]] = np.inf
    return np.union1d(
        np.argsort(-overall, kind="stable")[:wanted],
        np.argsort(-highest, kind="stable")[:_ABUNDANT],
    )


@dataclass(frozen=True, eq=False)
class Composition:
    """Gates × types: each type's share of a gate's RNA, and its standard error if wanted.

    `sizes` are the gates' amounts of RNA, on the scale of the levels.
    """

    shares: Floats
    errors: Floats
    sizes: Floats


def estimate_composition(
    levels: Floats, read_size: Floats, signatures: Signatures, with_errors: bool = True
) -> Composition:
    """`levels` are genes × gates, with NaN for gaps; `read_size` is one read in each gate."""
    fit = _Fit(levels[signatures.genes], read_size, signatures)
    for done in range(_ROUNDS):
        fit.reweigh(robust=done > 1)
        fit.descend()
    fit.reweigh(robust=True)
    # A type's RNA is counted on the experiment's platform.
    changes = signatures.mean.T @ np.expm1(fit.log_factors - np.median(fit.log_factors))
    content = 1 + changes / np.maximum(signatures.mean.sum(axis=0), 1e6)[:, None]
    amounts = fit.amounts * content
    totals = amounts.sum(axis=0)
    shares = amounts / totals
    shared = _SHARED_MISFIT * fit.misfit + _SHARED_PLATFORM * fit.platform
    systematic = shared * shares * (shares + 2 * shares.mean()) * (1 - shares) ** 2
    errors = np.sqrt(
        ((fit.errors() if with_errors else np.nan) * content / totals) ** 2 + systematic
    )
    return Composition(shares.T, errors.T, totals * fit.scale)


class _Fit:
    """Each gene is divided by its average in the reference, and each gate by its typical level."""

    def __init__(self, levels: Floats, read_size: Floats, signatures: Signatures) -> None:
        average = signatures.mean.mean(axis=1, keepdims=True)
        self.profiles = signatures.mean / average
        self.variances = signatures.variance / average**2
        self.known, levels = ~np.isnan(levels), np.nan_to_num(levels) / average
        gene_means = levels.mean(axis=1, keepdims=True)
        self.scale = (levels / gene_means).sum(axis=0) / np.maximum(self.known.sum(axis=0), 1)
        self.scale = np.maximum(self.scale * np.median(gene_means), 1e-300)
        self.levels, self.read_size = levels / self.scale, read_size / average / self.scale
        types = self.profiles.shape[1]
        self.amounts = np.full((types, levels.shape[1]), 1 / types)
        self.log_factors = np.log(self.levels.sum(axis=1) / self.known.sum(axis=1))[:, None]
        self.misfit, self.platform = 1.0, 1.0  # variances
        self.is_fitted = False

    def reweigh(self, robust: bool) -> None:
        """Update the factors, the variances and the weights for the present amounts."""
        self.fitted = fitted = self.profiles @ self.amounts
        squares = self.amounts**2
        sampling, of_types = self.variances @ squares, self.profiles**2 @ squares
        for _ in range(3):
            factors = np.exp(self.log_factors)
            observed, read_size = self.levels / factors, self.read_size / factors
            expected = fitted if self.is_fitted else (fitted + observed) / 2
            counting = sampling + read_size * (expected + read_size)
            relative = expected**2 + of_types + (_FLOOR * expected.mean(axis=1)[:, None]) ** 2
            residuals = (observed - fitted) ** 2
            if self.is_fitted:
                excess = (residuals / _CHI_SQUARE[0.9] - counting) / relative
                self.misfit = max(float(np.quantile(excess[self.known], 0.9)), _LEAST_MISFIT**2)
            variance = counting + self.misfit * relative
            self.weights = self.known / variance
            if robust:
                self.weights *= (_DEGREES + 1) / (_DEGREES + residuals / variance)
            self._update_factors(observed)
        self.targets = self.levels / np.exp(self.log_factors) + self.log_factors * fitted

    def _update_factors(self, observed: Floats) -> None:
        weighted = self.weights * self.fitted
        precision = np.vecdot(weighted, self.fitted)[:, None]
        own = self.log_factors + np.log(np.vecdot(weighted, observed)[:, None] / precision + 1e-3)
        variance = np.median(own**2) / _CHI_SQUARE[0.5] - np.median(1 / precision)
        self.platform = max(float(variance), _LEAST_PLATFORM**2)
        prior = (_FACTOR_DEGREES * self.platform + self.log_factors**2) / (_FACTOR_DEGREES + 1)
        self.factor_precision = precision + 1 / prior
        self.log_factors = own * precision / self.factor_precision

    def descend(self) -> None:
        """Least squares with each gene's factor integrated out, which leaves a rank-one term."""
        from scipy.optimize import Bounds, minimize  # slow to import

        from decon_core.numerics.tiles import padded, product

        profiles, gates = self.profiles.astype(np.float32), self.levels.shape[1]
        transposed = profiles.T.copy()
        weights, targets = self.weights, self.targets
        along = weights * self.fitted / np.sqrt(self.factor_precision)
        units = 1 / np.sqrt((self.profiles**2).T @ weights + 1e-300)

        def loss(scaled: Floats) -> tuple[float, Floats]:
            amounts = scaled.reshape(units.shape) * units
            residuals = product(profiles, padded(amounts, np.float32))[:, :gates] - targets
            forces = weights * residuals - along * np.vecdot(along, residuals)[:, None]
            gradient = units * product(transposed, padded(forces, np.float32))[:, :gates]
            return float(np.vdot(forces, residuals)) / 2, gradient.ravel()

        start, steps = (self.amounts / units).ravel(), {"maxiter": _STEPS}
        found = minimize(loss, start, (), "L-BFGS-B", True, bounds=Bounds(0), options=steps)
        self.amounts, self.is_fitted = found.x.reshape(units.shape) * units, True

    def errors(self) -> Floats:
        """If genes were independent. A type that no gene tells apart is known to its own size."""
        errors = np.empty(self.amounts.shape)
        for gate, amounts in enumerate(self.amounts.T):
            rows = (self.profiles * np.sqrt(self.weights[:, [gate]])).astype(np.float32)
            information = rows.T @ rows + np.diag(1 / (amounts + amounts.mean()) ** 2)
            errors[:, gate] = np.sqrt(np.linalg.inv(information).diagonal())
        return errors
