"""The feasible region, or under noise the posterior, sampled by several chains for each gene."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from decon_core.arrays import Floats
from decon_core.errors import InputError
from decon_core.methods.base import Block, Method, Solution, Status, Variable
from decon_core.methods.feasible import Feasible
from decon_core.methods.mcmc.chains import Chains, Goal, State
from decon_core.methods.mcmc.keeper import current_keeper
from decon_core.methods.mcmc.prior import SHAPE, prior_means
from decon_core.methods.mcmc.tally import next_mark
from decon_core.methods.mcmc.target import Target, posterior_target, uniform_target
from decon_core.problem import Problem

_MOST_KEPT_VALUES = 4_000_000  # for one gene


class Sampler(Method):
    """Means and variances over draws, with their diagnostics."""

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
    has_variance = True
    slow = True
    block_size = 1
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
        self.goal = Goal.of(self.settings)

    def solve(self, block: Block) -> Solution:
        state = self._finished(block)
        mean, variance, groups = state.tally.moments(state.length, self.design.anatomy)
        length, median, worst, rhat = check = state.checks[-1]
        extras = {"ess": worst, "median_ess": median, "rhat": rhat, "chain_length": length}
        if np.isinf(worst):  # nothing varies, for which ArviZ too counts every draw
            extras["ess"] = extras["median_ess"] = length * self.settings["chains"]
        if self.goal.keep_draws:
            extras["cell_draws"] = state.kept[:, -self.goal.keep_draws :] - self.offset
        return Solution(
            mean=mean[None] - self.offset,
            status=np.array([state.status if self.goal.is_met(check) else Status.NOT_CONVERGED]),
            variance=variance[None],
            group_variance=groups[None],
            extras={name: np.array([value]) for name, value in extras.items()},
        )

    def _finished(self, block: Block) -> State:
        """The gene's chains where the goal stops them, from the best checkpoint if there is one."""
        (gene,), keeper, goal = block.genes, current_keeper(), self.goal
        # Chains that a higher goal took past this one's stop cannot be wound back.
        usable = (s for s in keeper.saved(gene) if goal.stop(s.checks) in (None, s.length))
        state = next(usable, None)
        if state and goal.stop(state.checks):
            return state
        target, status = self._target(block)
        chains = Chains(target, self.kind, self.design.anatomy, self.settings["seed"], gene)
        state = state or chains.start(self.settings["chains"], status)
        finished = False
        while not finished:
            chains.advance(state, goal.keep_draws)
            finished = goal.stop(state.checks) is not None
            keeper.reached(gene, state, finished=finished)
        return state

    def _target(self, block: Block) -> tuple[Target, int]:
        """The law of expression plus the offset, and the status that the data alone earn."""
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
