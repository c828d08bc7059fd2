"""The tables and figures of Burdick and Murray 2013, drawn from our study under their numbers."""

from collections.abc import Iterator

from matplotlib.figure import Figure
from pandas import DataFrame

from decon.study.figures import accuracy, intervals, tabular
from decon_flows.evaluate.results import Results

FIGURES = {
    "table-1": tabular.convergence,
    "table-2": tabular.times,
    "figure-3": accuracy.by_fractions,
    "figure-6": intervals.sampling_errors,
    "figure-7": intervals.by_group_size,
    "figure-8": accuracy.under_faults,
    "figure-S2": accuracy.with_gamma_levels,
    "figure-S4": intervals.sampling_against_ep,
    "figure-S5": intervals.growing_chains,
    "figure-S6": intervals.mixing,
}


def study_figures(
    results: Results, tables: dict[str, DataFrame]
) -> Iterator[tuple[str, Figure | None]]:
    """Each figure by name, or None where the study lacks its cases."""
    for name, draw in FIGURES.items():
        yield name, draw(results, tables)
