"""`decon.design`: which fractions to sort."""

from typing import Any

from threadpoolctl import threadpool_limits

from decon.api.arguments import Table
from decon.api.keywords import takes
from decon.planning import design as flow
from decon.planning.options import DesignOptions
from decon_flows.evaluate.design_inputs import options_and_sources
from decon_flows.execution.monitor import Monitor


@takes(DesignOptions)
def design(
    atlas: Table | None = None,
    *,
    monitor: Monitor | None = None,
    **options: Any,
) -> flow.ChosenDesign:
    """Pick gates one at a time, and write their sort matrix if `out` is given.

    Returns
    -------
    The tables `sort_matrix`, `accuracy` and `groups`.
    """
    chosen, sources = options_and_sources(DesignOptions, {"atlas": atlas, **options})
    with threadpool_limits(1):  # so that near ties fall the same way on any number of cores
        return flow.design(chosen, sources, monitor or Monitor())
