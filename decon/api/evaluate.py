"""`decon.evaluate`: the paper's simulation study, with our methods beside its own."""

from functools import partial
from typing import Any

from pandas import DataFrame

from decon.api.arguments import Location
from decon.api.keywords import takes
from decon.study.claims import claims
from decon.study.figures import FIGURES, study_figures
from decon.study.tables import tables
from decon.views.figures.style import rendered
from decon_flows.evaluate.design_inputs import options_and_sources
from decon_flows.evaluate.options import EvaluateOptions
from decon_flows.evaluate.read import read_study
from decon_flows.evaluate.work import execute
from decon_flows.execution.monitor import Monitor
from decon_flows.service.launch import launch
from decon_storage.exports.markdown import markdown_table
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.spreadsheets import csv_bytes

_TABLES = ("scores", "summary", "tests", "z_scores", "convergence", "times", "claims")


@takes(EvaluateOptions)
def evaluate(
    out: Location, *, monitor: Monitor | None = None, **options: Any
) -> dict[str, DataFrame]:
    """Run whatever trials `out` lacks, then write the tables and figures into `out`/study.

    Returns
    -------
    The tables by name: scores, summary, tests, z_scores, convergence, times and claims.
    """
    chosen, sources = options_and_sources(EvaluateOptions, {"out": out, **options})
    monitor = monitor or Monitor()
    outputs, kind = Outputs(chosen), chosen.figure_format
    outputs.check_store(chosen.out)
    names = [*(f"{name}.csv" for name in _TABLES), "claims.md", *(f"{n}.{kind}" for n in FIGURES)]
    folder = outputs.folder(chosen.out, "evaluate", [f"study/{name}" for name in names])
    study = read_study(chosen, sources)
    for note in study.notes:
        monitor.note(note)
    results = launch("decon-evaluate", partial(execute, study, chosen), monitor, chosen.prefect)
    found = tables(results)
    found["claims"] = claimed = claims(results, found)
    files = {
        f"study/{name}.csv": csv_bytes(table, index=False, float_format="%.6g")
        for name, table in found.items()
    }
    files["study/claims.md"] = markdown_table(claimed.columns, claimed.to_numpy()).encode()
    for name, figure in study_figures(results, found):
        if figure is not None:
            files[f"study/{name}.{kind}"] = rendered(figure, kind)
    folder.write(files)
    return found
