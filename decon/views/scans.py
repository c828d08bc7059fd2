"""Every gene in every pair of sisters, or of left-right partners: `decon top --scan`."""

from typing import Any

import numpy as np
from pandas import DataFrame

from decon.views.rankings import Question
from decon_core.analysis.descriptions import left_right_pairs, sister_pairs
from decon_core.analysis.enrichment import (
    Comparison,
    Enrichment,
    RootComparison,
    benjamini_hochberg,
)
from decon_core.arrays import Bools, Ints
from decon_core.errors import InputError
from decon_storage.results.contrasts import compared_in_blocks

PAIRS = {"sisters": sister_pairs, "left-right": left_right_pairs}


def scan(
    question: Question, kind: str, within: Bools, gene: int | None
) -> tuple[DataFrame, dict[str, Any]]:
    """The discoveries, or for one gene every test, with the higher side as `lineage`.

    One false discovery rate covers the whole scan. The facts list each pair in `pairs`.
    """
    result = question.result
    pairs = [
        pair for pair in PAIRS[kind](result.anatomy) if within[pair[0].cells | pair[1].cells].all()
    ]
    if not pairs:
        raise InputError(
            f"There are no {kind} pairs to scan. That takes a lineage tree, for left-right with "
            "its partners, and cells that hold both sides of a pair."
        )
    # Each pair stands twice, once with either side as the higher.
    claims = [*pairs, *((other, one) for one, other in pairs)]
    resolves = result.groups.resolves_each_way
    higher, lower = np.array([resolves(one.cells, other.cells) for one, other in pairs]).T
    shown = np.append(higher, lower)
    asked = np.flatnonzero(higher | lower)
    genes = np.arange(len(result.genes)) if gene is None else np.array([gene])
    tests, p_values, kept, candidates = 0, [], [], []
    cells = [(pairs[at][0].cells, pairs[at][1].cells) for at in asked]
    for rows, sides in compared_in_blocks(result, cells, genes, exact=True):
        testable = question.testable[genes[rows], None]
        p_value = RootComparison.of(sides).p_values(
            question.min_fold, testable & higher[asked], testable & lower[asked]
        )
        tests += int((~np.isnan(p_value)).sum())
        row, column = np.nonzero((p_value <= question.fdr) | (gene is not None))
        p_values.append(p_value[row, column])
        kept.append(sides[row, column])
        candidates.append(np.array([rows.start + row, column]))
    row, column = np.hstack(candidates)
    q_values = benjamini_hochberg(np.concatenate(p_values), tests)
    listed = (q_values <= question.fdr) | (gene is not None)
    row, column, q_values = row[listed], column[listed], q_values[listed]
    sides = Comparison.joined(kept)[listed]
    is_lower = sides.here.mean < sides.there.mean
    sides, claim = sides.swapped(is_lower), asked[column] + len(pairs) * is_lower
    found = Enrichment(sides.fold, *RootComparison.of(sides).fold_interval(), q_values)
    names = np.array([(one.name, other.name) for one, other in claims], dtype=object)
    labels = {
        "gene": np.array(result.genes, dtype=object)[genes[row]],
        "gene_name": np.array(result.gene_names, dtype=object)[genes[row]],
        "lineage": names[claim, 0],
        "against": names[claim, 1],
    }
    table = DataFrame(labels | question.columns(sides, found))
    counts = np.bincount(claim[table["enriched"]], minlength=len(claims))
    table = table.take(found.order(question.fdr, "higher"))
    facts = {"tested": tests, "pairs": _summary(names, shown, counts)}
    return table.reset_index(drop=True), facts


def _summary(names: np.ndarray, shown: Bools, counts: Ints) -> list[dict[str, Any]]:
    half = len(names) // 2
    rows = [
        {
            "lineage": names[at, 0],
            "against": names[at, 1],
            "resolved": bool(shown[at] or shown[half + at]),
            "higher": int(counts[at]),
            "lower": int(counts[half + at]),
        }
        for at in range(half)
    ]
    return sorted(rows, key=lambda row: -row["higher"] - row["lower"])
