"""Samples × genes in an h5ad file."""

import numpy as np

from decon_core.errors import listed
from decon_storage import limits
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.h5ad import read_h5ad
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.names import repeated


def read(file: DataFile) -> Offer | None:
    source = file.source
    if not source.has_suffix(".h5ad"):
        return None
    data = read_h5ad(source, layer=file.options.units)

    def load(chosen: list[int]) -> Matrix:
        file.row_limit.check(len(data.genes), source.label)
        limits.MEASUREMENTS.check(len(data.genes) * len(chosen), source.label)
        if twice := repeated(data.genes):
            raise source.error(f"duplicate names in var: {listed(twice)}. Name each gene once.")
        values = data.values[chosen]
        values = values.toarray() if hasattr(values, "toarray") else values
        samples = tuple(data.observations[sample] for sample in chosen)
        matrix = Matrix(source, data.genes, samples, np.array(values.T, float, order="C"))
        matrix.refuse(np.isinf(matrix.values), "is not a finite number. Correct it.")
        return matrix

    return Offer([(name,) for name in data.observations], load, lambda: list(data.genes))
