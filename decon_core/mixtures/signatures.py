"""Step 3: every gene's level in every type, from the mixtures and their proportions.

For one gene, the mixtures have the means `μ = P s`, with P mixtures × types and the levels `s ≥ 0`.
The default fits `log s` by Fisher scoring, and takes its covariance from the Laplace approximation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma

from decon_core.arrays import Arrays, Bools, Floats
from decon_core.methods.base import Status, Variable
from decon_core.mixtures.reference import batches, spaced
from decon_core.numerics.inversion import invert
from decon_core.numerics.linalg import RowProducts, apply
from decon_core.numerics.nonnegative import nonnegative

VERSION = 2  # raise it when answers change, so that stored ones are not reused
VARIABLES = {
    "signature_mean": Variable(("type",), "expression in one cell type, on the linear scale", 1),
    "signature_variance": Variable(("type",), "variance of signature_mean", 2),
    "status": Variable((), "how the gene's solution ended", dtype="int8"),
}

_LEARNING_GENES = 1000
_PRIOR_DEGREES = 4  # of the Student distribution of a gene's log levels around their centre
_ERROR_DEGREES = 4  # worth of the typical gene's error in each gene's own
_LEAST_ERROR = 1e-8  # squared coefficient of variation
_FLOOR = 1e-4  # share of a gene's level below which error stops shrinking with the value
_WIDEST_LOG_VARIANCE = 4  # beyond it a log-normal's variance is all tail
_IN_CACHE = 2**16  # numbers
_ITERATIONS = 200
_TOLERANCE = 1e-4


def least_squares(design: Floats, values: Floats) -> Arrays:
    """The fit of Lindsay et al.: least `‖design @ s − x‖` with `s ≥ 0`, for each gene's row x.

    The variance is that of the unconstrained fit, and NaN with no more mixtures than types.
    """
    types = design.shape[1]
    gram = design.T @ design
    targets, squares = values @ design, np.einsum("gm,gm->g", values, values)
    mean = nonnegative(gram, np.nan_to_num(targets))
    residual = squares - np.einsum("gk,gk->g", mean, 2 * targets - mean @ gram)
    spare = len(design) - types
    gains = invert(gram[None])[0][0].diagonal() / (spare if spare > 0 else np.nan)
    variance = np.maximum(residual, 0)[:, None] * gains
    status = np.where(squares == 0, Status.ALL_ZERO, Status.OK)
    if len(gapped := np.flatnonzero(np.isnan(squares))):
        present, filled = ~np.isnan(values[gapped]), np.nan_to_num(values[gapped])
        grams = RowProducts(design.T).gram(present.astype(float))
        mean[gapped] = found = nonnegative(grams, filled @ design)
        residual = (present * (filled - found @ design.T) ** 2).sum(axis=1)
        spares = present.sum(axis=1) - types
        gains = np.einsum("gkk->gk", invert(grams)[0])
        variance[gapped] = gains * (residual / np.where(spares > 0, spares, np.nan))[:, None]
        status[gapped] = np.where((spares < 0) | np.isnan(gains[:, 0]), Status.FAILED, Status.OK)
    return _result(mean, variance, status)


@dataclass(frozen=True, eq=False)
class Multiplicative:
    """A fit of log levels in which a measurement's variance is `read_size · μ + error · μ²`.

    A gene's log levels have a Student prior around their own centre, so a level that the mixtures
    barely show stays near the gene's others instead of falling to 0. `error` is the typical gene's
    and `contrast` the prior's squared scale; `learn` finds both.
    """

    design: Floats
    read_size: Floats
    error: float = 0.04
    contrast: float = 1.0

    @classmethod
    def learn(cls, design: Floats, read_size: Floats, values: Floats) -> "Multiplicative":
        fit, types = cls(design, read_size), design.shape[1]
        rich = np.flatnonzero((values > 0).sum(axis=1) > max(types, len(design) // 4))
        if len(rich) < 10 or types == 1:
            return fit
        sample = values[spaced(rich, _LEARNING_GENES)]
        spare = len(design) - types
        for _ in range(3):
            logs, covariance, errors, _ = fit._posterior(sample)
            contrast = np.nanmedian(_scatter(logs, covariance)) / (types - 1)
            # The median of a chi-square distribution is near the exponential of its mean logarithm.
            contrast /= np.exp(digamma((types - 1) / 2)) / ((types - 1) / 2)
            error = float(np.nanmedian(errors)) if spare else fit.error
            fit = cls(design, read_size, max(error, _LEAST_ERROR), max(float(contrast), 0.01))
        return fit

    def solve(self, values: Floats) -> Arrays:
        types = self.design.shape[1]
        mean, variance = np.zeros((2, len(values), types))
        status = np.full(len(values), Status.ALL_ZERO)
        if self.read_size.all():  # with no reads, the level may still be that of about one
            variance[:] = ((1 / self.read_size) @ self.design) ** -2.0
        seen = np.flatnonzero((values > 0).any(axis=1))
        for rows in batches(seen, len(self.design) + types**2, _IN_CACHE):
            logs, covariance, _, settled = self._posterior(values[rows])
            log_variance = np.minimum(np.einsum("gkk->gk", covariance), _WIDEST_LOG_VARIANCE)
            mean[rows] = np.exp(logs)
            variance[rows] = mean[rows] ** 2 * np.expm1(log_variance)
            status[rows] = np.where(settled, Status.OK, Status.NOT_CONVERGED)
        status[((~np.isnan(values)).sum(axis=1) < types) | np.isnan(variance[:, 0])] = Status.FAILED
        return _result(mean, variance, status)

    def _posterior(self, values: Floats) -> tuple[Floats, Floats, Floats, Bools]:
        """Log levels, their covariance, each gene's own error, and whether it converged."""
        design, types = self.design, self.design.shape[1]
        present, values = ~np.isnan(values), np.nan_to_num(values)
        level = values.sum(axis=1) / (present @ design.sum(axis=1))
        rough = nonnegative(design.T @ design, values @ design)
        logs = np.log(0.9 * rough + 0.1 * level[:, None])
        spare = np.maximum(present.sum(axis=1) - types, 0)
        covariance, own = np.zeros((len(values), types, types)), np.full(len(values), self.error)
        error, last, pace = own.copy(), np.zeros_like(logs), np.ones(len(values))
        centring = np.eye(types) - 1 / types
        active = np.arange(len(values))
        for _ in range(_ITERATIONS):
            if not len(active):
                break
            levels = np.exp(logs[active])
            expected = np.maximum(levels @ design.T, 1e-100)
            residual = values[active] - expected
            per_unit = self.read_size + error[active, None] * (
                expected + _FLOOR * level[active, None]
            )
            weights = present[active] / (per_unit * expected)
            stiffness = (_PRIOR_DEGREES + types - 1) / (
                _PRIOR_DEGREES * self.contrast + _scatter(logs[active], covariance[active])
            )
            hessian = self._products.gram(weights) * levels[:, :, None] * levels[:, None, :]
            inverse = invert(hessian + stiffness[:, None, None] * centring)[0]
            gradient = levels * ((weights * residual) @ design)
            step = apply(inverse, gradient - stiffness[:, None] * (logs[active] @ centring))
            size = np.abs(step).max(axis=1)
            reversed_ = np.einsum("gk,gk->g", step, last[active]) < 0
            pace[active] = np.minimum(pace[active] * np.where(reversed_, 0.5, 1.2), 1)
            logs[active] += step * (pace[active] / np.maximum(size, 1))[:, None]
            covariance[active], last[active] = inverse, step

            # A scoring step for the gene's own error, then shrinkage towards the typical one.
            share = present[active] * expected / per_unit
            fitted = np.maximum(spare[active], 1) / present[active].sum(axis=1)
            surplus = residual**2 * weights / fitted[:, None] - 1
            information = np.einsum("gm,gm->g", share, share)
            found = error[active] + np.einsum("gm,gm->g", share, surplus) / information
            own[active] = np.maximum(found, 0)
            degrees = information * error[active] ** 2 * fitted * (spare[active] > 0)
            shrunk = (degrees * own[active] + _ERROR_DEGREES * self.error) / (
                degrees + _ERROR_DEGREES
            )
            moved = np.abs(np.log(shrunk / error[active]))
            error[active] *= (shrunk / error[active]) ** pace[active]
            active = active[(size > _TOLERANCE) | (moved > 100 * _TOLERANCE)]
        return logs, covariance, own, ~np.isin(np.arange(len(values)), active)

    @cached_property
    def _products(self) -> RowProducts:
        return RowProducts(self.design.T)


def _scatter(logs: Floats, covariance: Floats) -> Floats:
    """The expected sum of squares of a gene's log levels around their centre."""
    types = logs.shape[1]
    unsure = np.einsum("gkk->g", covariance) - covariance.sum(axis=(1, 2)) / types
    return logs.var(axis=1) * types + unsure


def _result(mean: Floats, variance: Floats, status: Floats) -> Arrays:
    failed = status == Status.FAILED
    mean[failed] = variance[failed] = np.nan
    return {"signature_mean": mean, "signature_variance": variance, "status": status.astype("int8")}
