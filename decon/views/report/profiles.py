"""Genes' measured profiles and clusters, from which the page lists what `decon similar` would."""

import numpy as np

from decon.views.likeness import caution, cluster_descriptions, cluster_means, profiles_of
from decon.views.report.packing import Columns, Matrix, Packer
from decon.views.report.page import View, plain
from decon_core.analysis.clusters import cluster_genes
from decon_core.arrays import Floats, Ints
from decon_storage.results.published import Result

_WEIGHT, _FLAT = 16.0, 0.05


def profiles_view(result: Result) -> View:
    """A profile's entries lie within ±1, and travel with 2 added."""
    profiles = profiles_of(result)
    labels = cluster_genes(profiles) if profiles.comparisons else np.zeros(len(profiles.level), int)
    levels, vectors = profiles.level, profiles.vectors

    def read(genes: Ints) -> list[Floats]:
        return [levels[genes, None], vectors[genes] + 2]

    gates = np.arange(profiles.vectors.shape[1])
    columns = {"level": Columns(gates[:1]), "vector": Columns(gates, 0, _WEIGHT, unitless=True)}
    details = {
        "samples": profiles.averages.samples,
        "comparisons": profiles.comparisons,
        "caution": caution(profiles),
        "varies": "".join(map(str, 1 * (profiles.flat_p_values < _FLAT))),
        "cluster": labels.tolist(),
        "descriptions": cluster_descriptions(result, profiles, labels) if labels.any() else [],
        "relative": plain(cluster_means(profiles.relative, labels, labels.max())),
    }
    return View(Packer(Matrix(len(labels), columns, read)), details)
