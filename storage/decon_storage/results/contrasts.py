"""Pairs of sets of cells in a published result, with the correlation of their errors."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Level, Region, averages, averaging
from decon_core.arrays import Bools, Floats, Ints
from decon_storage.results.published import Result

Pairs = Sequence[tuple[Bools, Bools]]


def compared(result: Result, pairs: Pairs, genes: Ints | None = None) -> Comparison:
    """Genes × pairs."""
    return Comparison.joined([sides for _, sides in compared_in_blocks(result, pairs, genes)])


def compared_in_blocks(
    result: Result, pairs: Pairs, genes: Ints | None = None
) -> Iterator[tuple[slice, Comparison]]:
    """Some positions in `genes` at a time."""
    sets = [pair[side] for side in (0, 1) for pair in pairs]
    regions = [Region.of(result.anatomy, cells, result.outline.seen) for cells in sets]
    start = 0
    for block in result.blocks(genes):
        both = averages(regions, partial(result.read, block), len(block))
        here, there = both[:, : len(pairs)], both[:, len(pairs) :]
        yield slice(start, start + len(block)), Comparison(here, there, -np.ones_like(here.mean))
        start += len(block)


def group_levels(result: Result, genes: Ints) -> Level:
    """Genes × groups: the average over the cells of each."""
    groups = result.groups
    return result.averages(list(groups.of_cell == np.arange(len(groups.sizes))[:, None]), genes)


def group_means(result: Result, genes: Ints) -> Floats:
    groups = result.groups
    weights = averaging(result.anatomy, np.ones(len(result.anatomy), dtype=bool))
    return groups.totals(result.read(genes, "cell_mean") * weights) / groups.totals(weights)
