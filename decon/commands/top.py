"""`decon top`."""

from typing import TYPE_CHECKING, Annotated, Any

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import TopOptions
from decon.views.terminal import formatted, print_table
from decon_core.errors import listed

if TYPE_CHECKING:
    from pandas import DataFrame

_ROWS, _GROUPS = 20, 3


def command(results: str, /, *, options: Annotated[TopOptions | None, FLAGS] = None) -> None:
    """Rank the genes enriched in a lineage, tissue or cell, or the lineages enriched in a gene.

    Rows are in order of the least fold that the data allow. Intervals hold 95%.

    Parameters
    ----------
    results
        A run's output folder or URL.
    """
    chosen = options or TopOptions()
    table = decon.top(results, **given(options))
    facts, table.attrs = table.attrs, {}
    units = f", in {facts['units']}" if facts["units"] else ""
    print(f"{facts['question']} ({facts['method']}{units})")
    if facts["tested"]:
        print(
            f"{facts['enriched']:,} of {facts['tested']:,} are enriched at a false discovery "
            f"rate of {facts['fdr']:g}."
        )
    elif facts.get("status", "ok") not in ("ok", "adjusted"):
        print(f"Nothing was tested: the gene's status is '{facts['status'].replace('_', ' ')}'.")
    else:
        print("Nothing was tested: that takes variances, from informed, ep or converged mcmc.")
    if chosen.gene is None:
        _print_unresolved(facts["unresolved"])
    else:
        overall = facts["overall"]
        interval = _interval(overall["low"], overall["high"])
        print(f"Its average over all cells is {formatted(overall['mean'])} ({interval}).")
        if facts["tested"]:
            table = _distinct(table)
    _print_rows(table.iloc[: chosen.limit or _ROWS])
    if chosen.out:
        print(f"Wrote {chosen.out}")


def _distinct(table: "DataFrame") -> "DataFrame":
    """The enriched lineages, less those that lie above or below a better one."""
    return table[table["enriched"] & (table.get("overlaps", "") == "")]


def _print_unresolved(groups: list[dict[str, Any]]) -> None:
    for group in groups[:_GROUPS]:
        count, elsewhere = len(group["cells"]), group["elsewhere"]
        beyond = f", and {len(elsewhere):,} elsewhere ({listed(elsewhere, 3)})" if elsewhere else ""
        print(f"Unresolved group: {count:,} of these cells ({group['description']}){beyond}.")
    if groups:
        more = f" There are {len(groups) - _GROUPS:,} more." if len(groups) > _GROUPS else ""
        print(f"The sort cannot tell the cells of such a group apart.{more}")


def _print_rows(table: "DataFrame") -> None:
    if table.empty:
        return
    labels = list(table.columns[: list(table.columns).index("mean")])
    if "gene_name" in labels and table["gene_name"].equals(table["gene"]):
        labels.remove("gene_name")
    header = ["mean", "interval", "others", "fold", "interval", "q", "enriched"]
    print()
    print_table(
        [*(label.replace("_", " ") for label in labels), *header],
        (
            [
                *(row[label] for label in labels),
                row["mean"],
                _interval(row["low"], row["high"]),
                row["other_mean"],
                row["fold"],
                _interval(row["fold_low"], row["fold_high"]),
                row["q_value"],
                "yes" if row["enriched"] else "no",
            ]
            for row in table.to_dict("records")
        ),
    )


def _interval(low: float, high: float) -> str:
    return f"{formatted(low)} to {formatted(high)}" if low == low else "no interval"
