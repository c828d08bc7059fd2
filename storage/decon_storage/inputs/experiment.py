"""Every input of a run, read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Floats
from decon_core.errors import InputError, listed
from decon_storage.files import expand, shown
from decon_storage.inputs.expression import MissingSamples, read_expression
from decon_storage.inputs.genes import read_gene_names
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.options import PATH_OPTIONS, InputOptions
from decon_storage.inputs.plans import SortPlan, read_plan
from decon_storage.inputs.sources import Source, named_sources
from decon_storage.inputs.worm.genes import public_names


@dataclass(frozen=True, eq=False)
class ExperimentInputs:
    """`weights` is samples × cells. `hashes` has the SHA-256 of every file that was read."""

    plan: SortPlan
    weights: Floats
    data: Matrix
    notes: list[str]
    gene_names: dict[str, str]
    hashes: dict[str, str]


def read_inputs(options: InputOptions, tables: Mapping[str, DataFrame]) -> ExperimentInputs:
    """`tables` holds DataFrames in place of paths, under the options' names."""
    if options.units is None:
        raise InputError(
            "Say what the values are with --units: counts, cpm, tpm, or totals for sums over each "
            "fraction's cells."
        )
    if strays := tables.keys() - set(PATH_OPTIONS):
        raise InputError(f"{listed(strays)} cannot be a DataFrame. Check the option's name.")
    hashes: dict[str, str] = {}
    source_of = named_sources(options, tables, hashes)
    plan = read_plan(source_of, options.threshold)
    weights = plan.weights(source_of("cell_weights"), relative=options.units != "totals")
    sources = _data_sources(options, tables, hashes)
    data, more = read_expression(sources, plan, options, source_of("transcript_genes"))
    notes = plan.notes + more
    if options.units == "totals" and not np.isnan(plan.sheet.share).all():
        notes.append(f"{plan.sheet.source.label}: totals need no share, so it is not used.")
    names = source_of("gene_names")
    gene_names = public_names(data.rows) | (read_gene_names(names, data.rows) if names else {})
    return ExperimentInputs(plan, weights, data, notes, gene_names, hashes)


def _data_sources(
    options: InputOptions, tables: Mapping[str, DataFrame], hashes: dict[str, str]
) -> list[Source]:
    if "fractions" in tables:
        return [Source(tables["fractions"], "fractions", hashes)]
    if not options.fractions:
        raise InputError("Give the expression data: a table of genes by samples, or their files.")
    locations = expand(options.fractions)
    if not locations:
        raise MissingSamples(f"No file matches {listed(map(shown, options.fractions))}. Check it.")
    return [Source(location, hashes=hashes) for location in locations]
