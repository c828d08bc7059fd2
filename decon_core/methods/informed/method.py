"""The default method, whose prior is learnt from the experiment. See docs/informed.md."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.methods.base import CELL_COVARIANCE, Block, Method, Solution, Status, Variable
from decon_core.methods.feasible import Feasible
from decon_core.methods.informed import learning
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.held_out import HeldOut
from decon_core.methods.informed.latent_field import TOLERANCE, LatentField
from decon_core.methods.informed.model_average import FIELD, MODELS, SPARSE, GeneData, ModelAverage
from decon_core.methods.informed.observations import GateErrors, Gates, Likelihood, Observations
from decon_core.methods.informed.posterior import Contrasts, Posterior
from decon_core.methods.informed.reference import Baselines, LearntReference, ReferencePrior
from decon_core.methods.informed.terms import LEVEL, TERMS, Terms
from decon_core.numerics.linalg import apply
from decon_core.problem import Problem

_VARIABLES = {
    "held_out_mean": Variable(("sample",), "what the other gates predict for this sample", 1),
    "held_out_variance": Variable(("sample",), "variance of the sample about held_out_mean", 2),
    "reference_departure": Variable((), "typical log2 fold between the gene and the reference"),
    "model_probability": Variable(("model",), "posterior probability of each model"),
    "term_variance": Variable(("term",), "variance of each term of the latent field"),
    "field_fit": Variable(("sample",), "what the latent field alone predicts", 1),
    "misfit_scale": Variable(("sample",), "variance of the sample's misfit, over its usual one"),
} | CELL_COVARIANCE
_MATTERS = 0.1  # the field's probability, above which its convergence is the gene's


class Informed(Method):
    """Averages four models of each gene, by how well each predicts its data."""

    description = "Bayesian model averaging under a prior {prior}"
    version = 4
    has_variance = True
    has_contrasts = True
    shares_conditions = True
    uses_atlas = True
    uses_reference = True

    @classmethod
    def constants(cls) -> Any:
        return asdict(CONSTANTS)

    @classmethod
    def extra_variables(cls, settings: Mapping[str, Any]) -> dict[str, Variable]:
        return _VARIABLES

    @classmethod
    def extra_labels(cls) -> dict[str, tuple[str, ...]]:
        return {"model": MODELS, "term": TERMS}

    @classmethod
    def learn(cls, problem: Problem, settings: Mapping[str, Any]) -> Arrays:
        with np.errstate(all="ignore"):  # a gene whose fit breaks down is left out
            return learning.learn(problem)

    def prepare(self) -> None:
        design, learnt = self.design, self.learnt
        self.gates = gates = Gates(design)
        likelihood = Likelihood(gates, GateErrors.from_arrays(learnt, gates, self.samples))
        terms = Terms(gates, learnt, self.cells)
        self.tree, self.block_size = terms.tree, terms.batch
        self.field = LatentField(terms, likelihood, learnt["term_variances"])
        reference = LearntReference.from_arrays(learnt)
        self.reference = reference and ReferencePrior(reference, gates, self.samples, self.cells)
        self.average = ModelAverage(self.field, own_baselines=reference is not None)
        self._contrasts: tuple[Floats, Contrasts] | None = None

    @cached_property
    def _held_out(self) -> HeldOut:
        return HeldOut(self.field, self.learnt["baseline"][self.cells])

    @cached_property
    def _feasible(self) -> Feasible:
        return Feasible(self.design)

    def solve(self, block: Block) -> Solution:
        status, extras, posteriors = self._fit(block)
        anatomy = self.design.anatomy
        whole = anatomy.cell_weights / len(anatomy)
        moments = [
            (each.mean, *each.variances(self.tree), each.covariance_with(whole, self.tree))
            for each in posteriors
        ]
        mean, variance, groups, covariance = map(np.array, zip(*moments, strict=True))
        extras["cell_covariance"] = covariance
        if self.reference:
            extras["reference_departure"] = self.reference.departure(block, mean)
        return Solution(mean, status, variance, groups, extras)

    def _baselines(self, block: Block) -> Baselines:
        if self.reference:
            return self.reference.baselines(block)
        shared = np.tile(self.learnt["baseline"][self.cells], (len(block), 1))
        return Baselines(shared, 0 * shared)

    def _fit(self, block: Block) -> tuple[Floats, Arrays, Iterator[Posterior]]:
        gates, average = self.gates, self.average
        observed, baselines = Observations.of(block, gates), self._baselines(block)
        if self.design.noise is None:
            infeasible = self._feasible.fit(block).status == Status.ADJUSTED
            observed = replace(observed, infeasible=infeasible)
        state = self.field.fit(observed, baselines.mean)
        fitted = apply(gates.rows, state.levels)
        data = average.data(observed, baselines.mean, fitted, state.misfit_scale)
        linear = list(map(average.fit_linear, data, state.levels))
        odds = average.odds(state, linear)
        probabilities = average.probabilities(odds, self.learnt["model_probabilities"])

        status = np.where(observed.infeasible, Status.ADJUSTED, Status.OK)
        unsettled = (state.change > TOLERANCE) & (probabilities[:, FIELD] > _MATTERS)
        status[unsettled & ~observed.infeasible] = Status.NOT_CONVERGED
        held_out = self._held_out.predict(observed, block.scale)
        extras = {
            "held_out_mean": held_out[0],
            "held_out_variance": held_out[1],
            "model_probability": probabilities,
            "term_variance": state.variances,
            "field_fit": apply(gates.from_gates, fitted) * self.design.sizes,
            "misfit_scale": state.misfit_scale[:, gates.of_sample],
        }

        def posterior(gene: int) -> Posterior:
            shares, baseline = probabilities[gene], baselines[gene]
            parts = average.linear_posteriors(data[gene], linear[gene], shares)
            mean = average.settled(state.levels[gene], data[gene], baseline.mean)
            return self._mixture(mean, parts, shares, baseline, state.variances[gene], data[gene])

        return status, extras, map(posterior, range(len(block)))

    def _mixture(
        self,
        field_mean: Floats,
        parts: list[Posterior],
        probabilities: Floats,
        baseline: Baselines,
        variances: Floats,
        data: GeneData,
    ) -> Posterior:
        if not np.isfinite(probabilities).all():
            raise ArithmeticError("no model fits")
        parts = [
            replace(part, independent=part.independent + baseline.relative_variance * part.mean**2)
            for part in parts
        ]
        if probabilities[FIELD]:
            unexplained = baseline.relative_variance * field_mean**2
            if not self.learnt["abundance_known"]:
                # A rare cell can hide a peak from every gate, or show it smaller than it is.
                level, amplitude = field_mean.mean(), variances[:LEVEL].sum()
                unexplained += np.maximum(field_mean - level, 0) ** 2
                unexplained += CONSTANTS.abundance_widening * amplitude * level**2
            given = baseline.mean, variances, data.errors, unexplained
            parts = [self.field.posterior(field_mean, *given), *parts]
        return Posterior.mixture(parts, probabilities[probabilities > 0])

    def contrast_variances(self, block: Block, stored: Arrays, weights: Floats) -> Floats:
        """Rebuilds each posterior from what is stored, which spares the field's fit."""
        if self._contrasts is None or not np.array_equal(self._contrasts[0], weights):
            self._contrasts = weights, Contrasts(weights, self.tree)
        contrasts, gates, average = self._contrasts[1], self.gates, self.average
        observed = Observations.of(block, gates)
        observed = replace(observed, infeasible=stored["status"] == Status.ADJUSTED)
        baselines = self._baselines(block)
        fitted = apply(gates.pooling, stored["field_fit"] / self.design.sizes)
        data = average.data(
            observed, baselines.mean, fitted, stored["misfit_scale"][:, gates.first]
        )
        variances = np.empty((len(block), len(weights)))
        for gene, shares in enumerate(stored["model_probability"]):
            if shares[SPARSE]:  # its cells were proposed from a fit that is not stored
                posterior = next(self._fit(block[gene : gene + 1])[2])
            else:
                fits = average.fit_linear(data[gene]) if shares[FIELD + 1 :].any() else []
                parts = average.linear_posteriors(data[gene], fits, shares)
                others = zip(shares[FIELD + 1 :][shares[FIELD + 1 :] > 0], parts, strict=True)
                mean = stored["cell_mean"][gene] - sum(share * part.mean for share, part in others)
                mean = np.maximum(mean / (shares[FIELD] or 1), 1e-9)
                given = baselines[gene], stored["term_variance"][gene], data[gene]
                posterior = self._mixture(mean, parts, shares, *given)
            variances[gene] = posterior.contrast_variances(contrasts)
        return variances
