"""A simulated experiment, from true patterns to the files that a run reads."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame

from decon.planning.options import SimulateOptions
from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import InputError, suggestion
from decon_core.measurement.sorting import lifetimes, with_purity
from decon_core.simulation import datasets, faults
from decon_core.simulation.embryo import BLOCK, Embryo, numbered
from decon_core.simulation.patterns import Levels
from decon_core.simulation.references import reference_counts, sublineage_types
from decon_core.simulation.streams import stream
from decon_flows.evaluate.design_inputs import (
    UNSORTED,
    DesignInputs,
    Sort,
    read_design_inputs,
    read_expression,
)
from decon_flows.execution.monitor import Monitor
from decon_storage import limits
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.simulated import REFERENCE, TABLES, SimulationFiles, simulation_files
from decon_storage.files import is_url, shown
from decon_storage.inputs.names import positions
from decon_storage.inputs.sources import SourceOf

_KINDS = ("realistic", "measured", "correlated", *datasets.LINEAGE_PATTERNS)
_DEFAULT_GENES, _DEFAULT_GATES = 1000, 30
_VALUES_AT_ONCE = 2**22
_DEPTH_SCATTER = 0.3


@dataclass(frozen=True)
class _Truth:
    """Genes whose levels are made when asked for, by `levels(count, start)`."""

    names: tuple[str, ...]
    levels: Callable[[int, int], Floats]

    @classmethod
    def of(cls, names: tuple[str, ...], levels: Floats) -> "_Truth":
        return cls(names, lambda count, start: levels[start : start + count])

    def blocks(self, cells: int) -> Iterator[tuple[tuple[str, ...], Floats]]:
        size = BLOCK * max(_VALUES_AT_ONCE // (BLOCK * cells), 1)
        for start in range(0, len(self.names), size):
            names = self.names[start : start + size]
            yield names, self.levels(len(names), start)


def simulate(options: SimulateOptions, source_of: SourceOf, monitor: Monitor) -> str:
    """Check everything, then write the files. Returns their folder."""
    _check(options)
    inputs = read_design_inputs(
        options, source_of, source_of("sort_matrix"), options.cells, options.reporters
    )
    sort = _sort(inputs, options)
    held_out = ~inputs.gated_on(sort).any(axis=1) & (options.patterns == "measured")
    held_out &= np.cumsum(held_out) <= (options.genes or held_out.size)
    truth = _truth(inputs, options, source_of, held_out)
    sheet = _sheet(sort, options, source_of("sort_matrix") is None)
    limits.SAMPLES.check(len(sheet), "The simulation")
    limits.MEASUREMENTS.check(len(sheet) * len(truth.names), "The simulation")
    for note in inputs.atlas.notes:
        monitor.note(note)

    cells, atlas = inputs.anatomy.cells, inputs.atlas
    unit = np.ones(len(cells))
    if options.units == "counts":  # counts say nothing of a cell's size, so the truth is in CPM
        content = sum(levels.sum(axis=0) for _, levels in truth.blocks(len(cells)))
        unit = 1e6 / np.where(content > 0, content, np.inf)
    sorted_into = np.repeat(_really_sorted(inputs, sort, options), options.replicates, axis=0)
    type_of_cell = sublineage_types(inputs.anatomy, options.reference_types or 1, options.seed)
    kinds = np.unique(type_of_cell[type_of_cell >= 0])
    limits.MEASUREMENTS.check(len(kinds) * len(truth.names), "The simulated reference")
    members = type_of_cell[:, None] == kinds
    totals: list[Floats] = []
    of_types: list[Floats] = []

    def measured() -> Iterator[tuple[tuple[str, ...], Floats]]:
        for names, levels in truth.blocks(len(cells)):
            levels = levels * unit
            totals.append(levels @ sorted_into.T)
            of_types.append(levels @ members)
            yield names, levels

    with simulation_files(Outputs(options), options.out, bool(options.reference_types)) as folder:
        if options.truth:
            folder.write_truth(cells, measured())
        else:
            for _ in measured():
                pass
        known = np.array(atlas.reporters)[~held_out].tolist()
        folder.write_matrix("atlas", "cell", cells, known, atlas.intensity[:, ~held_out])
        folder.write_matrix("sort_matrix", "fraction", sort.names, cells, sort.matrix)
        folder.write_sheet(sheet)
        data = _observed(np.concatenate(totals), options)
        folder.write_matrix("fractions", "gene", truth.names, list(sheet["sample"]), data)
        config = _config(options)
        if options.reference_types:
            rng = stream(options.seed, "reference")
            counts = reference_counts(np.concatenate(of_types), options.reference_depth, rng)
            config |= _write_reference(folder, truth.names, cells, members, counts)
        folder.write_config(config)
    return folder.location


def _write_reference(
    folder: SimulationFiles,
    genes: tuple[str, ...],
    cells: tuple[str, ...],
    members: Bools,
    counts: Ints,
) -> dict[str, object]:
    """Returns its keys for decon.toml. Types that are single cells bear their names."""
    config: dict[str, object] = {"reference": REFERENCE["reference"], "reference_units": "counts"}
    types = cells
    if members.shape[1] < len(cells):
        types, (rows, columns) = numbered("type", members.shape[1]), members.nonzero()
        table = DataFrame({"cell": np.array(cells)[rows], "type": np.array(types)[columns]})
        folder.write_sheet(table, "reference_cells")
        config |= REFERENCE
    folder.write_matrix("reference", "gene", genes, types, counts)
    return config


def _check(options: SimulateOptions) -> None:
    limits.GENES.check(options.genes or 0, "The simulation")
    if options.cells and {options.atlas, options.lineage, options.sort_matrix} != {None}:
        raise InputError(
            "--cells invents cells, so it cannot go with --atlas, --lineage or --sort-matrix."
        )
    if options.gamma and options.patterns not in datasets.LINEAGE_PATTERNS:
        raise InputError("--gamma sets the levels of one-lineage and symmetric-pair patterns only.")


def _sort(inputs: DesignInputs, options: SimulateOptions) -> Sort:
    """The design as the lab believes it to be."""
    default = len(inputs.given) - 1 or _DEFAULT_GATES
    sort = inputs.listed_gates(options.fractions or default, options.seed)
    if options.fractions and len(sort) <= options.fractions:
        raise InputError(
            f"There are only {len(sort) - 1} distinct gates to sort on. Ask for fewer fractions, "
            "or give more reporters."
        )
    if options.hard:
        sort = Sort(sort.names, 1.0 * (sort.matrix >= 0.5))
    if options.negative:
        for name, row in zip(sort.names[1:], sort.matrix[1:], strict=True):
            opposite = f"not {name}" if name.endswith(("+", "-")) else f"{name}-"
            sort = sort if opposite in sort.names else sort.plus(opposite, 1 - row)
    return sort


def _truth(
    inputs: DesignInputs, options: SimulateOptions, source_of: SourceOf, held_out: Bools
) -> _Truth:
    kind, atlas, seed = options.patterns, inputs.atlas, options.seed
    if kind == "realistic":
        names = numbered("gene", options.genes or _DEFAULT_GENES)
        return _Truth(names, Embryo(inputs.anatomy, seed).genes)
    if kind == "correlated":
        return _Truth(
            numbered("gene", options.genes or datasets.CORRELATED_GENES),
            lambda count, start: datasets.correlated(
                atlas.intensity, count, stream(seed, kind, start)
            ),
        )
    if kind == "measured":
        names = tuple(np.array(atlas.reporters)[held_out].tolist())
        levels = np.maximum(atlas.intensity.T[held_out], 0)
    elif kind in datasets.LINEAGE_PATTERNS:
        genes = datasets.lineage_based(kind, inputs.anatomy, Levels(options.gamma), seed)
        names, levels = genes.names, genes.truth
    elif kind and not is_url(kind) and not os.path.exists(os.path.expanduser(kind)):
        raise InputError(
            f"patterns: {kind!r} is neither a file nor one of {', '.join(_KINDS)}."
            + suggestion(kind, _KINDS)
        )
    else:
        table = read_expression(source_of("patterns"), inputs.anatomy)  # type: ignore[arg-type]
        names, levels = table.rows, table.values
    if len(names) < (options.genes or 1):
        raise InputError(
            f"There are only {len(names)} such patterns. Ask for fewer genes; measured patterns "
            "are the reporters that no gate uses."
        )
    return _Truth.of(names[: options.genes], levels)


def _sheet(sort: Sort, options: SimulateOptions, of_reporters: bool) -> DataFrame:
    rows = []
    for name in sort.names:
        signed = name == UNSORTED or name.endswith("-") or not of_reporters
        purity = 1.0 if name == UNSORTED else options.purity
        for replicate in range(1, options.replicates + 1):
            sample = f"{name}_{replicate}" if options.replicates > 1 else name
            rows.append((sample, name if signed else f"{name}+", purity))
    return DataFrame(rows, columns=["sample", "gate", "purity"])


def _really_sorted(inputs: DesignInputs, sort: Sort, options: SimulateOptions) -> Floats:
    """Gates × cells: what each cell gives to each gate's sample, faults included."""
    anatomy, seed, tree = inputs.anatomy, options.seed, inputs.atlas.tree
    matrix = faults.wrong_entries(
        sort.matrix, anatomy, options.wrong_entries, stream(seed, "wrong")
    )
    weights = np.ones((1, len(anatomy)))
    if options.units == "counts" and tree and (lived := lifetimes(tree)) is not None:
        weights = lived[None, positions(anatomy.cells, tree.names)]
    weights = faults.lost_cells(weights, anatomy, options.lost_cells, stream(seed, "lost"))
    purity = np.full(len(sort), options.purity)
    return with_purity(matrix, weights, purity, options.purity_of == "cell") * weights


def _observed(totals: Floats, options: SimulateOptions) -> Floats:
    rng = stream(options.seed, "noise")
    totals = faults.noisy(totals, options.noise, rng, options.noise_model)
    if options.units == "totals":
        return totals
    depths = faults.noisy(np.full((1, totals.shape[1]), options.depth), _DEPTH_SCATTER, rng)
    return faults.read_counts(totals, depths, rng)


def _config(options: SimulateOptions) -> dict[str, object]:
    """The run that suits these files. With replicates, it is left to estimate the noise."""
    config: dict[str, object] = {**TABLES, "units": options.units, "out": "results"}
    if options.replicates == 1:
        config["noise"] = 0.0 if options.noise_model == "per-gene" else options.noise
    if options.purity < 1:
        config["purity_of"] = options.purity_of
    if lineage := options.lineage:
        as_given = is_url(lineage) or lineage.lower() == "none"
        config["lineage"] = (
            shown(lineage) if as_given else os.path.abspath(os.path.expanduser(lineage))
        )
    return config
