"""`decon.run`: the whole job on a cluster, into a store."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from decon.api.arguments import Location, Table
from decon.api.keywords import takes
from decon.api.quality import warn_of_quality
from decon_flows.execution.monitor import Monitor
from decon_flows.fractions.pipeline import execute
from decon_flows.fractions.read import read
from decon_flows.options import RunOptions, tables_apart
from decon_flows.service.config import load_options
from decon_flows.service.launch import launch
from decon_storage.store.runs import Run


@takes(RunOptions)
def run(
    fractions: Table | Sequence[Location] = (),
    *,
    config: Location | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> Run:
    """Compute whatever `out` lacks for these inputs, and publish it as a run.

    Notes on the inputs go to the logger `decon`, and the quality check's findings are warnings,
    unless a `monitor` is given. Open the result with `decon.open_result(out)`.

    Parameters
    ----------
    config
        A `decon.toml`, whose keys the other arguments override.
    """
    if not (isinstance(fractions, Sequence) and len(fractions) == 0):
        options["fractions"] = fractions
    keywords, tables = tables_apart(RunOptions, options)
    chosen = load_options(config, keywords)
    request = read(chosen, tables)  # outside the flow, so that bad input does not wait for a server
    for note in request.experiment.notes:
        (monitor.note if monitor else logging.getLogger("decon").warning)(note)
    steps = partial(execute, request, chosen)
    published = launch("decon-run", steps, monitor or Monitor(), chosen.prefect)
    if monitor is None:
        warn_of_quality(published)
    return published
