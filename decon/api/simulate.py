"""`decon.simulate`: an experiment whose truth is known."""

from typing import Any

from decon.api.arguments import Location
from decon.api.keywords import takes
from decon.planning import simulate as flow
from decon.planning.options import SimulateOptions
from decon_flows.evaluate.design_inputs import options_and_sources
from decon_flows.execution.monitor import Monitor


@takes(SimulateOptions)
def simulate(out: Location, *, monitor: Monitor | None = None, **options: Any) -> str:
    """Write a simulated experiment into the folder `out`, and return its full location.

    The files are fractions.tsv, sort_matrix.tsv, samples.tsv, atlas.tsv, truth.parquet, and a
    decon.toml for `decon run --config`. `reference_types` adds reference.tsv and, where a type
    holds several cells, reference_cells.tsv.
    """
    chosen, sources = options_and_sources(SimulateOptions, {"out": out, **options})
    return flow.simulate(chosen, sources, monitor or Monitor())
