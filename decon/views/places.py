"""Where one gene is higher or lower: `decon top --gene`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pandas import DataFrame

from decon.views.rankings import Question
from decon_core.analysis.averages import GateAverages, of_genes
from decon_core.analysis.descriptions import CellSet, group_sets, natural_sets
from decon_core.analysis.enrichment import Comparison, Enrichment, RootComparison, compare
from decon_core.analysis.two_levels import two_level_misfits
from decon_core.arrays import Bools, Floats

if TYPE_CHECKING:
    from decon_core.analysis.conditions.changes import Changes

_SETS_AT_ONCE = 1024
_AS_GOOD = 6.0  # in chi-square: two descriptions that the data do not choose between
_MOST_NAMED = 3


def places_of(question: Question, gene: int, by_group: bool) -> tuple[DataFrame, dict[str, Any]]:
    """Every set in order, and the best description with its rivals."""
    result = question.result
    sets = _candidates(question, by_group)
    targets = [each.cells for each in sets]
    batches = (targets[at : at + _SETS_AT_ONCE] for at in range(0, len(sets), _SETS_AT_ONCE))
    sides = Comparison.joined([question.sides(batch, np.array([gene]))[0] for batch in batches])
    resolved = np.array(list(map(question.resolves, targets))).T
    if changes := question.changes(np.array([gene])):
        changes = changes.of_genes(slice(None))  # with only its own few sets
    found = _tested(question, changes, targets, sides, *(resolved & question.testable[gene]))
    misfit, flat = _misfits(question, changes, gene, targets)
    table = DataFrame(
        _labels(question, sets)
        | question.columns(sides, found)
        | {"resolved": resolved.any(axis=0), "explained": np.maximum(1 - misfit / flat, 0)}
    )
    # Among the discoveries, the set that accounts best for the measurements leads. There are many
    # more small sets than large ones, so a small one must fit a little better.
    misfit = misfit - 2 * np.log(table["cells"].to_numpy() / len(result.anatomy))
    order = found.order(question.fdr, question.direction)
    enriched = table["enriched"].to_numpy()
    rank = np.where(enriched, np.nan_to_num(misfit).round(6), np.inf)
    order = order[np.argsort(rank[order], kind="stable")]
    overlaps = _overlaps([sets[at] for at in order[enriched[order]]])
    table = table.take(order).reset_index(drop=True)
    table["overlaps"] = overlaps + [""] * (len(table) - len(overlaps))
    return table, _descriptions([sets[at] for at in order], misfit[order], enriched[order])


def _candidates(question: Question, by_group: bool) -> list[CellSet]:
    result = question.result
    groups = group_sets(result.groups)
    if by_group:
        return groups
    several = [each for each in groups if each.cells.sum() > 1 and result.anatomy.tree is None]
    return natural_sets(result.anatomy) + several


def _labels(question: Question, sets: list[CellSet]) -> dict[str, Any]:
    tree = question.result.anatomy.tree
    own = "lineage" if tree else "cell"
    names = [each.name if each.kind == own else "" for each in sets]
    labels = {
        "kind": [each.kind for each in sets],
        "name": [each.name for each in sets],
        own: names,
    }
    if tree:
        labels["terminal_name"] = [n and tree.terminal_name[tree.position[n]] for n in names]
    return labels | {"cells": [int(each.cells.sum()) for each in sets]}


def _tested(
    question: Question,
    changes: "Changes | None",
    targets: list[Bools],
    sides: Comparison,
    higher: Bools,
    lower: Bools,
) -> Enrichment:
    if not changes:
        return compare(RootComparison.of(sides), higher, lower, question.min_fold)
    from decon_core.analysis.conditions.folds import FoldPosterior

    posteriors = []
    for at, cells in enumerate(targets):
        if (higher[at] or lower[at]) and changes.places(cells):
            posteriors.append(FoldPosterior.of(changes, cells, sides[[at]]))
        else:
            posteriors.append(FoldPosterior.apart_only(changes, sides[[at]]))
    return FoldPosterior.joined(posteriors).enrichment(higher, lower, question.min_fold)


def _misfits(
    question: Question, changes: "Changes | None", gene: int, sets: list[Bools]
) -> tuple[Floats, float]:
    """The chi-square of the measurements about each set's own level or change, and about none."""
    if changes:
        return changes.misfits(np.array(sets) & question.result.outline.seen, question.sign)
    if question.versus:
        return np.full(len(sets), np.nan), np.nan
    averages = GateAverages.of(of_genes(question.result.problem, slice(gene, gene + 1)))
    return two_level_misfits(averages, sets, question.sign)


def _overlaps(enriched: list[CellSet]) -> list[str]:
    """For each, the name of a better one that shares cells with it."""
    distinct: list[CellSet] = []
    overlaps = []
    for each in enriched:
        better = next((other.name for other in distinct if (other.cells & each.cells).any()), "")
        overlaps.append(better)
        if not better:
            distinct.append(each)
    return overlaps


def _descriptions(sets: list[CellSet], misfit: Floats, enriched: Bools) -> dict[str, Any]:
    if not enriched.any():
        return {"best": None, "as_good": [], "unconfirmed": None}
    closest = int(np.nan_to_num(misfit, nan=np.inf).argmin())
    rivals = 1 + np.flatnonzero(enriched[1:] & (misfit[1:] < misfit[0] + _AS_GOOD))
    is_closer = misfit[closest] < misfit[0] / 2 - _AS_GOOD
    return {
        "best": str(sets[0]),
        "as_good": [str(sets[at]) for at in rivals[:_MOST_NAMED]],
        "unconfirmed": str(sets[closest]) if is_closer else None,
    }
