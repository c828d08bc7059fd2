"""`decon.run`: the whole job on a cluster, into a store."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from decon.api.arguments import Location
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.pipeline import execute
from decon_flows.fractions.read import read
from decon_flows.service.config import load_options
from decon_flows.service.launch import launch
from decon_storage.store.runs import Run


def run(
    fractions: Location | Sequence[Location] = (),
    *,
    config: Location | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> Run:
    """Compute whatever `out` lacks for these inputs, and publish it as a run.

    Workers are new processes, so a script needs its `if __name__ == "__main__":` guard.

    Parameters
    ----------
    fractions
        Paths, globs or URLs of the expression tables.
    config
        A `decon.toml`, whose keys the other arguments override.
    monitor
        Told of notes and progress.
    **options
        The options of `decon run`.
    """
    chosen = load_options(config, options | ({"fractions": fractions} if fractions else {}))
    monitor = monitor or Monitor()
    request = read(chosen)  # outside the flow, so that bad input does not wait for a server
    for note in request.experiment.notes:
        monitor.note(note)
    return launch("decon-run", partial(execute, request, chosen), monitor, chosen.prefect)
