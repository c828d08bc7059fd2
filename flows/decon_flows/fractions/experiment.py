"""The inputs, calibrated into one problem for each condition."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pandas import DataFrame

from decon_core.arrays import Floats, Ints
from decon_core.errors import listed
from decon_core.lineage.anatomy import Anatomy
from decon_core.measurement.calibration import Calibration, calibrate
from decon_core.measurement.estimated_sorting import estimate_sorting
from decon_core.measurement.quality import check_quality
from decon_core.measurement.reference_check import refuse_unrelated
from decon_core.measurement.replicates import without_outliers
from decon_core.problem import Problem, TypeProfiles
from decon_flows.fractions.keys import problem_key, reference_key
from decon_storage.inputs.experiment import ExperimentInputs, read_inputs
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.schemes import SortScheme

_OUTLIERS_NAMED = 5
_BLOCK_GENES = 8192
_NOT_FOUND, _NOTICEABLE = 1e-3, 0.02  # shares of a sample


@dataclass(frozen=True, eq=False)
class Experiment:
    """Conditions by name; the only one is "" if the sheet names none.

    `hashes` has the SHA-256 of every file that the problems depend on.
    """

    calibrations: dict[str, Calibration]
    notes: list[str]
    gene_names: dict[str, str]
    hashes: dict[str, str]
    problem_keys: dict[str, str]
    reference_key: str | None = None

    @property
    def problems(self) -> dict[str, Problem]:
        return {name: calibration.problem for name, calibration in self.calibrations.items()}

    def quality(self, condition: str) -> dict[str, Any]:
        """`samples` (a row for each), `noise`, a `summary` and `warnings`, ready for JSON."""
        return check_quality(self.calibrations[condition])


def read_experiment(
    options: InputOptions, tables: Mapping[str, DataFrame] = {}, estimate: bool = False
) -> Experiment:
    """`tables` holds DataFrames in place of paths, under the options' names.

    `estimate` leaves the make-up to the reference even if the gates are known.
    """
    inputs = read_inputs(options, tables, estimate)
    scheme, data, notes = inputs.scheme, inputs.data, [*inputs.notes]
    calibrations, keys = {}, {}
    for condition in sorted(set(scheme.sheet.condition)):
        # In order of name, so that results do not depend on the order of a file's rows.
        samples = np.argsort(data.columns)
        samples = samples[np.array(scheme.sheet.condition)[samples] == condition]
        keys[condition] = problem_key(inputs, samples, options)
        calibrations[condition] = _calibrated(inputs, samples, options)
        prefix = f"{condition}: " if condition else ""
        notes += [prefix + note for note in _design_notes(scheme, calibrations[condition])]
        notes += [prefix + note for note in _outlier_notes(calibrations[condition].problem, inputs)]
    if not _is_abundance_known(inputs, options):
        notes.append(
            "Every cell is taken to give the same amount of RNA to the samples that hold it. If "
            "some are commoner or larger, give their amounts with --cell-weights."
        )
    reference = reference_key(inputs.reference) if inputs.reference else None
    return Experiment(calibrations, notes, inputs.gene_names, inputs.hashes, keys, reference)


def _is_abundance_known(inputs: ExperimentInputs, options: InputOptions) -> bool:
    scheme, stated = inputs.scheme, inputs.cell_weights is not None
    return options.units == "totals" or stated or scheme.is_estimated or scheme.is_timed


def _calibrated(inputs: ExperimentInputs, samples: Ints, options: InputOptions) -> Calibration:
    scheme, weights, data = inputs.scheme, inputs.weights, inputs.data
    assert options.units is not None
    cells = np.flatnonzero(weights[samples].any(axis=0))
    anatomy = scheme.anatomy
    if not len(cells):
        raise scheme.sheet.source.error(
            "no cell lives at a condition's stages. Give them in minutes."
        )
    if len(cells) < len(anatomy):
        anatomy = Anatomy.of([anatomy.cells[cell] for cell in cells], scheme.tree)
    if inputs.cell_weights is not None and np.ptp(inputs.cell_weights[cells]) > 0:
        anatomy = replace(anatomy, weights=inputs.cell_weights[cells])
    reference = inputs.reference
    reference = reference and replace(reference, type_of_cell=reference.type_of_cell[cells])
    sorting, values = scheme.sorting(samples, cells, weights), data.values.take(samples, axis=1)
    composition = error = signatures = None
    if scheme.is_estimated and reference:
        given = values, options.units, inputs.uncounted
        sorting, composition, error, signatures = estimate_sorting(
            sorting, anatomy, reference, *given
        )
    calibration = calibrate(
        sorting,
        anatomy,
        data.rows,
        values,
        options.units,
        None if options.noise == "auto" else float(options.noise),
        None if options.purity_of == "auto" else options.purity_of == "cell",
        inputs.uncounted,
        overwrite=True,
    )
    atlas, filled = scheme.atlas(samples), scheme.filled(samples)
    problem = replace(
        calibration.problem,
        atlas=atlas.intensity[cells] if atlas else None,
        filled=None if filled is None else filled[cells],
        abundance_known=_is_abundance_known(inputs, options),
        reference=reference,
        composition_error=error,
    )
    calibration = replace(
        calibration, problem=problem, composition=composition, signatures=signatures
    )
    if scheme.is_estimated:
        refuse_unrelated(calibration)
    return calibration


def _design_notes(scheme: SortScheme, calibration: Calibration) -> list[str]:
    notes, problem = [], calibration.problem
    cells = problem.design.anatomy.cells
    if len(cells) < len(scheme.anatomy):
        kept = set(cells)
        absent = listed(cell for cell in scheme.anatomy.cells if cell not in kept)
        notes.append(f"Cells left out, being outside every stage window or of weight 0: {absent}.")
    if not problem.seen.all():
        unseen = listed(np.array(cells)[~problem.seen])
        notes.append(
            f"These cells are in no fraction, so their expression is unknown (NaN): {unseen}."
        )
    if calibration.composition is not None and problem.reference:
        notes += _composition_notes(calibration.composition, problem.reference)
    if calibration.purity_per_cell:
        notes.append(
            "Purity is taken as each cell's chance of being sorted correctly (--purity-of cell), "
            "not as the share of a sample that is from its gate (--purity-of sample)."
        )
    return notes


def _composition_notes(shares: Floats, reference: TypeProfiles) -> list[str]:
    notes = ["Each sample's make-up was estimated from the reference."]
    placed = np.isin(np.arange(len(reference.types)), reference.type_of_cell)
    if len(absent := np.array(reference.types)[placed & (shares.max(axis=0) < _NOT_FOUND)]):
        notes.append(
            f"These types were found in no sample, so they are unmeasured: {listed(absent, 10)}."
        )
    if (lost := shares[:, ~placed].sum(axis=1).max()) > _NOTICEABLE:
        notes.append(
            f"Types that match no cell make up to {lost:.0%} of a sample, and their RNA is counted "
            "as other cells'. Place them with --reference-cells, or give --lineage none."
        )
    return notes


def _outlier_notes(problem: Problem, inputs: ExperimentInputs) -> list[str]:
    blocks = []
    for start in range(0, len(problem.genes), _BLOCK_GENES):
        totals = problem.totals[start : start + _BLOCK_GENES]
        cleaned, outliers = without_outliers(totals, problem.design)
        genes, samples = np.nonzero(outliers)
        blocks.append((start + genes, samples, cleaned[genes, samples]))
    genes, samples, replaced = map(np.concatenate, zip(*blocks, strict=True))
    if not len(genes):
        return []
    found, replaced = (problem.totals[genes, samples], replaced) / problem.per_unit[samples]
    gap = np.abs(found - replaced)
    names = [inputs.gene_names.get(problem.genes[gene], problem.genes[gene]) for gene in genes]
    worst = "; ".join(
        f"{names[at]!r} in {problem.samples[samples[at]]!r} ({found[at]:,.5g} against "
        f"{replaced[at]:,.5g})"
        for at in np.argsort(-gap, kind="stable")[:_OUTLIERS_NAMED]
    )
    count = "1 outlier was" if len(genes) == 1 else f"{len(genes):,} outliers were"
    which = "The worst: " * (len(genes) > _OUTLIERS_NAMED)
    return [f"{count} replaced by the mean of the other replicates. {which}{worst}."]
