"""The feasible region, or under noise the posterior, sampled by several chains for each gene."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.errors import InputError
from decon_core.methods.base import Block, Solution, Status, Variable
from decon_core.methods.feasible import Feasible
from decon_core.methods.mcmc.chains import Chains, State, StoppingRule
from decon_core.methods.mcmc.moments import next_mark
from decon_core.methods.mcmc.prior import SHAPE, prior_means
from decon_core.methods.mcmc.target import Target, posterior_target, uniform_target
from decon_core.methods.resumable import Resumable
from decon_core.problem import Problem

_MOST_KEPT_VALUES = 4_000_000  # for one gene
_LARGE_BLOCK = 30 << 20  # bytes


class Sampler(Resumable):
    """Means and variances over draws, with their diagnostics."""

    description = (
        "Markov chain Monte Carlo over all non-negative solutions, with {chains} chains for each "
        "gene and an offset of {offset:g}; a gene had converged when its split R-hat was under "
        "{max_rhat:g} and its effective sample size at least {min_ess:g} in every cell"
    )
    defaults: ClassVar = {
        "seed": 0,
        "offset": 0.0,
        "chains": 4,
        "keep_draws": 0,
        "target_ess": 400.0,
        "min_ess": 100.0,
        "max_rhat": 1.05,
        "max_draws": 8192,
    }
    version = 3
    has_variance = True
    chunk_size = 32

    @classmethod
    def check(cls, problem: Problem, settings: Mapping[str, Any]) -> None:
        kept, cells = settings["keep_draws"], len(problem.design.anatomy)
        if kept > (most := _MOST_KEPT_VALUES // (settings["chains"] * cells)):
            raise InputError(
                f"--keep-draws {kept} is too many for {settings['chains']} chains of {cells} "
                f"cells. Keep at most {most}."
            )
        if (needed := next_mark(max(kept - 1, 0))) > settings["max_draws"]:
            raise InputError(
                f"--keep-draws {kept} needs longer chains than --max-draws "
                f"{settings['max_draws']} allows. Raise --max-draws to {needed}."
            )

    @classmethod
    def extra_variables(cls, settings: Mapping[str, Any]) -> dict[str, Variable]:
        variables = {
            "ess": Variable((), "effective sample size of the worst cell"),
            "median_ess": Variable((), "effective sample size of the median cell"),
            "rhat": Variable((), "split R-hat of the worst cell"),
            "chain_length": Variable((), "draws made by each chain"),
        }
        if settings["keep_draws"]:
            variables["cell_draws"] = Variable(
                ("chain", "draw", "cell"), "evenly thinned draws of expression", 1, "float32"
            )
        return variables

    @classmethod
    def extra_sizes(cls, settings: Mapping[str, Any]) -> dict[str, int]:
        kept = settings["keep_draws"]
        return {"chain": settings["chains"], "draw": kept} if kept else {}

    def prepare(self) -> None:
        self.feasible = Feasible(self.design)
        distinct = self.feasible.distinct
        # Runs of equal counts make the sweeps' inner loops predictable.
        order = np.argsort(distinct.counts, kind="stable")
        self.counts, self.kind = distinct.counts[order], np.argsort(order)[distinct.of_column]
        self.rows = np.ascontiguousarray(self.design.basis.rows[:, distinct.first[order]])
        self.coverage = self.design.matrix.sum(axis=0)[distinct.first[order]]
        self.offset = self.settings["offset"] * self.design.sizes.max()
        self.rule = StoppingRule.of(self.settings)
        # glibc keeps freed memory up to twice the largest block yet freed. Without this one, it
        # would return each segment's arrays to the system, and page faults would take a tenth.
        np.empty(_LARGE_BLOCK, np.uint8)

    def start(self, block: Block, saved: Iterable[Arrays] = ()) -> "Sampling":
        # Chains that a stricter rule took past this one's stop cannot be wound back.
        states = map(State.from_arrays, saved)
        usable = (state for state in states if self.rule.stop(state.checks) in (None, state.length))
        return Sampling(self, block, next(usable, None))

    def target(self, block: Block) -> tuple[Target, int]:
        """The distribution of expression plus the offset, and the status if it converges."""
        rows, counts, design = self.rows, self.counts, self.design
        lift = self.offset * rows @ counts
        if design.noise is None:
            fit = self.feasible.fit(block)
            return uniform_target(rows, counts, fit.data[0] + lift, self.coverage), fit.status[0]
        # Errors grow with the true totals, which a first fit tells better than the data do.
        *_, first = self._fit_prior(block, None)
        expected = design.basis.loadings @ (rows @ (counts * first))
        data, covariance, means = self._fit_prior(block, expected[None])
        means += self.offset
        return posterior_target(rows, counts, data + lift, covariance, SHAPE, means), Status.OK

    def _fit_prior(self, block: Block, expected: Floats | None) -> tuple[Floats, Floats, Floats]:
        """A noisy gene's data, their covariance at the `expected` totals, and its prior means."""
        data, covariance = block.reduced(self.design, expected)
        assert covariance is not None
        level = block.totals.sum() / self.design.sizes.sum()
        means = prior_means(self.rows, self.counts, data[0], covariance[0], level)
        return data[0], covariance[0], means


class Sampling:
    """One gene's chains on their way to the stopping rule. A step adds a segment to each."""

    def __init__(self, sampler: Sampler, block: Block, state: State | None) -> None:
        self._sampler, self._block = sampler, block
        self._state = state or self._chains.start(sampler.settings["chains"])

    @cached_property
    def _chains(self) -> Chains:
        """Costly to set up, and a finished checkpoint does not need them."""
        sampler, (gene,) = self._sampler, self._block.genes
        target, status = sampler.target(self._block)
        seed = sampler.settings["seed"]
        return Chains(target, status, sampler.kind, sampler.design.anatomy, seed, gene)

    @property
    def length(self) -> int:
        return self._state.length

    @property
    def is_finished(self) -> bool:
        return self._sampler.rule.stop(self._state.checks) is not None

    def step(self) -> None:
        self._chains.advance(self._state, self._sampler.rule.keep_draws)

    def state(self) -> Arrays:
        return self._state.as_arrays()

    def solution(self) -> Solution:
        state, sampler = self._state, self._sampler
        rule, offset = sampler.rule, sampler.offset
        mean, variance, groups = state.running.moments(state.length, sampler.design.anatomy)
        length, median, worst, rhat = check = state.checks[-1]
        extras = {"ess": worst, "median_ess": median, "rhat": rhat, "chain_length": length}
        if np.isinf(worst):  # nothing varies, for which ArviZ too counts every draw
            extras["ess"] = extras["median_ess"] = length * sampler.settings["chains"]
        if rule.keep_draws:
            extras["cell_draws"] = state.kept[:, -rule.keep_draws :] - offset
        return Solution(
            mean=mean[None] - offset,
            status=np.array([state.status if rule.is_met(check) else Status.NOT_CONVERGED]),
            variance=variance[None],
            group_variance=groups[None],
            extras={name: np.array([value]) for name, value in extras.items()},
        )
