"""Every input of a run, read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Bools, Floats
from decon_core.errors import InputError, listed
from decon_core.measurement.libraries import are_whole_libraries, dominant_genes, spike_ins
from decon_core.numerics.missing import known_sum
from decon_core.problem import TypeProfiles
from decon_storage.files import shown
from decon_storage.inputs.datafiles import data_sources
from decon_storage.inputs.expression import MissingSamples, read_expression
from decon_storage.inputs.genes import read_gene_names, symbols_of
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.options import PATH_OPTIONS, InputOptions
from decon_storage.inputs.reference_types import (
    has_reference,
    placement_notes,
    read_cell_types,
    reference_of,
    types_of_cells,
)
from decon_storage.inputs.schemes import SortScheme, read_scheme
from decon_storage.inputs.sources import Source, named_sources
from decon_storage.inputs.ungated import scheme_of_types, ungated_sheet
from decon_storage.inputs.worm.genes import public_names


@dataclass(frozen=True, eq=False)
class ExperimentInputs:
    """`weights` is samples × cells. `hashes` has the SHA-256 of every file that was read.

    `uncounted` marks the genes that stay out of the library sizes, and `cell_weights` are those
    that the user stated.
    """

    scheme: SortScheme
    weights: Floats
    data: Matrix
    notes: list[str]
    gene_names: dict[str, str]
    hashes: dict[str, str]
    uncounted: Bools
    cell_weights: Floats | None = None
    reference: TypeProfiles | None = None


def read_inputs(
    options: InputOptions, tables: Mapping[str, DataFrame], estimate: bool = False
) -> ExperimentInputs:
    """`tables` holds DataFrames in place of paths, under the options' names.

    `estimate` leaves the make-up to the reference even if the gates are known.
    """
    if options.units is None:
        raise InputError(
            "Say what the values are with --units: counts, cpm, tpm, or totals for sums over each "
            "fraction's cells."
        )
    if strays := tables.keys() - set(PATH_OPTIONS):
        raise InputError(f"{listed(strays)} cannot be a DataFrame. Check the option's name.")
    hashes: dict[str, str] = {}
    source_of, referenced = named_sources(options, tables, hashes), has_reference(options)
    sources = cache(partial(_data_sources, options, tables, hashes))
    scheme, sheet = (
        None,
        ungated_sheet(options, source_of, sources(), estimate) if referenced else None,
    )
    if sheet is None:
        scheme = read_scheme(source_of, options.threshold)
        sheet = scheme.sheet
    cells = scheme.anatomy.cells if scheme else ()
    data, notes = read_expression(sources(), sheet, cells, options, source_of("transcript_genes"))
    if options.units == "totals" and not np.isnan(sheet.share).all():
        notes.append(f"{sheet.source.label}: totals need no share, so it is not used.")
    names = source_of("gene_names")
    gene_names = public_names(data.rows) | symbols_of(data)
    gene_names |= read_gene_names(names, data.rows) if names else {}
    uncounted = _outside_libraries(data, options, gene_names, notes)
    profiles = None
    if referenced:
        reference = reference_of(options, source_of, data.rows, gene_names)
        listed_cells = read_cell_types(source_of("reference_cells"), reference)
        scheme = scheme or scheme_of_types(sheet, reference, listed_cells, source_of)
        type_of_cell = types_of_cells(reference, listed_cells, scheme.anatomy.cells, scheme.tree)
        notes += reference.notes + placement_notes(reference, type_of_cell)
        profiles = reference.profiles(type_of_cell)
    assert scheme is not None
    table = source_of("cell_weights")
    cell_weights = scheme.stated_weights(table) if table else None
    weights = scheme.weights(cell_weights, relative=options.units != "totals")
    return ExperimentInputs(
        scheme,
        weights,
        data,
        scheme.notes + notes,
        gene_names,
        hashes,
        uncounted,
        cell_weights,
        profiles,
    )


def _outside_libraries(
    data: Matrix, options: InputOptions, gene_names: dict[str, str], notes: list[str]
) -> Bools:
    """One choice for all conditions, so that they can be compared."""
    if options.library_size == "total" or not are_whole_libraries(data.values, options.units):
        return np.zeros(len(data.rows), dtype=bool)
    spikes = spike_ins(data.rows)
    names = [gene_names.get(gene, gene) for gene in data.rows]
    own = np.where(spikes[:, None], 0, data.values) if spikes.any() else data.values
    dominant = dominant_genes(own, names)
    left_out = spikes | dominant
    if not (data.values > 0).any(axis=0, where=~left_out[:, None]).all():
        return np.zeros_like(left_out)
    for genes, kind in ((spikes, "spike-ins"), (dominant, "genes that swamp some libraries")):
        if genes.any():
            share = known_sum(data.values[genes], axis=0) / known_sum(data.values, axis=0)
            named = listed(compress(names, genes), 20)
            notes.append(
                f"Left out of the library sizes, as {kind}: {named}. They make "
                f"{share.min():.1%} to {share.max():.1%} of a library. To count them, give "
                "--library-size total."
            )
    return left_out


def _data_sources(
    options: InputOptions, tables: Mapping[str, DataFrame], hashes: dict[str, str]
) -> list[Source]:
    if "fractions" in tables:
        return data_sources(tables["fractions"], "fractions", hashes)
    if not options.fractions:
        raise InputError("Give the expression data: a table of genes by samples, or their files.")
    sources = data_sources(options.fractions, "fractions", hashes)
    if not sources:
        raise MissingSamples(f"No file matches {listed(map(shown, options.fractions))}. Check it.")
    return sources
