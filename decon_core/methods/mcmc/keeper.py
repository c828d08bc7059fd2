"""How a caller with somewhere to keep checkpoints steps in between a chain's segments."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from decon_core.methods.mcmc.chains import State


class Keeper:
    """Keeps nothing, so every gene runs from start to end."""

    def saved(self, gene: str) -> Iterator[State]:
        """Earlier states of a gene's chains, the longest first."""
        return iter(())

    def reached(self, gene: str, state: State, *, finished: bool) -> None:
        """Called after every segment. It may raise, to be asked for `saved` another time."""


_keeper: ContextVar[Keeper | None] = ContextVar("keeper", default=None)


def current_keeper() -> Keeper:
    return _keeper.get() or Keeper()


@contextmanager
def kept_by(keeper: Keeper) -> Iterator[None]:
    token = _keeper.set(keeper)
    try:
        yield
    finally:
        _keeper.reset(token)
