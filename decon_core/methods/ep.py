"""Expectation propagation over the feasible region, after Burdick and Murray 2013.

Each cell's constraint x ≥ 0 is stood in for by a Gaussian, its site. Given the sites and the data,
the posterior covariance is `V − V Aᵀ M⁻¹ A V`, with V the sites' variances and `M = A V Aᵀ`. A
sweep moves every site at once towards the moments that the true constraint would give its cell.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from decon_core.accelerate import kernel
from decon_core.arrays import Bools, Floats
from decon_core.feasible import Feasible
from decon_core.groups import group_variances
from decon_core.linalg import RowProducts, apply, invert
from decon_core.methods.base import Block, Method, Solution, Status
from decon_core.truncated import truncated_moments

_TOLERANCE = 2e-3  # of means, in standard deviations, and of variances, relative
_MOST_SWEEPS = 100
_PRIOR_SD = 10  # times the gene's largest total, as in the paper
_WEAKEST_SITE = 1e-5  # relative to its cavity, which is found by subtracting the site

# Data on a face of the cone leave the region no volume. These least offsets, as shares of the
# gene's average level, give it some; a gene that does not converge with one tries the next.
_LEAST_OFFSETS = (1e-4, 1e-3, 1e-2, 1e-1)


@dataclass(frozen=True, eq=False)
class _Posterior:
    """Genes × distinct cells, but for `inverse`, which is M⁻¹."""

    mean: Floats
    site_variance: Floats
    inverse: Floats
    variance: Floats
    converged: Bools


class ExpectationPropagation(Method):
    """The mean and variance of the uniform law on `A x = b, x ≥ −offset`."""

    defaults: ClassVar = {"offset": 1e-3}
    has_variance = True
    block_size = 128

    def prepare(self) -> None:
        self.feasible = Feasible(self.design)
        self.distinct = self.feasible.distinct
        self.products = RowProducts(self.design.basis.rows[:, self.distinct.first])
        self.counts = self.distinct.counts.astype(float)
        self.totalling = self.products.rows * self.counts
        # A cell that the data fix has an infinitely sharp cavity. Calling it just as sharp as
        # the weakest site allows leaves its site where it is.
        self.fixed = (self.products.rows**2).sum(axis=0) > 1 - 1e-10
        self.least_unexplained = np.where(self.fixed, _WEAKEST_SITE, _WEAKEST_SITE / 10)
        self.largest_total = self.design.sizes.max()

    def solve(self, block: Block) -> Solution:
        fit = self.feasible.fit(block)
        offset = self.settings["offset"] * apply(self.design.basis.loadings, fit.data).max(axis=1)
        given = fit.data, fit.levels, fit.flat_level
        found = self._propagate(*given, np.maximum(offset, _LEAST_OFFSETS[0]))
        for least in _LEAST_OFFSETS[1:]:
            if len(left := np.flatnonzero(~found.converged & (offset < least))):
                data, start, level = (values[left] for values in given)
                again = self._propagate(data, start, level, np.full(len(left), least))
                for name, values in vars(found).items():
                    values[left] = getattr(again, name)

        inner, variance = found.inverse, np.where(self.fixed, 0.0, found.variance)
        if fit.covariance is not None:
            # The mean moves by V Aᵀ M⁻¹ for each unit of the data, which noise leaves uncertain.
            carried = inner @ fit.covariance @ inner
            variance = variance + found.site_variance**2 * self.products.quadratic(carried)
            inner = inner - carried
        mean, variance, sites = (
            values.take(self.distinct.of_column, axis=1)
            for values in (found.mean, variance, found.site_variance)
        )
        groups = group_variances(
            self.design.anatomy, self.design.basis.rows, sites, inner, variance
        )
        status = np.where(found.converged, fit.status, Status.NOT_CONVERGED)
        return Solution(mean, status, variance, groups)

    def _propagate(self, data: Floats, start: Floats, level: Floats, offset: Floats) -> _Posterior:
        """Sweep from a feasible `start` until each gene converges, and then leave it alone."""
        genes, rank = data.shape
        found = _Posterior(
            mean=np.empty(start.shape),
            site_variance=np.empty(start.shape),
            inverse=np.empty((genes, rank, rank)),
            variance=np.empty(start.shape),
            converged=np.zeros(genes, dtype=bool),
        )
        data = data + np.outer(offset, self.totalling.sum(axis=1))
        prior_precision = (_PRIOR_SD * self.largest_total) ** -2.0
        # An exponential prior at the gene's own level changes nothing when all cells are summed
        # equally. When they are not, it keeps cells of little weight from soaking up expression.
        prior_rate = np.zeros(genes) if self.design.noise is None else 1 / (level + offset)
        start = start + offset[:, None]
        site_mean, site_variance = 2 * start, start**2
        active, damping, last_move = np.arange(genes), np.full(genes, 1.0), np.zeros(start.shape)
        for sweep in range(1, _MOST_SWEEPS + 1):
            inverse, _ = invert(self.products.gram(site_variance * self.counts))
            pull = apply(inverse, data - site_mean @ self.totalling.T) @ self.products.rows
            mean, variance, precision, shift = _cavities(
                site_mean,
                site_variance,
                pull,
                self.products.quadratic(inverse),
                self.least_unexplained,
            )
            wanted = truncated_moments(precision + prior_precision, shift - prior_rate[:, None])
            change = _measure(mean, variance, *wanted, last_move, damping)
            going = (change > _TOLERANCE) & (sweep < _MOST_SWEEPS)
            ended = active[~going]
            found.mean[ended] = mean[~going] - offset[ended, None]
            found.variance[ended] = variance[~going]
            found.site_variance[ended] = site_variance[~going]
            found.inverse[ended] = inverse[~going]
            found.converged[ended] = change[~going] <= _TOLERANCE
            if not going.any():
                break
            _move_sites(site_mean, site_variance, precision, shift, *wanted, damping)
            if not going.all():
                state = active, data, prior_rate, site_mean, site_variance, damping, last_move
                active, data, prior_rate, site_mean, site_variance, damping, last_move = (
                    values[going] for values in state
                )
        return found


@kernel
def _cavities(
    site_mean: Floats,
    site_variance: Floats,
    pull: Floats,
    information: Floats,
    least_unexplained: Floats,
) -> Floats:
    """Each cell's posterior mean and variance, then its precision and shift without its site."""
    genes, cells = pull.shape
    found = np.empty((4, genes, cells))
    for gene in range(genes):
        for cell in range(cells):
            site = site_variance[gene, cell]
            unexplained = max(1 - site * information[gene, cell], least_unexplained[cell])
            mean = site_mean[gene, cell] + site * pull[gene, cell]
            precision = max(information[gene, cell], 0.0) / unexplained
            found[0, gene, cell] = mean
            found[1, gene, cell] = site * unexplained
            found[2, gene, cell] = precision
            found[3, gene, cell] = precision * mean + pull[gene, cell]
    return found


@kernel
def _measure(
    mean: Floats,
    variance: Floats,
    wanted_mean: Floats,
    wanted_variance: Floats,
    last_move: Floats,
    damping: Floats,
) -> Floats:
    """Each gene's largest gap from the wanted moments. Damps genes that swing back and forth."""
    genes, cells = mean.shape
    change, gaps = np.empty(genes), np.empty(cells)
    for gene in range(genes):
        along = last = 0.0
        for cell in range(cells):
            move = (wanted_mean[gene, cell] - mean[gene, cell]) / np.sqrt(variance[gene, cell])
            gaps[cell] = max(abs(move), abs(wanted_variance[gene, cell] / variance[gene, cell] - 1))
            along += move * last_move[gene, cell]
            last += last_move[gene, cell] ** 2
            last_move[gene, cell] = move
        largest = 0.0
        for gap in gaps:
            if gap > largest:
                largest = gap
        change[gene] = largest if np.isfinite(along) else np.nan
        swings = along < -last / 2
        damping[gene] = max(0.6 * damping[gene], 0.1) if swings else min(1.2 * damping[gene], 0.95)
    return change


@kernel
def _move_sites(
    site_mean: Floats,
    site_variance: Floats,
    precision: Floats,
    shift: Floats,
    wanted_mean: Floats,
    wanted_variance: Floats,
    damping: Floats,
) -> None:
    """Step towards the sites that give the wanted moments, in natural parameters."""
    for gene in range(len(damping)):
        step = damping[gene]
        for cell in range(site_mean.shape[1]):
            cavity = precision[gene, cell]
            new_precision = max(1 / wanted_variance[gene, cell] - cavity, _WEAKEST_SITE * cavity)
            new_shift = wanted_mean[gene, cell] * (new_precision + cavity) - shift[gene, cell]
            kept = (1 - step) / site_variance[gene, cell]
            variance = 1 / (step * new_precision + kept)
            site_mean[gene, cell] = variance * (step * new_shift + kept * site_mean[gene, cell])
            site_variance[gene, cell] = variance
