"""Step 2: the mixtures' proportions, and whether they can carry step 3."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools
from decon_core.errors import InputError, listed
from decon_core.mixtures.model import Measured
from decon_core.mixtures.proportions import (
    Proportions,
    comparable_genes,
    estimate_proportions,
    poor_fits,
)
from decon_core.mixtures.rna_content import ASSUMED_ERROR
from decon_core.mixtures.solvability import WEAK_GAIN, Solvability
from decon_flows.mixtures.cell_types import Typed
from decon_flows.mixtures.options import MixtureOptions
from decon_storage.inputs.mixtures.options import SEQUENCED
from decon_storage.inputs.names import positions
from decon_storage.inputs.panels import Panel

_FAMILIES = {"ct": "qPCR", "linear": "array", "log2": "array"}
_UNSURE_SCALE = 0.25  # standard deviation of a type's log amount against the others'


@dataclass(frozen=True, eq=False)
class Mixed:
    """`data` has every gene of the mixtures. `usable` marks those that have proportions."""

    panel: Panel
    data: Measured
    proportions: Proportions
    shared_genes: int
    platforms: str
    usable: Bools
    poor_fit: Bools
    solvability: Solvability
    warnings: list[str]


def mix(panel: Panel, cells: Panel, typed: Typed, options: MixtureOptions) -> Mixed:
    alike = _FAMILIES.get(options.units or "") == _FAMILIES.get(options.cell_units)
    platforms = options.platforms or ("alike" if alike else "different")
    data = Measured.of(panel.values, options.units or "")
    in_cells = positions(panel.genes, cells.genes)
    shared = comparable_genes(typed.reference, data, in_cells, platforms)
    if shared.sum() < len(typed.names):
        raise InputError(
            f"{panel.source.label} and {cells.source.label} share {shared.sum()} expressed genes, "
            f"too few for {len(typed.names)} types. Name the genes alike in both."
        )
    found = estimate_proportions(
        typed.reference.of_genes(in_cells[shared]),
        data.of_genes(np.flatnonzero(shared)),
        plain=options.proportions == "qp",
        platforms=platforms,
        sequenced=options.units in SEQUENCED,
        content_error=0.0 if options.cell_units == "counts" else ASSUMED_ERROR,
    )
    usable = found.usable
    if not usable.any():
        raise panel.source.error(
            "no mixture has any of the single cells' marker genes. Check the file."
        )
    solvability = Solvability.of(found.mean[usable], found.scatter[usable])
    poor = poor_fits(found.fit)
    samples, warnings = np.array(panel.samples, object), []
    if not usable.all():
        warnings.append(
            f"No marker gene was detected in {listed(samples[~usable])}, which have no proportions."
        )
    if poor.any():
        warnings.append(
            f"{poor.sum()} of {len(samples)} mixtures fit poorly (see fit.csv): "
            f"{listed(samples[poor][np.argsort(found.fit[poor])])}. They hold genes that no known "
            "type accounts for, so a cell type may be missing from the single cells."
        )
    if found.platform.type_error > _UNSURE_SCALE:
        warnings.append(
            "The genes' scales differ between the single cells and the mixtures, and these "
            "mixtures are too few or too alike to pin them down. See the wide intervals."
        )
    warnings += _step_three_warnings(solvability, typed.names, int(usable.sum()))
    return Mixed(
        panel, data, found, int(shared.sum()), platforms, usable, poor, solvability, warnings
    )


def _step_three_warnings(check: Solvability, types: tuple[str, ...], mixtures: int) -> list[str]:
    names = np.array(types, object)
    if check.too_few:
        return [
            f"No signatures: too few mixtures. There are {mixtures} for {len(types)} types, and at "
            "least one for each type is needed. Add mixtures that differ in their proportions."
        ]
    if not check.solved.any():
        return [
            f"No signatures: the {mixtures} mixtures are too alike in their proportions to tell "
            "the types' expression apart. Add mixtures that are rich in different types."
        ]
    warnings = []
    if not check.solved.all():
        warnings.append(
            f"No signature for {listed(names[~check.solved])}: too rare in every mixture."
        )
    if (weak := check.solved & (check.gain > WEAK_GAIN)).any():
        warnings.append(
            f"The mixtures are few or alike: errors in the signatures of {listed(names[weak])} are "
            f"up to {check.gain[weak].max():.1f} times those of one measurement."
        )
    if mixtures == check.solved.sum():
        warnings.append(
            "With only as many mixtures as types there are too few to measure the error: the "
            "signatures' variances are assumed, or blank for least squares."
        )
    return warnings
