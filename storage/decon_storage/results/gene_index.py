"""The index of a Dataset's genes, in which `sel` finds a gene by any of its names."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from decon_core.errors import InputError
from decon_core.lineage.names import Names
from decon_storage.inputs.worm.genes import other_names


def gene_index(genes: Sequence[str], names: Sequence[str]) -> pd.Index:
    """The genes under their own labels, which their `names` and WormBase's select too.

    An index of xarray's own kind would keep the Dataset from aligning with any other.
    """

    @cache
    def known() -> Names:
        return Names("gene", genes, names, *other_names(genes))

    def label(name: Any) -> Any:
        with suppress(InputError):
            return genes[known().one(name)] if isinstance(name, str) else name
        return name

    class GeneIndex(pd.Index):  # pandas passes on an index's class to its slices, but no state
        def get_loc(self, key: Hashable) -> Any:
            return super().get_loc(key if key in self else label(key))

        def get_indexer(self, target: Any, *arguments: Any, **options: Any) -> Any:
            if "tolerance" in options:  # as xarray selects; pandas' joins take labels literally
                target = [key if key in self else label(key) for key in target]
            return super().get_indexer(target, *arguments, **options)

        def __reduce__(self) -> tuple[Any, ...]:
            name_of = dict(zip(genes, names, strict=True))
            return gene_index, (list(self), [name_of.get(gene, gene) for gene in self])

    return GeneIndex._simple_new(np.array(genes, dtype=object), name="gene")
