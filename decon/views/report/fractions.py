"""What the report says of a run on sorted fractions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decon.views.report.budget import has_room_for
from decon.views.report.checks import Check, Verdict
from decon.views.report.packing import Packer
from decon.views.report.page import Content, View, plain, room_for_values
from decon.views.report.paragraph import fractions_paragraph, references_of
from decon.views.report.places import Places
from decon.views.report.profiles import profiles_view
from decon.views.report.values import is_bounded, matrix_of, reference_departure
from decon_core.methods.base import Status
from decon_storage.inputs.worm.genes import other_names
from decon_storage.results.published import Result
from decon_storage.store.runs import Run

_SCRIPTS = (
    *("anatomy", "tree_geometry", "tree", "tree_controls", "gene_charts", "gene"),
    *("rankings", "similar", "clusters", "checks", "fractions"),
)
_DIAGNOSTICS = {
    "ess": "Effective sample size in a gene's worst cell (higher is better)",
    "rhat": "Split R-hat in a gene's worst cell (1 is best)",
}
_BINS, _STRONG = 30, 0.75


def fractions_content(run: Run, methods: Sequence[str], fdr: float, most_bytes: float) -> Content:
    """With no `methods` named, the page holds the best one and as many more as it has room for."""
    conditions = list(run.plan["estimates"])
    best = Result.of(run, conditions[0]).method
    every_method = list(dict.fromkeys([best, *run.estimates(conditions[0])]))
    named = list(dict.fromkeys(Result.of(run, conditions[0], name).method for name in methods))
    results = [[Result.of(run, name, method) for method in every_method] for name in conditions]
    leading = [each[0] for each in results]
    places = [Places(result.groups) for result in leading]
    checks, first = list(map(Check.of, leading)), leading[0]
    data: dict[str, Any] = {
        "ids": first.genes,
        "names": first.gene_names if run.plan["gene_names"] else None,
        "otherNames": _other_names(first),
        "firstGene": _example_gene(first),
        "units": first.units,
        "fdr": fdr,
        "conditions": conditions,
        "designs": [
            each.for_page() | {"samples": result.outline.samples}
            for each, result in zip(places, leading, strict=True)
        ],
        "checks": [check.samples for check in checks],
        "endings": [_endings(result) for each in results for result in each],
    }
    profiles = list(map(profiles_view, leading))
    views: list[View] = []
    left_out = {
        method: f"{method} is not in this file, which was made with --method {' '.join(named)}."
        for method in every_method
        if named and method not in named
    }
    for method in named or every_method:
        at = every_method.index(method)
        more = [*views, *map(_view, (each[at] for each in results), places)]
        room = room_for_values(data, more + profiles, most_bytes)
        if named or not views or has_room_for([view.packer for view in more + profiles], room):
            views = more
        else:
            left_out[method] = (
                f"{method} is not in this file, to keep it under {most_bytes / 1e6:g} MB. To add "
                f"it, run decon report with a larger --max-size, or with --method {method}."
            )
    data |= {
        "methods": [m for m in named or every_method if m not in left_out],
        "leftOut": left_out,
    }
    paragraph = fractions_paragraph(results, fdr)
    text = {
        "cells": len(first.anatomy),
        "has_tree": first.anatomy.tree is not None,
        "has_reference": "reference_agreement" in checks[0].samples[0],
        "condition_pairs": [(name, name) for name in conditions],
        "checks": checks,
        "verdict": Verdict.of(checks),
        "paragraph": paragraph,
        "references": references_of(paragraph),
        "settings": {each.method: each.estimate.attributes["settings"] for each in results[0]},
        "attributes": first.estimate.attributes,
    }
    return Content("fractions.html", _SCRIPTS, text, data, {"views": views, "profiles": profiles})


def _view(result: Result, places: Places) -> View:
    details: dict[str, Any] = {
        "condition": result.condition,
        "method": result.method,
        "label": result.label,
    }
    details |= {"status": "".join(map(str, result.status.tolist()))}
    details["departure"] = None if (folds := reference_departure(result)) is None else plain(folds)
    details["isBounded"] = is_bounded(result)
    return View(Packer(matrix_of(result, places)), details)


def _other_names(result: Result) -> list[list[str]]:
    """WormBase's names of each gene, but for those that the page already has."""
    own = list(zip(result.genes, result.gene_names, strict=True))
    lists = (
        ["" if name in known else name for name, known in zip(names, own, strict=True)]
        for names in other_names(result.genes)
    )
    return [names for names in lists if any(names)]


def _example_gene(result: Result) -> int:
    """The page opens on the gene that differs most between samples, among the strong ones."""
    observed = np.nan_to_num(result.estimate.read("observed"))
    level = observed.mean(axis=1)
    is_strong = result.testable & (level > 0) & (level >= np.quantile(level, _STRONG))
    return int((observed.std(axis=1) / np.where(is_strong, level, np.inf)).argmax())


def _endings(result: Result) -> dict[str, Any]:
    """How the genes' calculations ended."""
    troubled = np.flatnonzero(result.status >= Status.NOT_CONVERGED)
    histograms = []
    for name in _DIAGNOSTICS:
        if name in result.estimate.plan["variables"]:
            values = result.estimate.read(name)
            counts, edges = np.histogram(values[np.isfinite(values)], _BINS)
            histograms.append([_DIAGNOSTICS[name], edges.tolist(), counts.tolist()])
    return {
        "label": result.label,
        "counts": np.bincount(result.status, minlength=len(Status)).tolist(),
        "troubled": np.column_stack([troubled, result.status[troubled]]).tolist(),
        "histograms": histograms,
    }
