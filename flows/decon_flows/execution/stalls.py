"""Notice a cluster on which no task can move, and say why."""

import time
from typing import TYPE_CHECKING

from decon_core.errors import RunError
from decon_flows.execution.monitor import Monitor

if TYPE_CHECKING:
    from distributed import Client

LOOK_SECONDS = 10.0
_MOST_PAUSED_LOOKS = 3
_MOST_EMPTY_LOOKS = 12


class Stalls:
    """For clusters other than Slurm's. Workers that `may_arrive` are awaited for ever."""

    def __init__(self, client: "Client", monitor: Monitor, may_arrive: bool) -> None:
        self.client, self.monitor, self.may_arrive = client, monitor, may_arrive
        self.next_look = time.monotonic() + LOOK_SECONDS
        self.empty = self.paused = 0  # looks in a row

    def tend(self, tasks: int) -> None:
        if time.monotonic() < self.next_look:
            return
        self.next_look = time.monotonic() + LOOK_SECONDS
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        paused = {address for address, worker in workers.items() if worker["status"] == "paused"}
        busy = {address for address, keys in self.client.processing().items() if keys}
        self.empty = 0 if workers else self.empty + 1
        self.paused = self.paused + 1 if paused and busy <= paused else 0
        if self.empty == 1:
            self.monitor.note("Waiting for workers to join the Dask scheduler.")
        if self.empty > _MOST_EMPTY_LOOKS and not self.may_arrive:
            raise RunError("The workers died and did not restart. Repeat the command to resume.")
        if self.paused >= _MOST_PAUSED_LOOKS:
            raise RunError(
                "Dask has paused the workers, which are short of memory. Give each 1 GB or more, "
                "then repeat the command to resume."
            )
