"""From a sorting and its measurements to the problem that every method solves.

The design is `A = membership × weight × RNA content`. Totals have the mean `A x`; values per
million have `A x / A 1`, and are multiplied by `A 1` to make them totals.
"""

from dataclasses import dataclass, replace

import numpy as np

from decon_core.arrays import Bools, Floats
from decon_core.lineage.anatomy import Anatomy
from decon_core.measurement.composition import Signatures
from decon_core.measurement.dispersion import DEFAULT_VARIATION, Dispersion, estimate_dispersion
from decon_core.measurement.libraries import WHOLE_TABLE, library_sizes
from decon_core.measurement.rna_content import rna_content
from decon_core.measurement.shares import Share, ShareEvidence, strongest
from decon_core.measurement.sorting import Sorting, with_purity
from decon_core.numerics.missing import known_sum
from decon_core.problem import Design, Problem

_MOST_GENES = 50_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """A problem, and what was learnt on the way to it.

    `dispersion` is None for exact data. `content` is the factor that the gates' shares put on
    each cell's weight, and `read_size` is one read in the units of the result. `composition` is
    the types' shares of each sample, if the sorting was estimated from a reference's `signatures`.
    """

    problem: Problem
    sorting: Sorting
    libraries: Floats
    read_size: Floats
    dispersion: Dispersion | None
    shares: list[Share]
    content: Floats
    purity_per_cell: bool
    composition: Floats | None = None
    signatures: Signatures | None = None


def calibrate(
    sorting: Sorting,
    anatomy: Anatomy,
    genes: tuple[str, ...],
    values: Floats,
    units: str,
    variation: float | None = None,
    purity_per_cell: bool | None = None,
    uncounted: Bools | None = None,
    overwrite: bool = False,
) -> Calibration:
    """`values` are genes × samples in `units`. None leaves a setting to be estimated.

    `uncounted` marks the genes that stay out of the library sizes. With `overwrite`, `values`
    become the problem's totals, which spares a copy.
    """
    relative = units != "totals"
    values = values if overwrite else values.astype(float)
    libraries, read_size = scale(values, units, uncounted)
    replicate, batch = sorting.replicate, sorting.batch
    if variation is not None:
        dispersion = Dispersion.stated(variation, batch, "given")
    elif len(sorting.first) == len(replicate):
        dispersion = Dispersion.stated(DEFAULT_VARIATION, batch, "assumed")
    else:
        sampled = values[strongest(known_sum(values, axis=1), _MOST_GENES)]
        dispersion = estimate_dispersion(sampled, read_size, replicate, batch)
    noise = dispersion.noise(read_size, replicate, batch)
    shares: list[Share] = []
    if relative:
        evidence = ShareEvidence(sorting, values, noise)
        if purity_per_cell is None:
            purity_per_cell = evidence.purity_is_per_cell()
        shares = evidence.shares(purity_per_cell)
    content = rna_content(sorting, shares)
    weights = sorting.weights * content
    per_cell = bool(purity_per_cell)
    matrix = with_purity(sorting.membership, weights, sorting.purity, per_cell) * weights
    per_unit = matrix.sum(axis=1) if relative else np.ones(len(matrix))
    membership = sorting.membership * (weights > 0)
    exact = variation == 0
    read_size = noise.read_size
    if relative:
        values *= per_unit
    problem = Problem(
        Design(matrix, anatomy, None if exact else replace(noise, read_size=read_size * per_unit)),
        sorting.samples,
        genes,
        values,
        per_unit,
        "cpm" if units == "counts" else units,
        membership=None if np.array_equal(membership, matrix) else membership,
        noise_basis=dispersion.basis,
        uncounted=uncounted,
    )
    stated = None if exact else dispersion
    return Calibration(problem, sorting, libraries, read_size, stated, shares, content, per_cell)


def scale(values: Floats, units: str, uncounted: Bools | None) -> tuple[Floats, Floats]:
    """Put values into the units of the result, in place. Gives library sizes and a read's worth."""
    counted = values if uncounted is None or not uncounted.any() else values[~uncounted]
    if units == "counts" or counted is not values:
        libraries = library_sizes(counted)
        values *= 1e6 / libraries
    else:
        libraries = known_sum(values, axis=0)
    if units == "counts":
        return libraries, 1e6 / libraries
    read_size = np.zeros(values.shape[1])
    if units != "totals" and len(values) >= WHOLE_TABLE and (values == 0).any(axis=0).all():
        read_size = values.min(axis=0, where=values > 0, initial=np.inf)
    return libraries, read_size
