"""A gene's chains: explicit state that advances in segments, and the rule that stops them.

A segment depends on nothing but the state before it, the seed and the gene's name, so chains
can be put down and taken up anywhere without changing a bit.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from decon_core.arrays import Arrays, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.mcmc.moments import RunningMoments, next_mark
from decon_core.methods.mcmc.proposals import ABREAST
from decon_core.methods.mcmc.schedules import make_schedules
from decon_core.methods.mcmc.streams import stream_for
from decon_core.methods.mcmc.sweeps import Sweeper
from decon_core.methods.mcmc.target import Target
from decon_core.settings import FEWEST_DRAWS

_WILD_DRAWS = 2
_WARM_UP_DRAWS = 10
_LONGEST_SEGMENT = 256


@dataclass(frozen=True)
class StoppingRule:
    """When chains stop. It has no bearing on what they draw."""

    target_ess: float
    min_ess: float
    max_rhat: float
    max_draws: int
    keep_draws: int

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "StoppingRule":
        return cls(*(settings[field.name] for field in fields(cls)))

    def is_met(self, check: Floats) -> bool:
        _, median, worst, rhat = check
        return bool(median >= self.target_ess and worst >= self.min_ess and rhat < self.max_rhat)

    def stop(self, checks: Floats) -> int | None:
        """The length at which chains with these checks stop, if they have reached it."""
        for check in checks:
            length = int(check[0])
            met = self.is_met(check) and length >= self.keep_draws
            if met or next_mark(length) > self.max_draws:
                return length
        return None


@dataclass(eq=False)
class State:
    """All that a gene's chains know. A checkpoint is this and nothing more.

    Attributes
    ----------
    length
        Draws so far in each chain.
    status
        The gene's status if the chains converge.
    position
        Chains × distinct columns: the expression summed over the cells that share each.
    checks
        At each mark: the length, the median and least effective sample size, and the worst R-hat.
    kept
        Chains × draws × cells: one draw in every `stride`.
    """

    length: int
    status: int
    stride: int
    position: Floats
    checks: Floats
    kept: Floats
    running: RunningMoments

    def as_arrays(self) -> Arrays:
        named = vars(self) | vars(self.running)
        return {name: np.asarray(value) for name, value in named.items() if name != "running"}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "State":
        named: dict[str, Any] = {n: a if a.ndim else a.item() for n, a in arrays.items()}
        return cls(
            running=RunningMoments(*(named.pop(field.name) for field in fields(RunningMoments))),
            **named,
        )


class Chains:
    """Starts and advances the state of one gene.

    `status` is the gene's if the chains converge, and `kind` gives each cell's distinct column.
    """

    def __init__(
        self, target: Target, status: int, kind: Ints, anatomy: Anatomy, seed: int, gene: str
    ) -> None:
        self.target, self.status, self.kind, self.anatomy = target, status, kind, anatomy
        self._key = seed, gene
        schedules = make_schedules(target, np.random.default_rng(stream_for(*self._key)))
        self._sweeper = Sweeper(target, schedules, kind)
        counts = self._by_column(target.counts)
        self._origin = (self._position(target.start) / np.maximum(counts, 1))[kind]
        self._free = (self._by_column(~target.is_pinned) > 0)[kind] | (counts > 1)[kind]

    def start(self, chains: int) -> State:
        """Scatter the chains more widely than the target, then let them settle."""
        positions: list[Floats] = []
        for first in range(0, chains, ABREAST):
            values = np.repeat(self.target.start[:, None], ABREAST, axis=1)
            stream = stream_for(*self._key, first, "warm-up")
            self._sweeper.draw(values, _WILD_DRAWS, stream, wild=True)
            self._sweeper.draw(values, _WARM_UP_DRAWS, stream)
            positions += map(self._position, values.T)
        return State(
            length=0,
            status=self.status,
            stride=1,
            position=np.array(positions[:chains]),
            checks=np.empty((0, 4)),
            kept=np.empty((chains, 0, len(self.kind)), np.float32),
            running=RunningMoments.empty(self._origin, chains, len(self.anatomy.group_sizes)),
        )

    def advance(self, state: State, keep_draws: int) -> None:
        """Add one segment to every chain, and a check if that reaches a mark."""
        before, mark = state.length, max(next_mark(state.length), FEWEST_DRAWS)
        state.length = min(mark, before + _LONGEST_SEGMENT)
        first_halves, kept = [], []
        for first in range(0, len(state.position), ABREAST):
            chains, stream = slice(first, first + ABREAST), stream_for(*self._key, first, before)
            departures = self._segment(state.position[chains], state.length - before, stream)
            first_halves.append(state.running.add(chains, before, departures, self.anatomy))
            if keep_draws:
                thinned = departures.T[:, -(before + 1) % state.stride :: state.stride]
                kept.append(np.maximum(thinned + state.running.origin, 0))
        if keep_draws:
            state.kept = np.concatenate([state.kept, np.vstack(kept)], axis=1, dtype=np.float32)
            while state.kept.shape[1] >= 2 * keep_draws:
                state.kept, state.stride = state.kept[:, 1::2], 2 * state.stride
        if state.length == mark:
            state.checks = np.vstack([state.checks, self._check(state, np.vstack(first_halves))])

    def _segment(self, positions: Floats, draws: int, stream: Ints) -> Floats:
        """Move up to `ABREAST` chains on. Returns cells × draws × chains, less the origin."""
        target, sweeper, chains = self.target, self._sweeper, len(positions)
        padded = positions[np.arange(ABREAST) % chains]
        values = np.column_stack([target.values_at(each[target.support]) for each in padded])
        departures = sweeper.split(sweeper.draw(values, draws, stream), stream)
        departures[~self._free] = 0  # they move by rounding
        positions[:] = [*map(self._position, values.T[:chains])]
        return np.ascontiguousarray(departures[:, :, :chains])

    def _check(self, state: State, first_halves: Floats) -> tuple[float, ...]:
        if not self._free.any():  # the region is one point, which every draw gives exactly
            return state.length, np.inf, np.inf, 1.0
        ess, rhat = state.running.diagnose(state.length, first_halves, self._free)
        return state.length, float(np.median(ess)), ess.min(), rhat.max()

    def _position(self, values: Floats) -> Floats:
        return self._by_column(values[: len(self.target.unit)] * self.target.unit)

    def _by_column(self, of_variable: Floats) -> Floats:
        return np.bincount(self.target.support, of_variable, minlength=self.kind.max() + 1)
