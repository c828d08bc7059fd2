"""A reference's marker genes as the reporters of a design."""

from dataclasses import dataclass, replace

import numpy as np

from decon.planning.options import DesignOptions
from decon_core.arrays import Floats
from decon_core.design.markers import likely_genes_of, marker_genes
from decon_core.measurement.estimated_sorting import host_types
from decon_flows.evaluate.design_inputs import DesignInputs, read_design_inputs
from decon_storage.inputs.lineages import is_none
from decon_storage.inputs.markers import reporter_position
from decon_storage.inputs.reference_types import (
    cells_of_types,
    placement_notes,
    read_cell_types,
    reference_of,
    types_of_cells,
)
from decon_storage.inputs.sources import SourceOf
from decon_storage.inputs.worm.genes import public_names


@dataclass(frozen=True, eq=False)
class ReferenceInputs(DesignInputs):
    """`genes` (genes × cells) are those that the design is to resolve."""

    genes: Floats


def read_reference_inputs(options: DesignOptions, source_of: SourceOf) -> ReferenceInputs:
    """The markers replace the built-in atlas, and join the user's own reporters."""
    reference = reference_of(options, source_of)
    listed_cells = read_cell_types(source_of("reference_cells"), reference)
    imaged, extended = source_of("atlas"), source_of("extend")
    is_own = imaged is not None and not is_none(imaged)
    cells = None if extended or is_own else cells_of_types(reference, listed_cells, source_of)
    inputs = read_design_inputs(options, source_of, extended, of_cells=cells)
    atlas, anatomy = inputs.atlas, inputs.anatomy
    type_of_cell = types_of_cells(reference, listed_cells, anatomy.cells, atlas.tree)
    profiles = reference.profiles(type_of_cell)
    genes, levels = marker_genes(profiles)
    if not len(genes):
        raise reference.source.error(
            "no gene is clearly on in some types and off in the others, so there is no marker to "
            "gate on. Give a deeper reference, or merge its smallest types."
        )
    hosts, ids = host_types(profiles.type_of_cell, anatomy), [reference.genes[g] for g in genes]
    public = public_names(ids)
    own = [at for at, name in enumerate(atlas.reporters) if is_own or name in atlas.stated]
    reporters = tuple(atlas.reporters[at] for at in own)
    names = [public.get(gene, gene) for gene in ids]
    new = [at for at, name in enumerate(names) if reporter_position(name, reporters) < 0]
    intensity = np.hstack(
        [atlas.intensity[:, own], options.threshold * (levels[new][:, hosts] * (hosts >= 0)).T]
    )
    joined = replace(
        atlas,
        source=reference.source,
        reporters=(*reporters, *(names[at] for at in new)),
        intensity=intensity,
        traced=np.ones(intensity.shape, dtype=bool),
        notes=atlas.notes + reference.notes + placement_notes(reference, type_of_cell),
    )
    thresholds = np.append(inputs.thresholds[own], np.full(len(new), options.threshold))
    likely = likely_genes_of(profiles, hosts, options.seed)
    return ReferenceInputs(anatomy, joined, thresholds, inputs.given, likely)
