"""A design, with what to expect of it."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from pandas import DataFrame

from decon.planning.markers import ReferenceInputs, read_reference_inputs
from decon.planning.options import DesignOptions
from decon_core.analysis.regions import whole_lineages
from decon_core.analysis.resolution import indistinguishable
from decon_core.design.expected import ExpectedAccuracy
from decon_core.design.greedy import Candidates, Criterion, greedy, row_name
from decon_core.design.pseudoinverse import PseudoinverseCorrelation
from decon_core.errors import InputError, suggestion
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.names import cells_named
from decon_core.measurement.gates import Gate
from decon_core.simulation.patterns import FEWEST_CELLS
from decon_flows.evaluate.design_inputs import DesignInputs, Sort, read_design_inputs
from decon_flows.execution.monitor import Monitor
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.simulated import MATRIX_FORMATS, write_matrix
from decon_storage.inputs.markers import reporter_position
from decon_storage.inputs.reference_types import has_reference
from decon_storage.inputs.sources import SourceOf


@dataclass(frozen=True, eq=False)
class ChosenDesign:
    """What `decon.design` returns.

    Attributes
    ----------
    sort_matrix
        Fractions × cells: `all`, then the gates in the order picked.
    accuracy
        For each fraction, its size in cells, and the correlation to expect of
        the design that ends with it, in the criterion's own terms.
    groups
        The sets of cells that no gate tells apart, the largest first: their size, the whole
        lineages and single cells that make them up, and every member.
    """

    sort_matrix: DataFrame
    accuracy: DataFrame
    groups: DataFrame


def design(options: DesignOptions, source_of: SourceOf, monitor: Monitor) -> ChosenDesign:
    out = Outputs(options).file(options.out, MATRIX_FORMATS)
    if has_reference(options):
        inputs: DesignInputs = read_reference_inputs(options, source_of)
    else:
        inputs = read_design_inputs(options, source_of, source_of("extend"))
    if inputs.is_invented:
        raise InputError(
            "The built-in atlas is of the worm embryo, and these cells have none. Give the "
            "reporters to choose from with --atlas, --reporter-cells or --reference."
        )
    anatomy, sort = inputs.anatomy, inputs.given
    if options.fractions < len(sort) - 1:
        raise InputError(
            f"--fractions includes the {len(sort) - 1} gates of --extend. Ask for at least as many."
        )
    focus = _focus(anatomy, options.focus)
    candidates = _candidates(inputs, options)
    criterion = _criterion(inputs, options, focus)
    expected = []
    for row, uses in zip(sort.matrix, inputs.gated_on(sort).T, strict=True):
        terms = ((inputs.atlas.reporters[column], True) for column in np.flatnonzero(uses))
        criterion.add(Gate(tuple(terms)), row)
        expected.append(criterion.correlation)
    sorted_already = {*sort.names, *(name.removesuffix("+") for name in sort.names)}
    picks = greedy(criterion, candidates, sort.matrix, sorted_already)
    for gate, row in islice(picks, options.fractions + 1 - len(sort)):
        sort = sort.plus(row_name(gate), row)
        expected.append(criterion.correlation)
    if len(sort) <= options.fractions:
        raise inputs.atlas.source.error(
            f"it allows only {len(sort) - 1} distinct gates. Ask for no more fractions than that, "
            "or widen the choice with --negative or --two-colour."
        )
    for note in inputs.atlas.notes:
        monitor.note(note)
    if out:
        write_matrix(out, "fraction", sort.names, anatomy.cells, sort.matrix)
    sizes = sort.matrix.sum(axis=1)
    accuracy = {"fraction": sort.names, "cells": sizes, "expected_correlation": expected}
    return ChosenDesign(
        DataFrame(sort.matrix, list(sort.names), list(anatomy.cells)).rename_axis("fraction"),
        DataFrame(accuracy).rename_axis("fractions"),
        _blurred_groups(sort, anatomy, focus),
    )


def _blurred_groups(sort: Sort, anatomy: Anatomy, focus: slice) -> DataFrame:
    """The groups that hold a cell of the focus, with all their members."""
    rows, names = [], np.array(anatomy.cells)
    for cells in indistinguishable(sort.matrix):
        if not ((focus.start <= cells) & (cells < focus.stop)).any():
            continue
        lineages, rest = whole_lineages(anatomy, np.isin(np.arange(len(anatomy)), cells))
        sizes = anatomy.group_sizes
        parts = [
            anatomy.lineages[lineage] + "*" * int(sizes[lineage] > 1)
            for lineage in sorted(lineages, key=lambda lineage: -sizes[lineage])
        ]
        rows.append((len(cells), (*parts, *names[rest].tolist()), tuple(names[cells].tolist())))
    return DataFrame(rows, columns=["size", "parts", "cells"])


def _criterion(inputs: DesignInputs, options: DesignOptions, focus: slice) -> Criterion:
    anatomy = inputs.anatomy
    if options.criterion == "informed" and isinstance(inputs, ReferenceInputs):
        return ExpectedAccuracy(inputs.genes, {}, options.noise, focus, options.seed)
    if options.criterion == "informed":
        from decon_core.design.likely import likely_genes  # numba is slow to import

        likely = likely_genes(anatomy, inputs.atlas.intensity, inputs.atlas.reporters, options.seed)
        return ExpectedAccuracy(*likely, options.noise, focus, options.seed)
    if anatomy.tree is None or focus.stop - focus.start < FEWEST_CELLS:
        raise InputError(
            f"The paper's criterion needs a lineage of at least {FEWEST_CELLS} cells. Give "
            "--lineage or a larger --focus, or use the default criterion."
        )
    return PseudoinverseCorrelation(anatomy, focus, options.seed)


def _focus(anatomy: Anatomy, name: str | None) -> slice:
    if name is None:
        return slice(0, len(anatomy))
    cells = np.flatnonzero(cells_named(anatomy, lineages=[name]))
    if len(cells) < 2 or cells[-1] - cells[0] >= len(cells):
        raise InputError(f"focus: {name!r} is not one lineage of several cells. Name an ancestor.")
    return slice(cells[0], cells[-1] + 1)


def _candidates(inputs: DesignInputs, options: DesignOptions) -> Candidates:
    every, reporters = inputs.candidates(), inputs.atlas.reporters
    kept = np.ones(len(reporters), dtype=bool)
    for name in options.exclude:
        if (found := reporter_position(name, reporters)) < 0:
            raise inputs.atlas.source.error(
                f"there is no reporter {name!r} to exclude."
                + (suggestion(name, reporters) or " Check its spelling.")
            )
        kept[found] = False
    return replace(
        every,
        on=every.on[:, kept],
        reporters=tuple(np.array(reporters)[kept].tolist()),
        negative=options.negative,
        two_colour=options.two_colour,
    )
