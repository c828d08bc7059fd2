"""The sampler's random draws: Metropolis proposals, and the split of a sum among its cells.

A variable that sums n cells is Gamma(n k, 1), with k = 1 for exact data and 1/2 for noisy data, and
an error is N(0, 1). Given their sum, the n cells' shares are Dirichlet(k, …, k).
"""

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.numerics.accelerate import kernel
from decon_core.numerics.lanes import LANES, load, log, store

_MEDIAN = np.log(2)  # of the exponential distribution
_CROSSING = np.log(8)  # so seven offers in eight cross; all would lock cells in step


@kernel
def _gammas(count: int, shape: float, random: np.random.Generator) -> Floats:
    """At least `count` draws, in single precision. The shape is 1 or 1/2."""
    values = np.empty(count + -count % LANES, np.float32)
    if shape != 1:
        for index in range(count):
            values[index] = random.standard_normal() ** 2 / 2
        return values
    for index in range(len(values) // 2):  # a double has the bits for two uniform draws
        bits = np.int64(random.random() * 2.0**52)
        values[2 * index], values[2 * index + 1] = bits >> 26, bits & (1 << 26) - 1
    for lane in range(0, len(values), LANES):
        store(values, lane, 1e-8 - log((load(values, lane) + 0.5) * 2.0**-26))
    return values


@kernel
def propose(
    counts: Ints,
    cell_shape: float,
    redrawn: Ints,
    visits: Ints,
    wild: bool,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """For each visit, the value offered, and the loss of log density that will be allowed."""
    needed = 0
    for row in visits:
        needed += counts[redrawn[row]] if redrawn[row] < len(counts) else 0
    offers, parts, used = np.empty(len(visits)), _gammas(needed, cell_shape, random), 0
    for index in range(len(visits)):
        variable = redrawn[visits[index]]
        if variable >= len(counts):
            offers[index] = random.standard_normal()
            continue
        offer, stop = np.float64(parts[used]), used + counts[variable]
        while (used := used + 1) < stop:
            offer += parts[used]
        offers[index] = offer**2 / (counts[variable] * cell_shape + 1) if wild else offer
    return offers, _gammas(len(visits), 1.0, random)


@kernel
def _in_half(draw: float, is_upper: bool) -> float:
    """An exponential draw made into one from above the median, or from below it."""
    return draw + _MEDIAN * (1.0 if is_upper else -np.floor(draw / _MEDIAN))


@kernel
def make_antithetic(
    offers: Floats, values: Floats, counts: Ints, redrawn: Ints, random: np.random.Generator
) -> None:
    """Move most first offers to exponential variables across the median from the present value.

    Both halves have equal mass, so the offer stays reversible; and successive draws become
    negatively correlated, so their mean settles sooner.
    """
    coins = _gammas(len(redrawn), 1.0, random)
    for row in range(len(redrawn)):
        variable = np.uint64(redrawn[row])
        if variable < len(counts) and counts[variable] == 1:
            is_upper = (values[variable] < _MEDIAN) == (coins[row] < _CROSSING)
            offers[row] = _in_half(offers[row], is_upper)


@kernel
def _fill_with_series(series: Floats, shape: float, random: np.random.Generator) -> None:
    """Gamma draws, which if exponential mostly alternate about their median."""
    count = len(series)
    draws = _gammas(2 * count if shape == 1 else count, shape, random)
    is_upper = random.random() < 0.5
    for index in range(count):
        series[index] = draws[index]
        if shape == 1:
            is_upper ^= draws[count + index] < _CROSSING
            series[index] = _in_half(series[index], is_upper)


@kernel
def split_among_cells(
    draws: Floats,
    unit: Floats,
    counts: Ints,
    cell_shape: float,
    cells: Ints,
    random: np.random.Generator,
    found: Floats,
) -> None:
    count, first = draws.shape[1], 0
    totals = np.empty(count)
    for variable in range(len(counts)):
        stop = first + counts[variable]
        totals.fill(0.0)
        for index in range(first, stop):
            shares = found[cells[index]]
            if counts[variable] > 1:
                _fill_with_series(shares, cell_shape, random)
            else:
                shares.fill(1.0)
            for draw in range(count):
                totals[draw] += shares[draw]
        for index in range(first, stop):
            shares = found[cells[index]]
            for draw in range(count):
                shares[draw] *= draws[variable, draw] * unit[variable] / totals[draw]
        first = stop
