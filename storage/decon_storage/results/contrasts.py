"""Sets of cells in a published result: their averages and comparisons, read in blocks."""

from collections.abc import Iterator, Sequence

import numpy as np

from decon_core.analysis.contrasts import Contrasts, Pairs
from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Level, averaging
from decon_core.arrays import Bools, Floats, Ints
from decon_storage.results.published import Result


def compared(
    result: Result,
    pairs: Pairs,
    genes: Ints | None = None,
    exact: bool | Bools = False,
    sign: int = 0,
) -> Comparison:
    """Genes × pairs. Only those marked `exact` are computed again, which takes a while.

    A `sign` of 1 spares the genes whose first side is never the higher, and -1 the reverse.
    """
    blocks = compared_in_blocks(result, pairs, genes, exact, sign)
    return Comparison.joined([sides for _, sides in blocks])


def compared_in_blocks(
    result: Result,
    pairs: Pairs,
    genes: Ints | None = None,
    exact: bool | Bools = False,
    sign: int = 0,
) -> Iterator[tuple[slice, Comparison]]:
    """Some positions in `genes` at a time."""
    contrasts, start = contrasts_of(result, pairs, exact), 0
    for block in result.blocks(genes):
        yield slice(start, start + len(block)), contrasts.compared(result, block, sign)
        start += len(block)


def contrasts_of(result: Result, pairs: Pairs, exact: bool | Bools) -> Contrasts:
    is_mixed = "together" in result.estimate.attributes
    return Contrasts(
        result.regions, pairs, exact, has_covariances=result.has_covariances, is_mixed=is_mixed
    )


def averaged(result: Result, sets: Sequence[Bools], genes: Ints | None = None) -> Level:
    """Genes × sets, like `Result.averages`, but with true variances where the method can."""
    level, seen = result.averages(sets, genes), result.outline.seen
    pieced = [not result.regions.of(cells).is_stored for cells in sets]
    if result.has_covariances and any(pieced):
        weights = averaging(result.anatomy, np.array(sets)[pieced] & seen)
        variances = np.vstack([result.variances(block, weights) for block in result.blocks(genes)])
        bounds = level.sd[:, pieced]
        level.sd[:, pieced] = np.where(variances**0.5 < bounds, variances**0.5, bounds)
    return level


def group_levels(result: Result, genes: Ints) -> Level:
    """Genes × groups: the average over the cells of each."""
    groups = result.groups
    return averaged(result, list(groups.of_cell == np.arange(len(groups.sizes))[:, None]), genes)


def group_means(result: Result, genes: Ints) -> Floats:
    groups, weights = result.groups, result.anatomy.cell_weights
    return groups.totals(result.read(genes, "cell_mean") * weights) / groups.totals(weights)
