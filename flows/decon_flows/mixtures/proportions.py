"""Step 2: the mixtures' proportions, and whether they can carry step 3."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Ints
from decon_core.errors import InputError
from decon_core.mixtures.model import Measured
from decon_core.mixtures.proportions import (
    NoMarkersError,
    Proportions,
    comparable_genes,
    estimate_proportions,
    unmatched_totals,
)
from decon_core.mixtures.separability import membership
from decon_core.mixtures.solvability import Solvability
from decon_core.mixtures.unexplained import poor_fits
from decon_flows.mixtures.cell_types import Typed
from decon_flows.mixtures.options import MixtureOptions
from decon_storage.inputs.mixtures.options import SEQUENCED
from decon_storage.inputs.names import positions
from decon_storage.inputs.panels import Panel

_FAMILIES = {"ct": "qPCR", "linear": "array", "log2": "array"}


@dataclass(frozen=True, eq=False)
class Mixed:
    """`data` has every gene of the mixtures, and `places` their rows in the reference, or −1.

    `solvability` is that of each set of types in `proportions.sets`.
    """

    panel: Panel
    data: Measured
    places: Ints
    proportions: Proportions
    markers: tuple[str, ...]
    shared_genes: int
    platforms: str
    poor_fit: Bools
    solvability: Solvability

    @property
    def has_signature(self) -> Bools:
        return self.solvability.solved[self.proportions.sets]

    def inseparable(self, types: tuple[str, ...]) -> list[list[str]]:
        members = membership(self.proportions.sets).T > 0
        return [np.array(types, object)[each].tolist() for each in members if each.sum() > 1]


def mix(panel: Panel, cells: Panel, typed: Typed, options: MixtureOptions) -> Mixed:
    alike = _FAMILIES.get(options.units or "") == _FAMILIES.get(options.cell_units)
    platforms = options.platforms or ("alike" if alike else "different")
    data = Measured.of(panel.values, options.units or "")
    places = positions(panel.genes, cells.genes)
    shared = np.flatnonzero(comparable_genes(typed.reference, data, places, platforms))
    if len(shared) < len(typed.names):
        raise InputError(
            f"{panel.source.label} and {cells.source.label} share {len(shared)} expressed genes, "
            f"too few for {len(typed.names)} types. Name the genes alike in both."
        )
    try:
        found = estimate_proportions(
            typed.reference.of_genes(places[shared]),
            data.of_genes(shared),
            plain=options.proportions == "qp",
            platforms=platforms,
            sequenced=options.units in SEQUENCED,
            content_error=typed.content_error,
            unmatched=unmatched_totals(typed.reference, data, places) if alike else 0.0,
        )
    except NoMarkersError:
        raise panel.source.error(
            "no mixture has any of the reference's marker genes. Check the file."
        ) from None
    members = membership(found.sets)
    solvability = Solvability.of(
        found.mean[found.usable] @ members, found.errors.scatter_of(members)
    )
    markers = tuple(panel.genes[gene] for gene in shared[found.markers])
    poor = poor_fits(found.fit)
    return Mixed(panel, data, places, found, markers, len(shared), platforms, poor, solvability)
