"""Expectation propagation's sweeps for the distribution of x ≥ 0 given `A x = b`.

Each cell's constraint and prior are stood in for by a Gaussian, its site. Given the sites and the
data, the posterior covariance is `V − V Aᵀ M⁻¹ A V`, with V the sites' variances and `M = A V Aᵀ`.
A sweep moves every site at once towards the moments that the true constraint gives its cell.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.inversion import invert
from decon_core.numerics.linalg import RowProducts, apply
from decon_core.numerics.truncated import truncated_moments

_TOLERANCE = 2e-3  # of means, in standard deviations, and of variances, relative
_MOST_SWEEPS = 100
_WEAKEST_SITE = 5e-4  # of its cavity, which is found by subtraction: weaker ones magnify rounding
_NEAR = 2.0  # a gap below which the sites' variances are good enough to settle their means

# The planes of the working array, each genes × cells. A cavity is a cell's marginal without
# its site. Its precision and shift include the prior, as the wanted moments need.
_SITE_MEAN, _SITE_VARIANCE, _LAST_MOVE, _MEAN, _VARIANCE, _CAVITY = range(6)
_PRECISION, _SHIFT, _DUAL_WEIGHTS, _WANTED_MEAN, _WANTED_VARIANCE = range(6, 11)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Genes × cells, but for `inverse`, which is M⁻¹, and `converged`."""

    mean: Floats
    variance: Floats
    site_variance: Floats
    inverse: Floats
    converged: Bools


class Propagation:
    """For orthonormal rows whose columns each stand for `counts` equal cells."""

    def __init__(self, rows: Floats, counts: Ints, prior_variance: float) -> None:
        self.rows = np.ascontiguousarray(rows)
        self.counts = counts.astype(float)
        self.totalling = np.ascontiguousarray((rows * counts).T)
        self.products = RowProducts(rows * np.sqrt(counts))
        self.prior_precision = 1 / prior_variance
        # A cell that the data fix has an infinitely sharp cavity. Calling it just as sharp as
        # the weakest site allows leaves its site where it is.
        self.fixed = (rows**2).sum(axis=0) > 1 - 1e-10
        self.least_unexplained = np.where(self.fixed, _WEAKEST_SITE, _WEAKEST_SITE / 10)

    def run(self, start: Floats, prior_rate: Floats) -> Posterior:
        """The distribution on the data of a positive `start`, times `exp(−prior_rate · x)`.

        Each gene stops when it has converged, whatever the others do.
        """
        genes, rank = len(start), len(self.rows)
        found = np.empty((3, *start.shape))
        inverses, converged = np.empty((genes, rank, rank)), np.zeros(genes, dtype=bool)
        data = start @ self.totalling
        work = np.empty((11, *start.shape))
        work[_SITE_VARIANCE], work[_LAST_MOVE] = start**2, 0
        work[_SITE_MEAN] = 2 * start - prior_rate * work[_SITE_VARIANCE]
        active: Ints = np.arange(genes)
        damping: Floats = np.ones(genes)
        gap = np.full(genes, np.inf)
        for sweep in range(1, _MOST_SWEEPS + 1):
            live = work[:, : len(active)]
            inverse, _ = invert(self.products.gram(live[_SITE_VARIANCE]))
            information = self.products.quadratic(inverse)
            _update_variances(
                work, information, self.counts, self.least_unexplained, self.prior_precision
            )
            # A pass that moves only the sites' means needs no new M, and saves a third of sweeps.
            for settling in (True, False) if (gap < _NEAR).any() else (False,):
                dual = apply(inverse, data - live[_SITE_MEAN] @ self.totalling)
                np.matmul(dual, self.rows, out=live[_DUAL_WEIGHTS])
                _centre(work, prior_rate, active)
                truncated_moments(live[_PRECISION], live[_SHIFT], out=live[_WANTED_MEAN:])
                if settling:
                    _move_means(work, np.where(gap < _NEAR, 0.95 * damping, 0.0))
            gap = _measure(work, damping)
            going = (gap > _TOLERANCE) & (sweep < _MOST_SWEEPS)
            ended = active[~going]
            for values, plane in zip(found, (_MEAN, _VARIANCE, _SITE_VARIANCE), strict=True):
                values[ended] = live[plane][~going]
            inverses[ended], converged[ended] = inverse[~going], gap[~going] <= _TOLERANCE
            if not going.any():
                break
            _move_sites(work, np.flatnonzero(going), damping)
            active, data, damping, gap = (values[going] for values in (active, data, damping, gap))
        found[1][:, self.fixed] = 0
        return Posterior(found[0], found[1], found[2], inverses, converged)


@kernel
def _update_variances(
    work: Floats, information: Floats, counts: Floats, least_unexplained: Floats, prior: float
) -> None:
    """Each cell's posterior variance and its cavity's precision."""
    for gene in range(len(information)):
        site, variance = work[_SITE_VARIANCE, gene], work[_VARIANCE, gene]
        cavity, precision = work[_CAVITY, gene], work[_PRECISION, gene]
        for cell in range(len(counts)):
            own = max(information[gene, cell], 0.0) / counts[cell]
            unexplained = max(1 - site[cell] * own, least_unexplained[cell])
            variance[cell] = site[cell] * unexplained
            cavity[cell] = own / unexplained
            precision[cell] = cavity[cell] + prior


@kernel
def _centre(work: Floats, prior_rate: Floats, active: Ints) -> None:
    """Each cell's posterior mean and its cavity's shift."""
    for gene in range(len(active)):
        site_mean, site_variance = work[_SITE_MEAN, gene], work[_SITE_VARIANCE, gene]
        dual_weights, cavity = work[_DUAL_WEIGHTS, gene], work[_CAVITY, gene]
        mean, shift, rate = work[_MEAN, gene], work[_SHIFT, gene], prior_rate[active[gene]]
        for cell in range(len(dual_weights)):
            mean[cell] = site_mean[cell] + site_variance[cell] * dual_weights[cell]
            shift[cell] = cavity[cell] * mean[cell] + dual_weights[cell] - rate[cell]


@kernel
def _move_means(work: Floats, steps: Floats) -> None:
    for gene in range(len(steps)):
        site_mean, site_variance = work[_SITE_MEAN, gene], work[_SITE_VARIANCE, gene]
        mean, wanted = work[_MEAN, gene], work[_WANTED_MEAN, gene]
        cavity, step = work[_CAVITY, gene], steps[gene]
        for cell in range(len(mean) if step else 0):
            leverage = 1 + site_variance[cell] * cavity[cell]
            site_mean[cell] += step * leverage * (wanted[cell] - mean[cell])


@kernel
def _measure(work: Floats, damping: Floats) -> Floats:
    """Each gene's largest gap from the wanted moments. Damps genes that swing back and forth."""
    largest, gaps = np.zeros(len(damping)), np.empty(work.shape[2])
    for gene in range(len(damping)):
        mean, wanted_mean = work[_MEAN, gene], work[_WANTED_MEAN, gene]
        variance, wanted_variance = work[_VARIANCE, gene], work[_WANTED_VARIANCE, gene]
        last_move, along, last = work[_LAST_MOVE, gene], 0.0, 0.0
        for cell in range(len(gaps)):
            per_sd = 1 / np.sqrt(variance[cell])
            move = (wanted_mean[cell] - mean[cell]) * per_sd
            gaps[cell] = max(abs(move), abs(wanted_variance[cell] * per_sd**2 - 1))
            along += move * last_move[cell]
            last += last_move[cell] ** 2
            last_move[cell] = move
        # Non-negative floats are ordered like their bits, and a maximum of integers vectorises.
        bits = np.int64(0)
        for candidate in gaps.view(np.int64):
            bits = candidate if candidate > bits else bits
        largest.view(np.int64)[gene] = bits
        if not np.isfinite(along):
            largest[gene] = np.nan
        swings = along < -last / 2
        damping[gene] = max(0.6 * damping[gene], 0.1) if swings else min(1.2 * damping[gene], 0.95)
    return largest


@kernel
def _move_sites(work: Floats, going: Ints, damping: Floats) -> None:
    """Step towards the sites that give the wanted moments, and pack those genes to the front."""
    moved = np.empty((2, work.shape[2]))
    for place, gene in enumerate(going):
        site_mean, site_variance = work[_SITE_MEAN, gene], work[_SITE_VARIANCE, gene]
        mean, wanted_mean = work[_MEAN, gene], work[_WANTED_MEAN, gene]
        cavity, wanted_variance = work[_CAVITY, gene], work[_WANTED_VARIANCE, gene]
        dual_weights, step = work[_DUAL_WEIGHTS, gene], damping[gene]
        for cell in range(len(dual_weights)):
            precision = max(1 / wanted_variance[cell] - cavity[cell], _WEAKEST_SITE * cavity[cell])
            shift = precision * wanted_mean[cell] - dual_weights[cell]
            shift += cavity[cell] * (wanted_mean[cell] - mean[cell])
            kept = (1 - step) / site_variance[cell]
            moved[1, cell] = 1 / (step * precision + kept)
            moved[0, cell] = moved[1, cell] * (step * shift + kept * site_mean[cell])
        for cell in range(len(dual_weights)):
            work[_SITE_MEAN, place, cell] = moved[0, cell]
            work[_SITE_VARIANCE, place, cell] = moved[1, cell]
        for cell in range(len(dual_weights) if place < gene else 0):
            work[_LAST_MOVE, place, cell] = work[_LAST_MOVE, gene, cell]
