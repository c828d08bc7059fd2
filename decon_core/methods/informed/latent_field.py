"""The main model: `x = baseline × g(f)`, with g a squared softplus and f a Gaussian field.

The field's covariance is a sum of terms, and each gene has its own variance v_j for each. Their
prior is inverse-gamma about `a V_j`, with V learnt across genes and a the gene's amplitude, so
genes are heavy-tailed and each leans on a few terms. Gauss-Newton steps on f alternate with
MacKay's updates of v, of a, and of the scales that give the gates' misfit Student's tails.
"""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Floats
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.link import link, slope_at
from decon_core.methods.informed.observations import ByGene, Likelihood, Observations
from decon_core.methods.informed.posterior import LowRank, Posterior, log_density
from decon_core.methods.informed.terms import CELLS, CLADES, LEVEL, SCATTER, Terms
from decon_core.numerics.inversion import invert
from decon_core.numerics.linalg import apply, whitening
from decon_core.numerics.tiles import padded, product

TOLERANCE = 0.1  # of a step, against the gene's standard deviation over cells
_FEWEST_STEPS, _MOST_STEPS = 2, 30
_UPDATES = 2  # of the variances in each step, which cost little beside the step
_FIRST_SLACK, _SLACK_DECAY, _LEAST_SLACK = 1e-2, 0.2, 1e-5  # data are met gradually
_NEAR_EXACT = 1e-4
_LONGEST_STEP = 2.0
_LOWERINGS = 3


@dataclass(eq=False)
class FieldState(ByGene):
    """Where each gene's fit stands. From `levels` on, it describes the last linear model."""

    field: Floats
    next_variances: Floats
    amplitude: Floats
    misfit_scale: Floats
    last_step: Floats
    damping: Floats
    change: Floats

    levels: Floats
    log_evidence: Floats
    dual_weights: Floats  # the data's precision matrix times their departure from the prior
    precision: Floats  # that matrix's diagonal
    variances: Floats
    expected_variances: Floats  # the centre of their prior
    squared_length: Floats  # of each term's fitted coefficients, in prior standard deviations
    freedom: Floats  # the measurements that each term accounts for
    shared_evidence: Floats  # those two, of the errors that gates share


class LatentField:
    def __init__(self, terms: Terms, likelihood: Likelihood, variances: Floats) -> None:
        self.terms, self.likelihood, self.variances = terms, likelihood, variances
        self.rows = likelihood.gates.rows
        self._coverage = self.rows.sum(axis=0)

    def start(self, genes: int) -> FieldState:
        cells, gates = (np.zeros((genes, size)) for size in self.rows.shape[::-1])
        ones, terms = np.ones(genes), np.tile(self.variances, (genes, 1))
        first = cells, terms, ones, gates + 1, cells, ones, ones
        rest = cells, ones, gates, gates, terms, terms, terms, terms, np.zeros((genes, 2))
        return FieldState(*map(np.copy, (*first, *rest)))

    def fit(self, observed: Observations, baseline: Floats) -> FieldState:
        """Step each gene until it has converged, which leaves its `change` under TOLERANCE."""
        state, active = self.start(len(observed)), np.arange(len(observed))
        met = max(self.likelihood.relative_variance.min(), _NEAR_EXACT)
        for step in range(_MOST_STEPS):
            self.advance(state, observed, baseline, active, step)
            if step + 1 >= _FEWEST_STEPS and _slack(step) <= met:
                active = active[state.change[active] > TOLERANCE]
            if not len(active):
                break
        return state

    def advance(
        self, state: FieldState, observed: Observations, baseline: Floats, genes: Floats, step: int
    ) -> None:
        """One step for some genes, in place."""
        for start in range(0, len(genes), self.terms.batch):
            part = genes[start : start + self.terms.batch]
            state[part] = self._step(state[part], observed[part], baseline[part], step)

    def _step(
        self, state: FieldState, observed: Observations, baseline: Floats, step: int
    ) -> FieldState:
        terms = self.terms
        levels, slope = (baseline * part for part in link(state.field.astype(terms.precision)))
        fitted = apply(self.rows, levels)
        feature_emphasis, term_emphasis = terms.emphasis(levels)
        working, errors = self.likelihood.near(observed, fitted, _slack(step))
        departure = working - fitted + apply(self.rows, slope * state.field)
        signals, misfit = terms.signals(slope, feature_emphasis), self.likelihood.misfit(fitted)
        if step:
            _allow_for(working - fitted, errors, misfit * state.misfit_scale)
        new = replace(state)
        for _ in range(_UPDATES):
            inverse = self._condition(new, signals, errors, misfit, departure, term_emphasis)
            self._update_variances(new, misfit, term_emphasis)
        new.shared_evidence = self.likelihood.shared_evidence(fitted, new.dual_weights, inverse)

        force = slope * apply(self.rows.T, new.dual_weights)
        move = terms.covary(force, new.variances, feature_emphasis) - state.field
        move = move.clip(-_LONGEST_STEP, _LONGEST_STEP)
        # Steps that undo each other are shortened, and others lengthened again.
        new.last_step, last = slope * move, state.last_step
        reverses = np.vecdot(new.last_step, last) < -0.3 * np.vecdot(last, last)
        new.damping = np.where(reverses, state.damping / 2, np.minimum(1.3 * state.damping, 1))
        new.field = state.field + new.damping[:, None] * move
        noise = apply(errors, new.dual_weights) + misfit * state.misfit_scale * new.dual_weights
        aim = np.maximum((working - noise).sum(axis=1), observed.averages.sum(axis=1))
        moved = self._lowered(new.field, baseline, CONSTANTS.overshoot * aim)
        size = np.maximum(moved.std(axis=1), 0.1 * moved.mean(axis=1))
        new.change = np.sqrt(((moved - levels) ** 2).mean(axis=1)) / size
        # Scatter is added to the expression. In the field, the mode would pile it into a few cells.
        new.levels = np.maximum(moved + new.variances[:, SCATTER, None] * slope * force, moved / 4)
        return new

    def _lowered(self, fields: Floats, baseline: Floats, most: Floats) -> Floats:
        """The levels, once each field is lowered in place until its gates add up to at `most`.

        The link is convex, so a long step gives more than its linear model promised.
        """
        levels = baseline * link(fields.astype(self.terms.precision))[0]
        for gene in np.flatnonzero(np.vecdot(levels, self._coverage) > most):
            for _ in range(_LOWERINGS):  # Newton's method on the logarithm
                total, slope = (self._coverage @ (baseline[gene] * x) for x in link(fields[gene]))
                fields[gene] -= np.log(total / most[gene]) * total / slope
            levels[gene] = baseline[gene] * link(fields[gene])[0]
        return levels

    def _condition(
        self,
        state: FieldState,
        signals: Floats,
        errors: Floats,
        misfit: Floats,
        departure: Floats,
        emphasis: Floats,
    ) -> Floats:
        """Solve the linear model with the next variances, and give the data's precision matrix."""
        precision, triangle, gates = self.terms.precision, self.terms.triangle, self.terms.gates
        variances = state.variances = state.next_variances
        state.expected_variances = state.amplitude[:, None] * self.variances * emphasis
        signal = triangle.unpack(apply(signals.mT, variances.astype(precision)))
        inverse, log_determinant = invert(self._total(signal, errors, misfit * state.misfit_scale))
        dual = state.dual_weights = apply(inverse, departure)
        state.precision = inverse.diagonal(0, 1, 2).copy()
        state.log_evidence = log_density(np.vecdot(dual, departure), log_determinant, gates)
        # A gene pays for its own variances, so that the other models compete fairly.
        ratios = (variances / state.expected_variances)[:, :LEVEL]
        state.log_evidence -= CONSTANTS.term_concentration * _penalty(ratios).sum(axis=1)
        state.log_evidence -= CONSTANTS.amplitude_concentration * _penalty(state.amplitude)
        squared_dual = dual.take(triangle.row, axis=1) * dual.take(triangle.column, axis=1)
        state.squared_length, state.freedom = (
            variances * apply(signals, (packed * triangle.occurrences).astype(precision)).clip(0)
            for packed in (squared_dual, triangle.pack(inverse))
        )
        return inverse

    def _update_variances(self, state: FieldState, misfit: Floats, emphasis: Floats) -> None:
        length, freedom = state.squared_length, state.freedom
        strength = CONSTANTS.amplitude_concentration
        state.amplitude = (state.amplitude * length[:, :LEVEL].sum(axis=1) + strength) / (
            freedom[:, :LEVEL].sum(axis=1) + strength
        )
        state.amplitude = np.minimum(state.amplitude, CONSTANTS.largest_variance)
        strength = CONSTANTS.term_concentration
        centre = state.amplitude[:, None] * self.variances * emphasis
        variances = (state.variances * length + strength * centre) / (freedom + strength)
        state.next_variances = np.minimum(variances, CONSTANTS.largest_variance)
        state.next_variances[:, LEVEL] = self.variances[LEVEL]
        variance, tails = misfit * state.misfit_scale, self.likelihood.errors.tails
        square = state.misfit_scale * (1 + variance * (state.dual_weights**2 - state.precision))
        state.misfit_scale = (tails + square) / (tails + 1)

    def _total(self, signal: Floats, errors: Floats, more: Floats | float = 0) -> Floats:
        """The data's covariance, kept positive definite whatever the signal's rounding."""
        total = errors + signal
        rounding = 10 * np.finfo(self.terms.precision).eps * signal.diagonal(0, -2, -1)
        np.einsum("...ii->...i", total)[...] += more + rounding
        return total

    def posterior(
        self, mean: Floats, baseline: Floats, variances: Floats, errors: Floats, unexplained: Floats
    ) -> Posterior:
        """One gene's Laplace approximation about a mean.

        `unexplained` is a further prior variance of each cell's expression.
        """
        terms, relative, amplitude = self.terms, mean / baseline, variances[:LEVEL].sum()
        widening = CONSTANTS.quiet_widening / (1 + amplitude)
        widening += CONSTANTS.bright_widening * relative / (CONSTANTS.half_bright + relative)
        emphasis = terms.emphasis(mean[None])[0][0]
        # The link's curvature adds most where the field is least sure, as in the first few cells.
        prior = terms.cell_variances(variances, emphasis)
        widening *= (prior / prior.mean()) ** CONSTANTS.uneven_widening
        slope = baseline * np.sqrt(widening * slope_at(relative) ** 2 + 1e-12)
        own = variances[CELLS] + variances[SCATTER] + unexplained / slope**2
        seen, shared = terms.covariance_with_gates(slope, variances, emphasis, own)
        signal = np.tril(product(seen.T, shared, lower=True)[: terms.gates, : terms.gates])
        root = padded(whitening(self._total(signal, errors)).T, terms.precision, shared.shape[1])
        blocks = [
            LowRank(terms.features, emphasis * variances[terms.feature_term], slope),
            LowRank(product(shared, root), -np.ones(len(root)), slope),
        ]
        return Posterior(mean, own * slope**2, blocks, (slope, variances[CLADES]))


def _slack(step: int) -> float:
    return max(_FIRST_SLACK * _SLACK_DECAY**step, _LEAST_SLACK)


def _allow_for(gaps: Floats, errors: Floats, misfit: Floats) -> None:
    """Widen the errors of a fit that is still far off, which shortens its step (Levenberg)."""
    diagonal = np.einsum("gii->gi", errors)
    unmet = np.maximum(gaps**2 - CONSTANTS.largest_miss**2 * (diagonal + misfit), 0)
    diagonal += CONSTANTS.unmet_slack * unmet.mean(axis=1, keepdims=True)


def _penalty(ratio: Floats) -> Floats:
    """How far the log density of an inverse-gamma lies under its peak, for one measurement."""
    return (1 / ratio - 1 + np.log(ratio)) / 2
