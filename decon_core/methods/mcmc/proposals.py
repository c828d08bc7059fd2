"""The sampler's random draws: Metropolis proposals, and the split of a sum among its cells.

A variable that sums n cells is Gamma(n k, 1), with k = 1 for exact data and 1/2 for noisy data, and
an error is N(0, 1). Given their sum, the n cells' shares are Dirichlet(k, …, k).

A flat array of variables or of draws holds each one's `ABREAST` chains side by side.
"""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.methods.mcmc.streams import gammas, mirror_of, uniforms
from decon_core.numerics.accelerate import kernel, subroutine
from decon_core.numerics.lanes import QUARTER

ABREAST = QUARTER

_MEDIAN = np.float32(np.log(2))  # of the exponential distribution
_WILDEST = 5  # standard deviations; from much further out a chain can take long to return


@subroutine
def propose(counts: Floats, owners: Ints, cell_shape: float, wild: bool, stream: Ints) -> Floats:
    """An offer for each variable, from its own distribution, or from a wider one if `wild`.

    A variable sums `counts` cells, or is an error if that is 0. `owners` names it once for each
    cell but its first.
    """
    offers = gammas(len(counts), cell_shape, stream)
    parts = gammas(len(owners) * ABREAST, cell_shape, stream)
    for index in range(len(owners)):
        for chain in range(ABREAST):
            offers[np.uint64(owners[index] * ABREAST + chain)] += parts[index * ABREAST + chain]
    if cell_shape != 1:  # the data are noisy, and half the square of an error has this shape too
        coins = uniforms(len(counts), stream)
        for index in range(len(counts)):
            offer, sign = offers[index], np.float32(1 if coins[index] < 0.5 else -1)
            offers[index] = offer if counts[index] else sign * np.sqrt(offer + offer)
    for index in range(len(counts) if wild else 0):
        if counts[index]:
            shape = counts[index] * cell_shape
            offers[index] = min(offers[index] ** 2 / (shape + 1), shape + _WILDEST * shape**0.5)
    return offers


@subroutine
def choose_halves(
    offers: Floats, values: Floats, counts: Floats, crossing: float, stream: Ints
) -> None:
    """Move each offer to an exponential variable across the median from the present value, with
    probability `crossing`, or else to the same side.

    Both halves have equal mass, so the offer stays reversible. Crossing makes successive draws
    negatively correlated (antithetic), so their mean settles sooner.
    """
    coins = uniforms(len(counts), stream)
    for index in range(len(counts)):
        offer, is_upper = offers[index], (values[index] < _MEDIAN) == (coins[index] < crossing)
        lower = abs(offer - _MEDIAN * np.floor(offer / _MEDIAN))
        offers[index] = offer if counts[index] != 1 else offer + _MEDIAN if is_upper else lower


@kernel
def split_among_cells(
    draws: Floats,
    start: Floats,
    unit: Floats,
    counts: Ints,
    cell_shape: float,
    cells: Ints,
    stream: Ints,
    found: Floats,
) -> None:
    """Share out an even number of draws × variables among the `cells` of each variable in turn.

    The draws are departures from `start`, and `found` (cells × draws) from equal shares of it.
    Each pair of draws is split by antithetic random numbers.
    """
    size, first = found.shape[1], 0
    sums, totals = np.empty(size, np.float32), np.empty(size, np.float32)
    for variable in range(len(counts)):
        count, scale = counts[variable], np.float32(unit[variable])
        series = found[cells[first]] if count == 1 else sums
        for draw in range(len(draws)):
            for chain in range(ABREAST):
                series[draw * ABREAST + chain] = draws[draw, variable * ABREAST + chain] * scale
        twins, first = cells[first : first + count], first + count
        if count == 1:
            continue
        totals.fill(0.0)
        for cell in twins:
            shares, mirror = found[cell], mirror_of(stream)
            even, odd = gammas(size // 2, cell_shape, stream), gammas(size // 2, cell_shape, mirror)
            for pair in range(len(draws) // 2):
                for chain in range(ABREAST):
                    shares[2 * pair * ABREAST + chain] = even[pair * ABREAST + chain]
                    shares[(2 * pair + 1) * ABREAST + chain] = odd[pair * ABREAST + chain]
            for index in range(size):
                totals[index] += shares[index]
        whole = np.float32(start[variable] * unit[variable])
        for cell in twins:
            shares, origin = found[cell], whole / np.float32(count)
            for index in range(size):
                shares[index] = shares[index] * (whole + sums[index]) / totals[index] - origin
