"""`decon.top`: the genes that differ between sets of cells, or where one gene is expressed."""

from dataclasses import replace
from typing import Any

import numpy as np
from pandas import DataFrame

from decon.api.arguments import Results
from decon.api.keywords import takes
from decon.views.cell_types import mixture_run, rank
from decon.views.options import TopOptions
from decon.views.places import places_of
from decon.views.rankings import Question, unresolved_groups
from decon.views.scans import scan
from decon_core.analysis.descriptions import cells_called, describe
from decon_core.analysis.enrichment import Z95
from decon_core.arrays import Bools
from decon_core.errors import InputError
from decon_core.lineage.names import cells_named
from decon_flows.options import validated
from decon_storage.exports.gene_lists import GENE_LIST, write_gene_list
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table
from decon_storage.results.contrasts import averaged
from decon_storage.results.held import run_of
from decon_storage.results.published import Result
from decon_storage.store.runs import Run

Answer = tuple[DataFrame, dict[str, Any]]


@takes(TopOptions)
def top(results: Results, /, **options: Any) -> DataFrame:
    """Rank every gene by its confident enrichment in a `lineage`, `tissue`, `cell` or `type`.

    With `gene`, rank every lineage, left-right pair and tissue for that gene instead. The rows
    marked `enriched` come first, and are the discoveries at the false discovery rate `fdr`. The
    table's `attrs` hold the `question` in words, the counts `tested` and `enriched`, and whether
    the gates resolve the question (`resolved`) or else the smallest set that they do (`nearest`).
    """
    chosen = validated(TopOptions, options)
    is_about_sets = chosen.gene is not None
    formats = TABLE_FORMATS if is_about_sets else (*TABLE_FORMATS, GENE_LIST)
    out = Outputs(chosen, results=results).file(chosen.out, formats)
    run = run_of(results, chosen.run)
    if mixed := mixture_run(run, chosen):
        result: Result = mixed
        table, facts = rank(mixed, chosen)
    else:
        result, (table, facts) = _of_cells(run, chosen)
    counts = {
        "tested": int(table["q_value"].notna().sum()),
        "enriched": int(table["enriched"].sum()),
    }
    facts = {"method": result.method, "units": result.units, "fdr": chosen.fdr} | counts | facts
    table = table.iloc[: chosen.limit]
    if out and out.kind == GENE_LIST:
        write_gene_list(table["gene"][table["enriched"]].unique(), out)
    elif out:
        write_table(table, out)
    table.attrs = facts
    return table


def _of_cells(run: Run, chosen: TopOptions) -> tuple[Result, Answer]:
    names = [*chosen.lineage, *chosen.tissue, *chosen.cell]
    _check(chosen, names)
    question = _question(run, chosen)
    result = question.result
    cells = cells_named(result.anatomy, chosen.lineage, chosen.tissue, chosen.cell) | (not names)
    gene = None if chosen.gene is None else result.row_of(chosen.gene)
    if chosen.scan is not None:
        return result, _scan(question, chosen.scan, cells, gene)
    if gene is not None:
        return result, _places(question, gene, chosen.level == "group")
    return result, _genes(question, chosen, cells, " + ".join(names) or "all cells")


def _check(chosen: TopOptions, names: list[str]) -> None:
    is_scan, has_gene, has_versus = (
        v is not None for v in (chosen.scan, chosen.gene, chosen.versus)
    )
    faults = {
        "Say where to look: give --lineage, --tissue, --cell, --versus, --gene or --scan.": not (
            names or is_scan or has_gene or has_versus
        ),
        "Give --gene, or else --lineage, --tissue or --cell, but not both.": (
            has_gene and names and not is_scan
        ),
        "--against needs the cells to compare with it: give --lineage, --tissue or --cell.": (
            chosen.against and not names
        ),
        "Give only one of --against, --versus and --scan.": (
            bool(chosen.against) + has_versus + is_scan > 1
        ),
        "A scan compares lineages. Leave out --level.": is_scan and chosen.level,
    }
    for message, is_made in faults.items():
        if is_made:
            raise InputError(message)


def _question(run: Run, chosen: TopOptions) -> Question:
    condition, versus = chosen.condition, None
    if chosen.versus is not None:
        versus = Result.of(run, chosen.versus, chosen.method)
        rest = [name for name in run.plan["estimates"] if name != versus.condition]
        if not rest or condition == versus.condition:
            raise InputError("--versus needs a second condition, other than --condition.")
        if condition is None and len(rest) == 1:
            condition = rest[0]
    result = Result.of(run, condition, chosen.method)
    return Question(result, chosen.fdr, chosen.min_fold, versus, chosen.direction)


def _genes(question: Question, chosen: TopOptions, cells: Bools, name: str) -> Answer:
    result, groups, others = question.result, question.result.groups, "the other cells"
    _check_seen(result, cells, name)
    if chosen.level == "group":
        cells = groups.spanned(cells)
        name = describe(result.anatomy, cells)
    if chosen.against:
        others = " + ".join(chosen.against)
        single = bool(chosen.cell) and not chosen.lineage
        against = np.any([cells_called(result.anatomy, each, single) for each in chosen.against], 0)
        _check_seen(result, against, others)
        if chosen.level == "group":
            against = groups.spanned(against)
            others = describe(result.anatomy, against)
        # Cells on both sides count for the first, unless the second lies wholly within it.
        if (cells & ~against).any() and not (against & ~cells).any():
            cells, name = cells & ~against, f"the rest of {name}"
        elif (cells & against).any():
            others = f"the rest of {others}"
        question = replace(question, against=against)
    if question.versus is not None:
        _check_seen(question.versus, question.other_side(cells), name)
    elif not (question.other_side(cells) & groups.seen).any():
        raise InputError(f"{name} leaves no cells to compare with. Name a smaller part of it.")
    (table,) = question.genes_in([cells])
    return table, {
        "question": f"Genes {_compared(question, f' in {name}', others)}",
        "unresolved": [] if cells.all() else unresolved_groups(result, cells),
        **_resolution(question, cells),
    }


def _check_seen(result: Result, cells: Bools, name: str) -> None:
    if not (cells & result.outline.seen).any():
        where = f" of {result.condition}" if result.condition else ""
        raise InputError(f"No cell of {name} is in any sample{where}. Name other cells.")


def _resolution(question: Question, cells: Bools) -> dict[str, Any]:
    if any(question.resolves(cells)):
        return {"resolved": True, "nearest": None}
    anatomy, nearest = question.result.anatomy, question.nearest(cells)
    members = np.array(anatomy.cells)[nearest].tolist()
    return {
        "resolved": False,
        "nearest": {"description": describe(anatomy, nearest), "cells": members},
    }


def _places(question: Question, gene: int, by_group: bool) -> Answer:
    result = question.result
    overall = averaged(result, [result.outline.seen], np.array([gene]), exact=False)
    values = (overall.mean, *overall.interval(Z95))
    table, facts = places_of(question, gene, by_group)
    return table, facts | {
        "question": f"Where {result.gene_names[gene]} is {_compared(question)}",
        "resolved": bool(table["resolved"].any()),
        "status": str(result.status_names[gene]),
        **{name: float(values[gene]) for name, values in result.departures.items()},
        "overall": {key: v.item() for key, v in zip(("mean", "low", "high"), values, strict=True)},
    }


def _scan(question: Question, kind: str, within: Bools, gene: int | None) -> Answer:
    result = question.result
    table, facts = scan(question, kind, within, gene)
    subject = "Genes that differ" if gene is None else f"Where {result.gene_names[gene]} differs"
    pairs = {"sisters": "sister lineages", "left-right": "left and right lineages"}[kind]
    where = f", in {result.condition}" if result.condition else ""
    resolved = any(pair["resolved"] for pair in facts["pairs"])
    return table, facts | {"question": f"{subject} between {pairs}{where}", "resolved": resolved}


def _compared(question: Question, place: str = "", others: str = "the other cells") -> str:
    how = "higher or lower" if question.direction == "both" else question.direction
    condition = question.result.condition
    if question.versus is not None:
        return f"{how}{place} in {condition} than in {question.versus.condition}"
    return f"{how}{place} than in {others}" + (f", in {condition}" if condition else "")
