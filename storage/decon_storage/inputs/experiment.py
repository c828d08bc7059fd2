"""Step 1: every input, read and checked, as one problem for each condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pandas import DataFrame

from decon_core.errors import InputError
from decon_core.noise import Noise
from decon_core.problem import Design, Problem
from decon_storage.inputs.atlases import atlas_of
from decon_storage.inputs.matrices import matrix_of, read_matrix
from decon_storage.inputs.names import positions
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.sort_matrices import read_sort_matrix
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import read_table


class MissingSamples(InputError):
    """The design names samples that the data lack, as when files have yet to arrive."""


@dataclass(frozen=True, eq=False)
class Experiment:
    problems: dict[str, Problem]
    notes: list[str]
    gene_names: dict[str, str]
    hashes: dict[str, str]

    def quality(self, condition: str) -> dict[str, Any]:
        rows = [{"sample": sample} for sample in self.problems[condition].samples]
        return {"samples": rows, "noise": {}, "warnings": []}


def read_experiment(options: InputOptions, tables: Mapping[str, DataFrame] = {}) -> Experiment:
    hashes: dict[str, str] = {}

    def source(name: str) -> Any:
        given = tables.get(name, getattr(options, name))
        return None if given is None else Source(given, name, hashes)

    if options.units != "totals":
        raise InputError("Give --units totals.")
    sort = read_sort_matrix(source("sort_matrix"), source("lineage"))
    given = tables["fractions"] if "fractions" in tables else options.fractions[0]
    table = read_table(Source(given, "fractions", hashes))
    columns = positions(sort.fractions, table.header)
    if (columns < 0).any():
        raise MissingSamples(f"{table.source.label} lacks a fraction of the sort matrix.")
    data = matrix_of(table, columns.tolist())
    variation = 0.2 if options.noise == "auto" else float(options.noise)
    noise = Noise.independent(variation, len(columns)) if variation else None
    atlas = source("atlas") and atlas_of(
        read_matrix(source("atlas")), sort.tree, sort.anatomy.cells
    )
    problem = Problem(
        Design(sort.membership, sort.anatomy, noise),
        sort.fractions,
        data.rows,
        data.values,
        np.ones(len(columns)),
        atlas=atlas and atlas.intensity,
    )
    return Experiment({"": problem}, [], {}, hashes)
