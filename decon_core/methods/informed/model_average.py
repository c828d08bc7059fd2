"""The models of a gene, averaged by their posterior probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from decon_core.arrays import Floats
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.flat_or_clade import Candidates, FlatOrClade
from decon_core.methods.informed.latent_field import FieldState, LatentField
from decon_core.methods.informed.observations import Observations
from decon_core.methods.informed.posterior import ModelFit, Posterior
from decon_core.methods.informed.sparse_cells import SparseCells
from decon_core.numerics.tiles import padded, product

MODELS = ("field", "flat", "clade", "sparse")
FIELD, FLAT, CLADE, SPARSE = range(len(MODELS))
_NARROW = 2.0  # root mean square over mean: broader genes are not tried as sparse cells
_DARK_LEVEL = 0.3  # of the gene's average
_DARK_SHARE = 0.3  # of the gates
_NEGLIGIBLE = 0.02
_MOST_MATCHING_STEPS = 30
_LEAST_LEVEL = 1e-9


def trust_in_prior(rank: int) -> float:
    """From 0 to 1. With few independent gates, nothing can show whether the prior is right."""
    fewest, enough = CONSTANTS.fewest_gates, CONSTANTS.enough_gates
    return float(np.clip((rank - fewest) / (enough - fewest), 0, 1))


@dataclass(frozen=True, eq=False)
class GeneData:
    """One gene's working values, and their errors at the field's fit.

    Every model takes the same errors, so that their evidence can be compared.
    """

    values: Floats
    errors: Floats
    is_exact: bool
    baseline: Floats


class ModelAverage:
    """If genes have their `own_baselines`, a clade is raised or lowered against that baseline."""

    def __init__(self, field: LatentField, own_baselines: bool) -> None:
        self.field, self.rows, gates = field, field.rows, field.likelihood.gates
        self._trust = trust_in_prior(gates.rank)
        self._candidates = Candidates(field.terms.tree)
        self._flat_or_clade = FlatOrClade(self._candidates, self.rows)
        self._own_baselines = own_baselines and len(field.terms.tree.term) > 0
        self._sparse = SparseCells(field.terms.tree.anatomy, gates)
        self._columns = padded(self.rows.T)
        self._rounding = 1e-12 * self.rows @ self.rows.T

    def data(
        self, observed: Observations, baselines: Floats, fitted: Floats, misfit_scale: Floats
    ) -> list[GeneData]:
        likelihood = self.field.likelihood
        values, errors = likelihood.with_misfit(observed, fitted, misfit_scale)
        return list(map(GeneData, values, errors, likelihood.are_exact(observed), baselines))

    def fit_linear(self, data: GeneData, guess: Floats | None = None) -> list[ModelFit | None]:
        """The models but the field. Sparse cells are looked for where `guess` is bright."""
        if not np.isfinite(data.errors).all():
            return [None] * (len(MODELS) - 1)
        errors = self._rounding if data.is_exact else data.errors
        sparse = None
        if guess is not None and self._may_be_sparse(data, guess):
            sparse = self._sparse.fit(data.values, errors, guess)
        if self._own_baselines:  # the field stays as near the baseline as the data allow
            relative = FlatOrClade(self._candidates, self.rows * data.baseline)
            return [None, relative.fit(data.values, errors)[1], sparse]
        return [*self._flat_or_clade.fit(data.values, errors), sparse]

    @staticmethod
    def _may_be_sparse(data: GeneData, guess: Floats) -> bool:
        """Under noise, a few bright cells show only against gates that are nearly dark."""
        dark = (data.values < _DARK_LEVEL * guess.mean()).mean() > _DARK_SHARE
        return bool((data.is_exact or dark) and (guess**2).mean() > (_NARROW * guess.mean()) ** 2)

    @staticmethod
    def odds(state: FieldState, linear: Iterable[list[ModelFit | None]]) -> Floats:
        """Genes × models: evidence over the best model's. A broken fit has none."""
        others = [[fit.log_evidence if fit else np.nan for fit in gene] for gene in linear]
        values = np.column_stack([state.log_evidence, others])
        values[~np.isfinite(values)] = -np.inf
        return np.exp(values - values.max(axis=1, keepdims=True))

    @staticmethod
    def probabilities(odds: Floats, prior_probabilities: Floats) -> Floats:
        found = odds * prior_probabilities
        found[found < _NEGLIGIBLE * found.sum(axis=1, keepdims=True)] = 0
        return found / found.sum(axis=1, keepdims=True)

    def linear_posteriors(
        self, data: GeneData, fits: list[ModelFit | None], probabilities: Floats
    ) -> list[Posterior]:
        parts = []
        for model, fit in enumerate(fits, start=FLAT):
            if fit and probabilities[model]:
                part, baseline = fit.posterior(), np.ones(len(data.baseline))
                if self._own_baselines and model != SPARSE:
                    part, baseline = part.times(data.baseline), data.baseline
                parts.append(replace(part, mean=self.settled(part.mean, data, baseline)))
        return parts

    def settled(self, mean: Floats, data: GeneData, baseline: Floats) -> Floats:
        """A mean that gives the data back, with no more detail than the prior is trusted for."""
        mean = np.maximum(mean, 0)
        if data.is_exact:
            mean = self._matched(mean, data.values)
        else:
            mean = self._within_errors(mean, data)
        if self._trust < 1:
            plainest = self._matched(baseline * mean.mean(), self.rows @ mean)
            mean = plainest + self._trust * (mean - plainest)
        return mean

    def _matched(self, mean: Floats, data: Floats) -> Floats:
        mean = mean + _LEAST_LEVEL
        misfit = data - self.rows @ mean
        for _ in range(_MOST_MATCHING_STEPS):
            mean = self._moved(mean, misfit, 0)
            misfit = data - self.rows @ mean
            if abs(misfit).max() < 1e-7:
                break
        return mean

    def _within_errors(self, mean: Floats, data: GeneData) -> Floats:
        """As it is, unless it misses a gate by more than the errors allow."""
        is_wrong = self.field.likelihood.errors.wrong_entries.any()
        errors = data.errors * (CONSTANTS.wrong_gate_leeway**2 if is_wrong else 1)
        sd = np.sqrt(errors.diagonal())
        for _ in range(_MOST_MATCHING_STEPS):
            misses = (data.values - self.rows @ mean) / sd
            excess = misses - misses.clip(-CONSTANTS.largest_miss, CONSTANTS.largest_miss)
            if not abs(excess).max() > 1:
                break
            mean = self._moved(mean + _LEAST_LEVEL, excess * sd, errors / len(mean))
        return mean

    def _moved(self, mean: Floats, misfit: Floats, softness: Floats | float) -> Floats:
        """One step that makes up a misfit, each cell moving in proportion to its level."""
        gram = product(self.rows, self._columns * mean[:, None], lower=True)[:, : len(misfit)]
        gram = np.tril(gram) + softness
        gram.flat[:: len(gram) + 1] = (1 + 1e-10) * gram.diagonal() + 1e-3 * _LEAST_LEVEL
        root = cho_factor(gram, lower=True, check_finite=False)
        return mean * np.maximum(1 + cho_solve(root, misfit, check_finite=False) @ self.rows, 0.05)
