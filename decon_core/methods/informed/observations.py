"""A block's data as one average for each gate, with normal errors near a given fit.

Replicates are pooled. A gate's error has three parts: the noise of its samples; its *misfit*, a
relative error that replicates share, and in part the gates of one sort; and wrong matrix entries,
whose effect is in proportion to the gene's level in all cells. Errors multiply, so a datum y enters
as the working value `μ + (μ + c) log((y + c) / (μ + c))` of a generalised linear model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import qr

from decon_core.arrays import Arrays, Bools, Floats, Ints
from decon_core.methods.base import Block
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.numerics.linalg import apply
from decon_core.problem import Design, Noise

EXACT = 1e-10  # the relative variance that stands for none
_FAR = 1e-3  # the slack of the first steps
_POOLING_READS = 50  # replicates are weighted as suits a gene with this many in the deepest
_DISCORDANT = 16  # times the expected variance between a gate's replicates


class ByGene:
    """A dataclass of arrays that each have a row for every gene."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, genes: Ints | Bools | slice | int) -> Self:
        return type(self)(*(values[genes] for values in vars(self).values()))

    def __setitem__(self, genes: Ints | Bools | slice, other: Self) -> None:
        for name, values in vars(self).items():
            values[genes] = getattr(other, name)


class Gates:
    """`rows` (gates × cells) average the cells. Exact data keep independent samples only.

    `of_sample` is each sample's gate or -1. `pooling` turns samples' averages into gates', and
    `from_gates` turns them back.
    """

    def __init__(self, design: Design) -> None:
        self.design, self.rank = design, len(design.basis.rows)
        samples = len(design.matrix)
        self.noise = design.noise or Noise.independent(0, samples)
        self.sample_rows = design.matrix / design.sizes[:, None]
        self.read_size = self.noise.read_size / design.sizes
        if design.noise is None:
            kept = np.sort(qr(design.basis.loadings.T, pivoting=True)[2][: self.rank])
            self.of_sample = np.full(samples, -1)
            self.of_sample[kept] = np.arange(self.rank)
        else:
            self.of_sample = np.unique(self.noise.replicate, return_inverse=True)[1]
        self.members = self.of_sample == np.arange(self.of_sample.max() + 1)[:, None]
        deepest = np.where(self.members, self.read_size, np.inf).min(axis=1, keepdims=True)
        counting = self.read_size / np.maximum(_POOLING_READS * deepest, 1e-300)
        precision = self.members / (self.noise.dispersion.diagonal() + counting + EXACT)
        self.pooling = precision / precision.sum(axis=1, keepdims=True)
        self.rows = self.pooling @ self.sample_rows
        self.sizes = self.pooling @ design.sizes
        self.first = self.members.argmax(axis=1)
        self.from_gates = 1.0 * self.members.T
        if (self.of_sample < 0).any():
            self.from_gates = self.sample_rows @ np.linalg.pinv(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True, eq=False)
class GateErrors:
    """What is learnt of the gates' errors.

    Attributes
    ----------
    noise_share
        How much of the design's relative noise stands; the rest is part of `misfit`.
    misfit
        For each gate, the squared scale of its relative error.
    tails
        The degrees of freedom of that error, which follows Student's t.
    wrong_entries
        For each gate, the variance that they add to a gene whose average level is 1.
    shared
        Gates × gates covariance of the further relative error that the gates of one sort share.
    """

    noise_share: float
    misfit: Floats
    tails: float
    wrong_entries: Floats
    shared: Floats

    @classmethod
    def none(cls, gates: int) -> "GateErrors":
        return cls(1.0, np.zeros(gates), 100.0, np.zeros(gates), np.zeros((gates, gates)))

    def as_arrays(self, gates: Gates, samples: Ints, all_samples: int) -> Arrays:
        """By sample of the whole problem. One that was not learnt from gets the usual errors."""
        arrays = {"noise_share": np.array(self.noise_share), "tails": np.array(self.tails)}
        for name in "misfit", "wrong_entries":
            values = getattr(self, name)
            arrays[name] = np.full(all_samples, np.median(values))
            arrays[name][samples] = np.append(values, np.median(values))[gates.of_sample]
        arrays["shared_error"] = np.zeros((all_samples, all_samples))
        arrays["shared_error"][np.ix_(samples, samples)] = (
            gates.members.T @ self.shared @ gates.members
        )
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, gates: Gates, samples: Ints) -> "GateErrors":
        first = samples[gates.first]
        misfit, wrong = arrays["misfit"][first], arrays["wrong_entries"][first]
        shared = arrays["shared_error"][np.ix_(first, first)]
        return cls(float(arrays["noise_share"]), misfit, float(arrays["tails"]), wrong, shared)


@dataclass(eq=False)
class Observations(ByGene):
    """Genes × gates. `scatter` multiplies the samples' noise, as far as replicates call for it.

    `infeasible` marks the genes whose data are said to be exact, and that no expression can give.
    """

    averages: Floats
    read_size: Floats
    one_read: Floats  # the variance of a count of zero
    scatter: Floats
    infeasible: Bools

    @classmethod
    def of(cls, block: Block, gates: Gates) -> "Observations":
        design = gates.design
        totals = block.totals
        if design.noise is None:  # share out any rounding among redundant samples
            totals = apply(design.basis.loadings, block.reduced(design)[0]).clip(0)
        averages, read_size = totals / design.sizes, gates.read_size / block.scale[:, None]
        pooled = apply(gates.pooling, averages)
        scatter = _scatter(averages, pooled, read_size, gates)
        squared = gates.pooling**2
        reads = apply(squared, read_size), apply(squared, read_size**2)
        return cls(pooled, *reads, scatter, np.zeros(len(block), dtype=bool))


class Likelihood:
    """The working values and their errors, for one design and what was learnt of it."""

    def __init__(self, gates: Gates, errors: GateErrors) -> None:
        self.gates, self.errors = gates, errors
        noisy = gates.design.noise is not None
        self._is_exact = not noisy and not (errors.wrong_entries.any() or errors.misfit.any())
        self._floor = CONSTANTS.noise_floor * (1 if noisy else 0.1)
        dispersion = gates.pooling @ gates.noise.dispersion @ gates.pooling.T
        self._dispersion = errors.noise_share * dispersion + errors.shared
        self.relative_variance = self._dispersion.diagonal() + errors.misfit + EXACT

    def are_exact(self, observed: Observations) -> Bools:
        return self._is_exact & ~observed.infeasible

    def misfit(self, fitted: Floats) -> Floats:
        """The squared scale of each gate's misfit."""
        return self.errors.misfit * (fitted + self._floor) ** 2

    def shared_evidence(self, fitted: Floats, dual_weights: Floats, inverse: Floats) -> Floats:
        """Genes × 2: the fitted shared errors' squared length, and the measurements they take."""
        if not self.errors.shared.any():
            return np.zeros((len(fitted), 2))
        expected = fitted + self._floor
        weighted = dual_weights * expected
        length = np.vecdot(weighted, apply(self.errors.shared, weighted))
        freedom = np.vecdot(expected, apply(inverse * self.errors.shared, expected))
        return np.column_stack([length, freedom])

    def near(
        self, observed: Observations, fitted: Floats, slack: float = 0
    ) -> tuple[Floats, Floats]:
        """Working values, and their covariance but for the misfit. `slack` is relative variance."""
        expected, wrong = fitted + self._floor, self.errors.wrong_entries
        scale = expected * np.sqrt(observed.scatter)
        errors = self._dispersion * scale[:, :, None] * scale[:, None, :]
        counting = observed.scatter * (observed.read_size * fitted + observed.one_read)
        relative = slack + EXACT + observed.infeasible[:, None] * CONSTANTS.infeasible_noise**2
        np.einsum("gii->gi", errors)[...] += counting + wrong + relative * expected**2
        if self.gates.design.noise is None:
            return observed.averages, errors
        # Below this offset, errors that add outweigh those that multiply.
        offset = self._floor + observed.read_size / self.relative_variance
        offset = offset + np.sqrt(wrong / (self.relative_variance + slack))
        pivot = fitted + offset
        # The logarithm of a noisy value is too low on average, by half its variance.
        bias = (self.relative_variance * fitted**2 + observed.read_size * fitted) / (2 * pivot**2)
        logs = np.log1p((observed.averages - fitted) / pivot) + np.minimum(bias, 0.2)
        # Far from the fit, logarithms would ask for negative levels, or for far too little.
        larger = np.maximum(fitted, observed.averages)
        variance = (self.relative_variance + slack) * larger**2 + observed.read_size * larger
        least = observed.averages - CONSTANTS.log_reach * np.sqrt(
            observed.scatter * variance + wrong
        )
        working = np.maximum(fitted + pivot * logs, least)
        if slack > _FAR:  # overlapping gates agree as averages, and far from the fit not as logs
            np.einsum("gii->gi", errors)[...] += (observed.averages - working) ** 2 / 10
        return working, errors

    def with_misfit(
        self, observed: Observations, fitted: Floats, misfit_scale: Floats | float = 1.0
    ) -> tuple[Floats, Floats]:
        """Working values, and their whole covariance."""
        values, errors = self.near(observed, fitted)
        np.einsum("gii->gi", errors)[...] += self.misfit(fitted) * misfit_scale
        return values, errors

    def sample_variance(self, mean: Floats, size: Floats, scale: Floats) -> Floats:
        """The noise of single samples, whose expectations have this mean and root mean square."""
        gates, errors = self.gates, self.errors
        misfit = errors.misfit * errors.tails / (errors.tails - 2) + errors.shared.diagonal()
        misfit = misfit[gates.of_sample]
        relative = errors.noise_share * gates.noise.dispersion.diagonal() + misfit + EXACT
        read = gates.read_size / scale[:, None]
        return relative * size**2 + read * (mean + read) + errors.wrong_entries[gates.of_sample]


def _scatter(averages: Floats, pooled: Floats, read_size: Floats, gates: Gates) -> Floats:
    """A gene's variance between replicates over the experiment's, moderated as in limma.

    A gate whose replicates flatly disagree gets its own, so that the other gates decide.
    """
    freedom = gates.members.sum(axis=1) - 1
    if not freedom.any():
        return np.ones(pooled.shape)
    relative, expected = gates.noise.dispersion.diagonal(), pooled[:, gates.of_sample]
    offset = read_size / relative + 0.02
    logs = np.log(averages + offset) - np.log(expected + offset)
    logs -= apply(gates.pooling, logs)[:, gates.of_sample]
    variance = relative * (expected + 0.02) ** 2 + read_size * (expected + read_size)
    squares = apply(1.0 * gates.members, logs**2 * (expected + offset) ** 2 / variance)
    capped = np.minimum(squares, _DISCORDANT * freedom).sum(axis=1, keepdims=True)
    common = (CONSTANTS.replicate_freedom + capped) / (CONSTANTS.replicate_freedom + freedom.sum())
    own = squares / np.maximum(freedom, 1)
    return np.where(own > _DISCORDANT, own, common)
