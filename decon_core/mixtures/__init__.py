"""Single-cell-assisted deconvolution: cell types, their proportions and their signatures."""
