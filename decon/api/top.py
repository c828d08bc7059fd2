"""`decon.top`: the genes enriched in some cells, or the lineages enriched in one gene."""

from typing import Any

import numpy as np
from pandas import DataFrame

from decon.api.arguments import Location
from decon.views.options import TopOptions
from decon.views.rankings import Question, unresolved_groups
from decon_core.analysis.enrichment import Z95
from decon_core.errors import InputError
from decon_core.lineage.names import cells_named
from decon_flows.options import validated
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table
from decon_storage.results.published import Result
from decon_storage.store.folder import Store
from decon_storage.store.runs import find_run


def top(results: Location, /, **options: Any) -> DataFrame:
    """Rank every gene by its confident enrichment in a `lineage`, `tissue` or `cell`.

    With `gene`, rank every lineage by that gene's enrichment instead. The rows marked `enriched`
    come first, and are the discoveries at the false discovery rate `fdr`. The table's `attrs`
    hold the `question` in words, the counts `tested` and `enriched`, and either the `unresolved`
    groups of cells or the gene's `overall` mean and interval.

    Parameters
    ----------
    results
        The folder or URL that a run was written to.
    **options
        The options of `decon top`.
    """
    chosen = validated(TopOptions, options)
    out = Outputs(chosen, results=results).file(chosen.out, TABLE_FORMATS)
    question = _question(results, chosen)
    names = [*chosen.lineage, *chosen.tissue, *chosen.cell]
    if chosen.gene is not None and names:
        raise InputError("Give --gene, or else --lineage, --tissue or --cell, but not both.")
    if chosen.gene is not None:
        table, facts = _lineages(question, chosen.gene)
    elif names or question.versus:
        table, facts = _genes(question, chosen, " + ".join(names) or "all cells")
    else:
        raise InputError("Say where to look: give --lineage, --tissue, --cell, --versus or --gene.")
    facts |= {
        "method": question.result.method,
        "units": question.result.units,
        "fdr": chosen.fdr,
        "tested": int(table["q_value"].notna().sum()),
        "enriched": int(table["enriched"].sum()),
    }
    table = table.iloc[: chosen.limit]
    if out:
        write_table(table, out)
    table.attrs = facts
    return table


def _question(results: Location, chosen: TopOptions) -> Question:
    run = find_run(Store.open(results), chosen.run)
    condition, versus = chosen.condition, None
    if chosen.versus is not None:
        versus = Result.of(run, chosen.versus, chosen.method)
        rest = [name for name in run.plan["estimates"] if name != versus.condition]
        if not rest or condition == versus.condition:
            raise InputError("--versus needs a second condition, other than --condition.")
        if condition is None and len(rest) == 1:
            condition = rest[0]
    return Question(Result.of(run, condition, chosen.method), chosen.fdr, chosen.min_fold, versus)


def _genes(question: Question, chosen: TopOptions, name: str) -> tuple[DataFrame, dict[str, Any]]:
    result = question.result
    cells = cells_named(result.anatomy, chosen.lineage, chosen.tissue, chosen.cell)
    target = cells if cells.any() else ~cells
    for side in filter(None, (result, question.versus)):
        if not (target & side.outline.seen).any():
            where = f" of {side.condition}" if side.condition else ""
            raise InputError(f"No cell of {name} is in any sample{where}. Name other cells.")
    if question.versus is None and not (~target & result.outline.seen).any():
        raise InputError(f"{name} leaves no cells to compare with. Name a smaller part of it.")
    (table,) = question.genes_in([target])
    return table, {
        "question": f"Genes higher in {name}{_against(question)}",
        "unresolved": unresolved_groups(result, cells),
    }


def _lineages(question: Question, name: str) -> tuple[DataFrame, dict[str, Any]]:
    result = question.result
    gene = result.gene_index.one(name)
    overall = result.averages([result.outline.seen], np.array([gene]))
    values = (overall.mean, *overall.interval(Z95))
    return question.lineages_of(gene), {
        "question": f"Where {result.gene_names[gene]} is higher{_against(question)}",
        "status": str(result.status_names[gene]),
        "overall": {key: v.item() for key, v in zip(("mean", "low", "high"), values, strict=True)},
    }


def _against(question: Question) -> str:
    condition = question.result.condition
    if question.versus is not None:
        return f" in {condition} than in {question.versus.condition}"
    return " than in the other cells" + (f" of {condition}" if condition else "")
