"""`decon top`."""

from typing import TYPE_CHECKING, Annotated, Any

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import TopOptions
from decon.views.terminal import formatted, print_table
from decon_core.errors import listed

if TYPE_CHECKING:
    from pandas import DataFrame

_FURTHER = {"explained": "explained", "reference_departure": "log2 off reference"}
_ROWS, _GROUPS, _PAIRS = 20, 3, 10
_FOUND = {"higher": "enriched", "lower": "depleted", "both": "different"}
_REPEATED_LABELS = ("lineage", "cell")  # beside `name`


def command(results: str, /, *, options: Annotated[TopOptions | None, FLAGS] = None) -> None:
    """Rank the genes that differ between sets of cells or conditions, or say where a gene is on.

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
    print(_verdict(facts, chosen))
    if "pairs" in facts:
        _print_pairs(facts["pairs"])
    elif "overall" in facts:
        _print_places(facts)
        if facts["tested"] or facts["status"] == "all_zero":
            table = table[table["enriched"] & (table["overlaps"] == "")]
    elif facts.get("resolved"):
        _print_unresolved(facts.get("unresolved", []))
    if facts.get("resolved", True):
        _print_rows(table.iloc[: chosen.limit or _ROWS])
    if chosen.out:
        print(f"Wrote {chosen.out}")


def _verdict(facts: dict[str, Any], chosen: TopOptions) -> str:
    if nearest := facts.get("nearest"):
        return (
            "The gates cannot tell these cells apart from the others, so no gene is a discovery.\n"
            f"The smallest set that they do resolve is: {nearest['description']}."
            + ("" if chosen.against else "\nAdd --level group to ask about whole groups of cells.")
        )
    if not facts.get("resolved", True):
        return "The gates resolve none of these sets, so nothing was tested."
    if facts["tested"]:
        found = _FOUND["both" if chosen.scan else chosen.direction]
        return (
            f"{facts['enriched']:,} of {facts['tested']:,} are {found} at a false discovery rate "
            f"of {facts['fdr']:g}."
        )
    if facts.get("status", "ok") not in ("ok", "adjusted"):
        return f"Nothing was tested: the gene's status is '{facts['status'].replace('_', ' ')}'."
    return "Nothing was tested: that takes variances, from informed, ep or converged mcmc."


def _print_places(facts: dict[str, Any]) -> None:
    overall = facts["overall"]
    interval = _interval(overall["low"], overall["high"])
    print(f"Its average over all cells is {formatted(overall['mean'])} ({interval}).")
    if (departure := facts.get("reference_departure", -1)) >= 0:
        print(f"In a typical cell it is {2**departure:.1f}-fold from the reference's pattern.")
    if facts["best"]:
        print(f"Best description: {facts['best']}.")
    if facts["as_good"]:
        print(f"The measurements fit these about as well: {', '.join(facts['as_good'])}.")
    if facts["unconfirmed"]:
        print(f"They fit {facts['unconfirmed']} better, but the gates cannot confirm it.")


def _print_pairs(pairs: list[dict[str, Any]]) -> None:
    resolved = sum(pair["resolved"] for pair in pairs)
    print(f"The gates resolve {resolved:,} of the {len(pairs):,} pairs.")
    if leading := [pair for pair in pairs[:_PAIRS] if pair["higher"] + pair["lower"]]:
        print()
        print_table(
            ["lineage", "against", "genes higher", "genes lower"],
            ([pair[key] for key in ("lineage", "against", "higher", "lower")] for pair in leading),
        )


def _print_unresolved(groups: list[dict[str, Any]]) -> None:
    if groups:
        print("The cells on each line pass the same gates, so the data cannot tell them apart:")
    for group in groups[:_GROUPS]:
        count, others = len(group["cells"]), group["elsewhere"]
        size = f" ({count:,} cells)" * (count > 1)
        beyond = f"; and, outside your choice, {listed(others, 3)}" if others else ""
        print(f"  {group['description']}{size}{beyond}")
    if len(groups) > _GROUPS:
        print(f"  and {len(groups) - _GROUPS:,} more such groups")


def _print_rows(table: "DataFrame") -> None:
    if table.empty:
        return
    labels = list(table.columns[: list(table.columns).index("mean")])
    if "gene_name" in labels and table["gene_name"].equals(table["gene"]):
        labels.remove("gene_name")
    if "name" in labels:
        labels = [label for label in labels if label not in _REPEATED_LABELS]
    fit = [name for name in _FURTHER if name in table]
    header = ["mean", "interval", "others", "fold", "interval", "q", "discovery"]
    header += [_FURTHER[name] for name in fit]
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
                *(row[name] for name in fit),
            ]
            for row in table.to_dict("records")
        ),
    )


def _interval(low: float, high: float) -> str:
    return f"{formatted(low)} to {formatted(high)}" if low == low else "no interval"
