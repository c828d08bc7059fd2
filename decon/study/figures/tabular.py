"""Tables 1 and 2, drawn so that they can stand beside the figures."""

from matplotlib.figure import Figure
from pandas import DataFrame

from decon.study.figures.panels import Tables
from decon.views.figures.style import new_figure, styled
from decon_core.study.cases import NO_FAULT
from decon_flows.evaluate.results import Results

# Burdick and Murray's Table 2, on a 2.4 GHz Xeon of 2013.
_PAPER_SECONDS = {"pinv": 0.01, "ep": 0.5, "constrained": 19, "constrained-cov": 23, "mcmc": 583}


def convergence(results: Results, tables: Tables) -> Figure:
    counts = tables["convergence"]
    counts = counts[counts["fault"] == NO_FAULT]
    counts = counts.assign(count=(counts["not_converged"] + counts["failed"]).astype(str))
    wide = counts.pivot(index=["dataset", "solved", "fractions"], columns="method", values="count")
    wide = wide.fillna("").loc[list(counts["dataset"].unique()), list(counts["method"].unique())]
    table = wide.reset_index().rename(columns={"dataset": "data set", "solved": "genes"})
    return _drawn(table, "Table 1. Genes that failed or did not converge")


def times(results: Results, tables: Tables) -> Figure:
    times = tables["times"]
    times = times[times["fractions"] == results.grid.baseline]
    table = DataFrame(
        {
            "method": times["method"],
            "here": times["seconds"].map("{:.2g}".format),
            "in the paper": [f"{_PAPER_SECONDS.get(method, '')}" for method in times["method"]],
        }
    )
    return _drawn(table, f"Table 2. Processor seconds a gene, {results.grid.baseline} fractions")


@styled()
def _drawn(table: DataFrame, title: str) -> Figure:
    figure = new_figure(max(0.95 * len(table.columns), 3.6), 0.19 * len(table) + 0.6)
    axes = figure.subplots()
    axes.set_title(title)
    axes.set_axis_off()
    drawn = axes.table(
        table.astype(str).to_numpy().tolist(),
        colLabels=list(table.columns),
        cellLoc="right",
        colLoc="right",
        edges="open",
        bbox=(0, 0, 1, 1),  # type: ignore[arg-type]
    )
    drawn.auto_set_font_size(False)
    for column in range(len(table.columns)):
        drawn[0, column].visible_edges = "B"
    return figure
