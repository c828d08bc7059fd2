"""Sets of cells in a published result: their averages and comparisons, read in blocks."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from decon_core.analysis.contrasts import Contrasts, Moments, Pairs
from decon_core.analysis.enrichment import Comparison
from decon_core.analysis.regions import Averages, Level, averaging
from decon_core.arrays import Bools, Floats, Ints
from decon_storage.results.cores import over_blocks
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
    contrasts = contrasts_of(result, pairs, exact)
    work = partial(contrasts.compared, sign=sign)
    return over_blocks(result, work, genes, recomputes=len(contrasts.weights) > 0)


def contrasts_of(result: Result, pairs: Pairs, exact: bool | Bools) -> Contrasts:
    is_mixed = "together" in result.estimate.attributes
    return Contrasts(
        result.regions, pairs, exact, has_covariances=result.has_covariances, is_mixed=is_mixed
    )


def averaged(
    result: Result, sets: Sequence[Bools], genes: Ints | None = None, exact: bool = True
) -> Level:
    """Genes × sets of cells. Cells that are in no sample are left out.

    With `exact`, the variance of a set that is not stored is computed again, and else bounded.
    """
    return Level.joined([level for _, level in averaged_in_blocks(result, sets, genes, exact)])


def averaged_in_blocks(
    result: Result, sets: Sequence[Bools], genes: Ints | None = None, exact: bool = True
) -> Iterator[tuple[slice, Level]]:
    regions = list(map(result.regions.of, sets))
    pieced = [exact and result.has_covariances and not region.is_stored for region in regions]
    weights = averaging(result.anatomy, np.array(sets)[pieced] & result.outline.seen)
    averages = Averages(regions)

    def work(moments: Moments, block: Ints) -> Level:
        level = averages.of(partial(moments.read, block), len(block))
        sds, bounds = moments.variances(block, weights) ** 0.5, level.sd[:, pieced]
        level.sd[:, pieced] = np.where(sds < bounds, sds, bounds)
        return level

    return over_blocks(result, work, genes, recomputes=any(pieced))


def group_levels(result: Result, genes: Ints) -> Level:
    """Genes × groups: the average over the cells of each."""
    return averaged(result, list(result.groups.members), genes)


def group_means(result: Result, genes: Ints) -> Floats:
    groups, weights = result.groups, result.anatomy.cell_weights
    return groups.totals(result.read(genes, "cell_mean") * weights) / groups.totals(weights)
