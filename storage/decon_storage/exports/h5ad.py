"""AnnData files: cells by genes, with the variance as a layer."""

from pathlib import Path

import numpy as np

from decon_core.lineage.layout import TreeLayout, is_timed
from decon_storage.exports.selection import Selection
from decon_storage.files import missing_extra

_DENSE_ARRAY = {"encoding-type": "array", "encoding-version": "0.2.0"}
_CHUNK_SIDE = 256


def write_h5ad(path: Path, selection: Selection) -> None:
    """AnnData writes the annotation; the two matrices follow a block of genes at a time."""
    try:
        import h5py
        from anndata import AnnData
    except ImportError:
        raise missing_extra("h5ad", f"Writing {path.name}") from None
    data = AnnData(
        obs=selection.annotation, var=selection.gene_table, uns={"decon": selection.about}
    )
    if selection.level in ("cell", "lineage") and (tree := selection.result.anatomy.tree):
        layout = TreeLayout.of(tree, is_timed(tree))
        nodes = [tree.position[name] for name in data.obs_names]
        data.obsm["X_tree"] = np.column_stack([layout.x, -layout.top])[nodes]
    data.write_h5ad(path)
    chunks = tuple(min(size, _CHUNK_SIDE) for size in data.shape)
    with h5py.File(path, "r+") as file:
        for key, moment in {"X": "mean", "layers/variance": "variance"}.items():
            matrix = file.create_dataset(key, data.shape, "float64", chunks=chunks)
            matrix.attrs.update(_DENSE_ARRAY)
            for genes, values in selection.blocks(moment):
                matrix[:, genes] = values.T
