"""Learning the gates' errors, from how each departs from what the rest predict, gene after gene."""

from dataclasses import replace

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.methods.base import Block, Status
from decon_core.methods.feasible import Feasible
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.features import same_reporter
from decon_core.methods.informed.latent_field import FieldState
from decon_core.methods.informed.model_average import trust_in_prior
from decon_core.methods.informed.observations import GateErrors, Gates, Likelihood
from decon_core.problem import Problem

_NORMAL_TAILS = 100.0
_TAILS = np.array([4.0, 8.0, 20.0, _NORMAL_TAILS])
_SCALES = np.geomspace(0.05, 100, 16)  # of a misfit's variance, over which Student's t is summed
_KEPT_NOISE = 0.02  # of noise that was only assumed; the rest is a first guess of the misfit
_MOSTLY_NOISE = 0.5  # if more genes than this are impossible, data said to be exact are noisy
_FIRST_MISFIT = 0.15  # where replicates give the noise
_COMMON_WEIGHT, _FIRST_WEIGHT = 20, 10  # in measurements: of all gates to one, of the first guess
# The sizes of a gate's wrong part that are weighed, as shares of all cells, and the first guess.
_WRONG_SHARES, _FIRST_WRONG_SHARE = np.append(0, np.geomspace(1e-3, 0.25, 16)), 0.01
_WRONG_TAILS = 4  # degrees of freedom of its effects, which are far from normal
_WRONG_VARIANCE = 1.5  # over the squared scale of those heavy tails
_CONVINCING = 0.75  # gain in log likelihood for each gate, and a further 10 in all


class ErrorLearner:
    """Noise that the user gave is believed, unless the design itself is an estimate."""

    def __init__(self, problem: Problem, gates: Gates, samples: Ints, block: Block) -> None:
        self._gates, design, basis = gates, gates.design, problem.noise_basis
        noise = (gates.pooling @ gates.noise.dispersion @ gates.pooling.T).diagonal()
        # Data said to be exact are believed, until some gene's are impossible.
        impossible = np.ones(len(block), dtype=bool)
        if design.noise is None and len(block):
            impossible = Feasible(design).fit(block).status == Status.ADJUSTED
        self._learns_wrong = impossible.any() and gates.rank >= CONSTANTS.enough_gates
        open_to_doubt = basis != "given" or problem.composition_error is not None
        # Redundant gates show misfit directly. Otherwise only a trusted prior can.
        can_show = trust_in_prior(gates.rank) > 0 or len(gates) > gates.rank
        self._learns_misfit = open_to_doubt and can_show
        if design.noise is None:
            self._learns_misfit = bool(self._learns_wrong and impossible.mean() > _MOSTLY_NOISE)
        share, misfit = 1.0, 0 * noise
        if self._learns_misfit:
            share = _KEPT_NOISE if basis == "assumed" else 1.0
            misfit = noise * (1 - share) if basis == "assumed" else misfit + _FIRST_MISFIT**2
        self._first_misfit = misfit.mean()
        self._per_share = (design.sizes.max() / gates.sizes) ** 2
        wrong = self._learns_wrong * _FIRST_WRONG_SHARE**2 * self._per_share
        self._least_wrong = 0 * wrong
        if problem.composition_error is not None:  # cells differ by about the gene's level
            self._least_wrong = gates.pooling @ (problem.composition_error[samples] ** 2).sum(1)
        shared = self._learns_misfit * _FIRST_MISFIT**2 * _same_sort(problem, gates, samples)
        self.errors = GateErrors(share, misfit, _NORMAL_TAILS, wrong + self._least_wrong, shared)

    def update(self, state: FieldState, fitted: Floats, weights: Floats, settling: bool) -> None:
        """`weights` are the genes'. Tails and wrong entries wait until the fits are `settling`."""
        errors = self.errors
        scale = Likelihood(self._gates, errors).misfit(fitted)
        residual = (state.dual_weights / state.precision) ** 2
        if self._learns_misfit:
            variance = scale * state.misfit_scale
            length = weights @ (variance * state.dual_weights**2) * errors.misfit
            freedom = weights @ (variance * state.precision)
            common = (length.sum() + _FIRST_WEIGHT * self._first_misfit) / (
                freedom.sum() + _FIRST_WEIGHT
            )
            misfit = (length + _COMMON_WEIGHT * common) / (freedom + _COMMON_WEIGHT)
            length, freedom = weights @ state.shared_evidence + _FIRST_WEIGHT
            errors = replace(errors, misfit=misfit, shared=errors.shared * length / freedom)
            if settling:
                rest = np.maximum(1 / state.precision - variance, 1e-12)
                errors = replace(errors, tails=_likeliest_tails(residual, rest, scale, weights))
        if self._learns_wrong and settling:
            rest = np.maximum(1 / state.precision - errors.wrong_entries, 1e-12)
            wrong = np.maximum(self._wrong_entries(residual, rest, weights), self._least_wrong)
            errors = replace(errors, wrong_entries=wrong)
        self.errors = errors

    def _wrong_entries(self, residual: Floats, rest: Floats, weights: Floats) -> Floats:
        candidates = _WRONG_SHARES[:, None] ** 2 * self._per_share
        variance = rest + candidates[:, None, :]
        tail = (_WRONG_TAILS + 1) * np.log1p(residual / (_WRONG_TAILS * variance))
        likelihood = weights @ (-(np.log(variance) + tail) / 2)
        gain = (likelihood.max(axis=0) - likelihood[0]).sum()
        best = np.take_along_axis(candidates, likelihood.argmax(axis=0)[None], axis=0)[0]
        return _WRONG_VARIANCE * best * (gain > 10 + _CONVINCING * len(best))


def _same_sort(problem: Problem, gates: Gates, samples: Ints) -> Floats:
    """Gates × gates: the share of their samples that were sorted together, or all 0 if none were.

    Those are the samples of a batch or, with no batches, the two sides of one reporter.
    """
    together = gates.noise.dispersion > 0
    if together.sum() == len(together):
        together = same_reporter(problem)[np.ix_(samples, samples)]
    elif problem.noise_basis == "replicates":  # which have measured the batches' effect already
        together = np.zeros_like(together)
    shares = gates.pooling @ together @ gates.pooling.T
    return shares * np.triu(shares, 1).any()


def _likeliest_tails(residual: Floats, rest: Floats, scale: Floats, weights: Floats) -> float:
    """For squared residuals of a normal of variance `rest` plus Student's t of squared `scale`."""
    variance = rest[..., None] + scale[..., None] * _SCALES
    density = np.exp(-residual[..., None] / (2 * variance)) / np.sqrt(variance)
    ratio = _SCALES[:, None, None] / np.array([0.5, 0.7, 1, 1.4])  # the scale may change as well
    prior = np.exp(-_TAILS[:, None] / 2 * (np.log(ratio) + 1 / ratio - 1))
    prior = (prior / prior.sum(axis=0)).reshape(len(_SCALES), -1)
    likelihood = weights @ np.log(density @ prior + 1e-300).sum(axis=1)
    likelihood = likelihood.reshape(len(_TAILS), -1).max(axis=1)
    # The lightest tails that fit about as well, since heavy ones also excuse real peaks.
    return float(_TAILS[likelihood > likelihood.max() - 10][-1])
