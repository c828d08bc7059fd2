"""How the steps of a run talk to whoever is watching."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


class Monitor:
    """Watches in silence. The terminal and Prefect each have a subclass."""

    needs_dask = False  # whether even the smallest work should have a cluster and its dashboard

    def stage(self, name: str, step: Callable[[], Result]) -> Result:
        return step()

    def note(self, text: str) -> None: ...

    def dashboard(self, link: str) -> None: ...

    def progress(self, label: str, done: int, total: int) -> None: ...
