"""What a store lacks."""

from collections.abc import Callable, Iterable, Sequence

from decon_flows.execution.jobs import Job
from decon_flows.execution.monitor import Monitor
from decon_storage.store.estimate import Estimate


class Backlog:
    """The chunks that some estimates lack, damaged ones included."""

    def __init__(self, estimates: Iterable[Estimate], monitor: Monitor) -> None:
        self.missing: dict[Estimate, list[int]] = {}
        self.progress: dict[str, tuple[int, int]] = {}
        for estimate in estimates:
            if damaged := estimate.reopen_damaged():
                monitor.note(f"Recomputing what is damaged: {', '.join(damaged)}")
            records = estimate.records()
            self.missing[estimate] = [chunk for chunk in estimate.chunks if chunk not in records]
            label = estimate.attributes["method"]
            done, total = self.progress.get(label, (0, 0))
            done += sum(map(estimate.size, records))
            self.progress[label] = done, total + estimate.plan["genes"]

    @property
    def genes(self) -> int:
        return sum(total - done for done, total in self.progress.values())

    def jobs(self, make: Callable[[Estimate, Sequence[int]], list[Job]]) -> list[Job]:
        return [job for pair in self.missing.items() if pair[1] for job in make(*pair)]
