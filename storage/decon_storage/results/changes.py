"""Which genes changed most between two estimates."""

import numpy as np
import pandas as pd

from decon_storage.store.estimate import Estimate


def largest_changes(old: Estimate, new: Estimate, most: int = 20) -> pd.DataFrame:
    """Genes with their average `before` and `after`, and the share of expression that `moved`.

    Only genes and cells that both hold are compared, a chunk at a time.
    """
    genes = new.read("gene").astype(object)
    old_rows = pd.Index(old.read("gene").astype(object)).get_indexer(genes)
    _, old_cells, new_cells = np.intersect1d(
        old.read("cell").astype(object), new.read("cell").astype(object), return_indices=True
    )
    sums = np.zeros((len(genes), 3))
    for chunk in new.chunks:
        rows = new.rows(chunk)
        shared = np.flatnonzero(old_rows[rows] >= 0)
        if not len(shared):
            continue
        before = old.read("cell_mean", old_rows[rows][shared])[:, old_cells]
        after = new.read("cell_mean", rows)[np.ix_(shared, new_cells)]
        sums[rows.start + shared] = np.nansum([before, after, abs(after - before)], axis=2).T
    table = pd.DataFrame(sums / max(len(new_cells), 1), genes, ["before", "after", "moved"])
    table = table[table.moved > 0]
    level = table.before + table.after
    # Faint genes move by chance, so they are ranked as if they had the typical level too.
    ranked = (table.moved / (level + level.median())).nlargest(most).index
    return table.assign(moved=table.moved / level).loc[ranked]
