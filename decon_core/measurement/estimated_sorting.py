"""A sorting whose membership comes from a reference, where nothing else says what was sorted."""

from dataclasses import replace

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError
from decon_core.lineage.anatomy import Anatomy
from decon_core.measurement.atlas import fill_from_ancestors
from decon_core.measurement.calibration import scale
from decon_core.measurement.composition import Signatures, estimate_composition
from decon_core.measurement.sorting import Sorting
from decon_core.problem import TypeProfiles

_TRACE = 1e-4  # of an even share, for a type that was not found: it may still be there


def gate_levels(
    values: Floats, read_size: Floats, gate_of: Ints, skip: Bools | None
) -> tuple[Floats, Floats]:
    """Replicates averaged, as genes × gates with those to `skip` blank, and one read in each."""
    members = (gate_of[:, None] == np.arange(gate_of.max() + 1)).astype(float)
    if (missing := np.isnan(values)).any():
        with np.errstate(invalid="ignore"):
            levels = np.where(missing, 0, values) @ members / (~missing @ members)
    else:
        levels = values @ members
        levels /= members.sum(axis=0)
    if skip is not None:
        levels[skip] = np.nan
    return levels, read_size @ members / members.sum(axis=0) ** 2


def estimate_sorting(
    sorting: Sorting,
    anatomy: Anatomy,
    reference: TypeProfiles,
    values: Floats,
    units: str,
    uncounted: Bools | None,
) -> tuple[Sorting, Floats, Floats, Signatures]:
    """The estimated sorting, samples × types' shares, the cells' errors, and the signatures used.

    Samples with one gate share a make-up. A type's share is divided among its cells by their
    weights. A cell with no type goes with its nearest ancestor that has one, or else with all
    cells, and its share is known to its own size.
    """
    values = values.astype(float)
    _, read_size = scale(values, units, uncounted)
    gates = {gate: at for at, gate in enumerate(dict.fromkeys(sorting.gates))}
    gate_of, type_of_cell = (
        np.array([gates[gate] for gate in sorting.gates]),
        reference.type_of_cell,
    )
    levels, read_size = gate_levels(values, read_size, gate_of, uncounted)
    signatures = Signatures.of(reference, levels)
    if (usable := np.isfinite(levels[signatures.genes]).sum(axis=0).min()) < len(reference.types):
        raise InputError(
            f"The reference has {len(reference.types):,} types, but shares only {usable:,} "
            "expressed genes with a sample: too few to estimate its make-up. Give more genes, or "
            "say which cells each sample holds with --sort-matrix."
        )
    composition = estimate_composition(levels, read_size, signatures)
    hosts, weights = host_types(type_of_cell, anatomy), sorting.weights[0]
    hosted, found = hosts >= 0, composition.shares.any(axis=0)
    shares = np.where(found, composition.shares, _TRACE / len(reference.types))
    pool = np.bincount(hosts[hosted], weights[hosted], len(reference.types))[hosts]
    membership, error = (
        each[:, hosts] / np.where(hosted, pool, 1) for each in (shares, composition.errors)
    )
    membership[:, ~hosted] = np.average(membership[:, hosted], 1, weights[hosted])[:, None]
    error = np.where(type_of_cell >= 0, error, np.hypot(error * hosted, membership))
    sizes = np.maximum(membership @ weights, 1e-300)[:, None]
    if units != "totals":
        membership = membership / np.maximum(membership.max(axis=1, keepdims=True), 1e-300)
    else:
        membership = membership * composition.sizes[:, None]
        membership /= membership.max()
    return (
        replace(sorting, membership=membership[gate_of]),
        composition.shares[gate_of],
        (error * weights / sizes)[gate_of],
        signatures,
    )


def host_types(type_of_cell: Ints, anatomy: Anatomy) -> Ints:
    """Each cell's type, or else its nearest ancestor's, or -1."""
    if anatomy.tree is None:
        return type_of_cell
    numbers = np.full((len(anatomy.tree), 1), np.nan)
    numbers[anatomy.node, 0] = np.where(type_of_cell >= 0, type_of_cell + 1, np.nan)
    return fill_from_ancestors(numbers, anatomy.tree)[anatomy.node, 0].astype(int) - 1
