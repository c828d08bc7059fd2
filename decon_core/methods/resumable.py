"""Methods that take long over each gene, and so expose their state and a step.

The caller owns the loop, and may save the state between any two steps.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Protocol

from decon_core.arrays import Arrays
from decon_core.methods.base import Block, Method, Solution


class Iteration(Protocol):
    """One gene's solution in progress."""

    @property
    def length(self) -> int:
        """How far it has come. Every step raises this."""

    @property
    def is_finished(self) -> bool: ...

    def step(self) -> None: ...

    def state(self) -> Arrays:
        """All that `Resumable.start` needs to carry on from here, bit for bit."""

    def solution(self) -> Solution: ...


class Resumable(Method):
    """A run checkpoints these methods, and publishes the others without waiting for them."""

    block_size = 1

    @abstractmethod
    def start(self, block: Block, saved: Iterable[Arrays] = ()) -> Iteration:
        """Begin a block of one gene, from the first of the `saved` states that can be used."""

    def solve(self, block: Block) -> Solution:
        iteration = self.start(block)
        while not iteration.is_finished:
            iteration.step()
        return iteration.solution()
