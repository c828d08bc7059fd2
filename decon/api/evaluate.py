"""`decon.evaluate`: the paper's simulation study, with our methods beside its own."""

from functools import partial
from typing import Any

from pandas import DataFrame

from decon.api.arguments import Location
from decon.study.claims import claims
from decon.study.figures import study_figures
from decon.study.tables import tables
from decon.views.figures.style import FORMATS, rendered
from decon_flows.evaluate.design_inputs import options_and_sources
from decon_flows.evaluate.options import EvaluateOptions
from decon_flows.evaluate.read import read_study
from decon_flows.evaluate.work import execute
from decon_flows.execution.monitor import Monitor
from decon_flows.service.launch import launch
from decon_storage.exports.markdown import markdown_table
from decon_storage.exports.spreadsheets import csv_bytes
from decon_storage.store.folder import Store


def evaluate(
    out: Location, *, monitor: Monitor | None = None, **options: Any
) -> dict[str, DataFrame]:
    """Run whatever trials `out` lacks, then write the tables and figures into `out`/study.

    Workers are new processes, so a script needs its `if __name__ == "__main__":` guard.

    Parameters
    ----------
    monitor
        Told of notes and progress.
    **options
        The options of `decon evaluate`. Tables may be DataFrames.

    Returns
    -------
    The tables by name: scores, summary, tests, z_scores, convergence, times and claims.
    """
    chosen, sources = options_and_sources(EvaluateOptions, {"out": out, **options})
    monitor = monitor or Monitor()
    planned = read_study(chosen, sources)
    for note in planned.notes:
        monitor.note(note)
    results = launch("decon-evaluate", partial(execute, planned, chosen), monitor, chosen.prefect)
    found = tables(results)
    found["claims"] = claimed = claims(results, found)
    store = Store(chosen.out)
    for name, table in found.items():
        store.write(f"study/{name}.csv", csv_bytes(table, index=False, float_format="%.6g"))
    store.write("study/claims.md", markdown_table(claimed.columns, claimed.to_numpy()).encode())
    for name, figure in study_figures(results, found):
        for kind in FORMATS:  # an earlier study's figure must not pass for this one's
            store.delete(f"study/{name}.{kind}")
        if figure is not None:
            kind = chosen.figure_format
            store.write(f"study/{name}.{kind}", rendered(figure, kind))
    return found
