"""What the report says of a run on sorted fractions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decon.views.figures.colours import EXPRESSION_COLOURS, PALETTE
from decon.views.rankings import Question, lineage_cells, unresolved_groups
from decon.views.report.page import Content
from decon.views.report.shards import View
from decon_core.analysis.enrichment import Z95
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.layout import TreeLayout, founders, is_timed, landmarks
from decon_core.methods.base import Status
from decon_storage.results.published import Result
from decon_storage.store.estimate import Estimate
from decon_storage.store.runs import Run

_TOP_GENES, _MOST_FOUNDERS, _MOST_TROUBLED, _MOST_GROUPS, _BINS = 10, 40, 30, 8, 30
_DIAGNOSTICS = {"ess": "Effective sample size, worst cell", "rhat": "Split R-hat, worst cell"}


def fractions_content(run: Run, methods: Sequence[str], fdr: float) -> Content:
    conditions = list(run.plan["estimates"])
    shown: Sequence[str | None] = methods or (None,)
    results = [Result.of(run, name, method) for name in conditions for method in shown]
    everything = [Result.of(run, name, each) for name in conditions for each in run.estimates(name)]
    first = results[0]
    enriched = [_enriched(result, fdr) for result in results]
    leaders = (group["genes"][0] for group in enriched[0] if group["genes"])
    best = max(leaders, key=lambda gene: gene["fold_low"], default=None)
    text = {
        "first": first,
        "fdr": fdr,
        "enriched": enriched,
        "designs": {name: _design(Result.of(run, name)) for name in conditions},
        "convergence": [_convergence(result) for result in everything],
    }
    data = {
        "ids": first.genes,
        "names": first.gene_names if run.plan["gene_names"] else None,
        "firstGene": first.genes.index(best["gene"]) if best else int(first.testable.argmax()),
        "units": first.units,
        "z": Z95,
        "colours": EXPRESSION_COLOURS,
        "palette": PALETTE,
        "cells": first.anatomy.cells,
        "tissues": first.anatomy.tissues,
        "tree": _tree(first.anatomy),
        "histograms": [each for result in everything for each in _histograms(result)],
    }
    return Content("fractions.html", text, data, list(map(_view, results)))


def _view(result: Result) -> View:
    anatomy, samples = result.anatomy, np.arange(len(result.outline.samples))
    dividing = np.flatnonzero(~anatomy.tree.is_terminal) if anatomy.tree else np.arange(0)
    positions = {
        "cell": np.arange(len(anatomy)),
        "lineage": dividing,  # the others repeat their one cell
        "tissue": np.arange(len(anatomy.tissues)),
    }
    columns = {
        f"{level}_{moment}": at
        for level, at in positions.items()
        for moment in ("mean", "variance")
    }
    columns |= {"observed": samples, "fitted": samples}
    return View(result.label, result.estimate, columns, {"samples": result.outline.samples})


def _tree(anatomy: Anatomy) -> dict[str, Any] | None:
    if (tree := anatomy.tree) is None:
        return None
    cell = np.full(len(tree), -1)
    cell[anatomy.node] = np.arange(len(anatomy))
    arrays = vars(TreeLayout.of(tree, is_timed(tree))) | {
        "cell": cell,
        "parent": tree.parent,
        "stop": tree.stop,
        "dies": tree.dies.astype(int),
        "landmark": landmarks(tree).astype(int),
    }
    return {name: values.tolist() for name, values in arrays.items()} | {
        "names": tree.names,
        "terminalNames": tree.terminal_name,
        "tissues": tree.tissue,
        "timed": is_timed(tree),
    }


def _enriched(result: Result, fdr: float) -> list[dict[str, Any]]:
    """The leading genes of each founder and tissue."""
    anatomy = result.anatomy
    if anatomy.tree is None:
        return []
    targets = {
        ("Founder", anatomy.lineages[node]): lineage_cells(anatomy, node)
        for node in founders(anatomy.tree)[:_MOST_FOUNDERS]
    } | {("Tissue", name): anatomy.tissue_of == at for at, name in enumerate(anatomy.tissues)}
    tables = Question(result, fdr).genes_in(list(targets.values()))
    return [
        {
            "kind": kind,
            "name": name,
            "cells": int(target.sum()),
            "tested": table["q_value"].notna().any(),
            "count": int(table["enriched"].sum()),
            "genes": table[table["enriched"]].head(_TOP_GENES).to_dict("records"),
        }
        for ((kind, name), target), table in zip(targets.items(), tables, strict=True)
    ]


def _design(result: Result) -> dict[str, Any]:
    seen = result.outline.seen
    groups = unresolved_groups(result, seen)
    return {
        "quality": result.run.summary["quality"][result.condition],
        "unseen": int((~seen).sum()),
        "classes": int(seen.sum()) - sum(len(group["cells"]) - 1 for group in groups),
        "unresolved": groups[:_MOST_GROUPS],
    }


def _convergence(result: Result) -> dict[str, Any]:
    troubled = np.flatnonzero(result.status >= Status.NOT_CONVERGED)
    return {
        "label": result.label,
        "counts": np.bincount(result.status, minlength=len(Status)).tolist(),
        "settings": result.estimate.attributes["settings"],
        "troubled": [(result.genes[at], result.gene_names[at]) for at in troubled[:_MOST_TROUBLED]],
        "more": max(len(troubled) - _MOST_TROUBLED, 0),
    }


def _histograms(result: Result) -> list[dict[str, Any]]:
    return [
        {"title": f"{title} ({result.label})", **_histogram(result.estimate, name)}
        for name, title in _DIAGNOSTICS.items()
        if name in result.estimate.plan["variables"]
    ]


def _histogram(estimate: Estimate, name: str) -> dict[str, Any]:
    values = estimate.read(name)
    counts, edges = np.histogram(values[np.isfinite(values)], _BINS)
    return {"x": ((edges[1:] + edges[:-1]) / 2).tolist(), "y": counts.tolist()}
