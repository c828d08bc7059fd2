"""Lone outliers among a gene's replicates.

Values are compared as `log(total + c)`, with c the level at which counting noise equals the
relative noise. The variance is then about the same at every level.
"""

from collections.abc import Iterator

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.missing import known_sum
from decon_core.problem import Design

_FEWEST_REPLICATES = 3  # of two that disagree, either may be the outlier
_FAR = 6.0  # standard deviations from the replicates' median
_LEAST_FOLD = 2.0
_FLOOR = 0.02  # of the gene's average: differences among lower values do no harm
_TIMES_FURTHER = 3.0  # than any other replicate


def _replicate_sets(design: Design) -> Iterator[Ints]:
    assert design.noise is not None
    labels = np.where(design.sizes > 0, design.noise.replicate, -1)
    for label in np.unique(labels[labels >= 0]):
        if len(samples := np.flatnonzero(labels == label)) >= _FEWEST_REPLICATES:
            yield samples


def without_outliers(totals: Floats, design: Design) -> tuple[Floats, Bools]:
    """Totals (genes × samples) with each lone outlier replaced by the mean of its replicates.

    Also gives where they were. A set of replicates with a missing value is left as it is.
    """
    outliers = np.zeros(totals.shape, dtype=bool)
    if design.noise is None or next(_replicate_sets(design), None) is None:
        return totals, outliers
    cleaned = totals.copy()
    floor = _FLOOR * known_sum(totals, axis=1) / design.sizes.sum()
    for samples in _replicate_sets(design):
        sizes = design.sizes[samples]
        averages = totals.T[samples] / sizes[:, None]
        relative = design.noise.dispersion.diagonal()[samples].max()
        read = (design.noise.read_size[samples] / sizes).max()
        offset, far = read / max(relative, 1e-4) + floor, _FAR * np.sqrt(relative)
        # No value is further from the median than the highest is from the lowest.
        reach = (averages.min(axis=0) + offset) * np.exp(0.99 * far)
        genes = np.flatnonzero(averages.max(axis=0) + offset > reach)
        averages, offset = averages.T[genes], offset[genes, None]
        centre = np.median(averages, axis=1, keepdims=True)
        with np.errstate(all="ignore"):
            gaps = abs(np.log((averages + offset) / (centre + offset)))
        worst = np.nan_to_num(gaps).argmax(axis=1)
        second, first = np.sort(gaps, axis=1)[:, -2:].T
        value = averages[np.arange(len(genes)), worst]
        others = (averages.sum(axis=1) - value) / (len(samples) - 1)
        lone = first > np.maximum(far, _TIMES_FURTHER * second)
        lone &= np.maximum(value, others) > _LEAST_FOLD * np.minimum(value, others)
        outliers[genes[lone], samples[worst[lone]]] = True
        cleaned[genes[lone], samples[worst[lone]]] = (others * sizes[worst])[lone]
    return cleaned, outliers
