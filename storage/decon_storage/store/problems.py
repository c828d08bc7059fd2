"""A problem in the store: its design in one file, and its measurements in pages of genes."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Tree
from decon_core.problem import Design, Noise, Problem
from decon_storage.store.folder import Store, digest

_PAGE_GENES = 2048
_OPTIONAL = ("filled", "membership")


def design_key(problem: Problem) -> str:
    """A hash of all but the genes and the atlas."""
    return digest(_shared_arrays(problem))


@dataclass(frozen=True)
class StoredProblem:
    store: Store
    key: str

    @property
    def folder(self) -> str:
        return f"problems/{self.key}"

    def write(self, problem: Problem) -> None:
        """Write whatever is missing or damaged."""
        self.store.claim_arrays(f"{self.folder}/design.npz", partial(_shared_arrays, problem))
        for start in range(0, len(problem.genes), _PAGE_GENES):
            self.store.claim_arrays(self._page_key(start), partial(_page, problem, start))

    def keys(self, genes: int) -> list[str]:
        return [f"{self.folder}/design.npz", *map(self._page_key, range(0, genes, _PAGE_GENES))]

    def _page_key(self, start: int) -> str:
        return f"{self.folder}/genes-{start}.npz"

    @cached_property
    def outline(self) -> Problem:
        """The problem with no genes and no atlas."""
        arrays = self.store.read_arrays(f"{self.folder}/design.npz")
        tree = _rebuilt(Tree, "tree", arrays)
        anatomy = Anatomy(tuple(arrays["cells"].tolist()), tree, arrays.get("cell_weights"))
        optional: dict[str, Any] = {name: arrays[name] for name in _OPTIONAL if name in arrays}
        return Problem(
            design=Design(arrays["matrix"], anatomy, _rebuilt(Noise, "noise", arrays)),
            samples=tuple(arrays["samples"].tolist()),
            genes=(),
            totals=np.empty((0, len(arrays["samples"]))),
            per_unit=arrays["per_unit"],
            units=str(arrays["units"]),
            **optional,
        )

    @cached_property
    def _read_page(self) -> Callable[[str], Arrays]:
        return lru_cache(maxsize=1)(self.store.read_arrays)  # a worker's chunks come in order

    def read(self, rows: slice) -> tuple[tuple[str, ...], Floats]:
        """The names and totals of a range of genes."""
        first = rows.start - rows.start % _PAGE_GENES
        starts = range(first, rows.stop, _PAGE_GENES)
        pages = [self._read_page(self._page_key(start)) for start in starts]
        within = slice(rows.start - first, rows.stop - first)
        genes, totals = (
            np.concatenate([page[name] for page in pages])[within] for name in ("genes", "totals")
        )
        return tuple(genes.tolist()), totals


def _page(problem: Problem, start: int) -> Arrays:
    rows = slice(start, start + _PAGE_GENES)
    return {"genes": np.array(problem.genes[rows], dtype=str), "totals": problem.totals[rows]}


def _shared_arrays(problem: Problem) -> Arrays:
    design = problem.design
    values: dict[str, Any] = {
        "matrix": design.matrix,
        "cells": design.anatomy.cells,
        "cell_weights": design.anatomy.weights,
        "samples": problem.samples,
        "per_unit": problem.per_unit,
        "units": problem.units,
    } | {name: getattr(problem, name) for name in _OPTIONAL}
    for prefix, part in (("tree", design.anatomy.tree), ("noise", design.noise)):
        if part is not None:
            values |= {f"{prefix}.{f.name}": getattr(part, f.name) for f in fields(part)}
    return {name: np.asarray(value) for name, value in values.items() if value is not None}


def _rebuilt(kind: type, prefix: str, arrays: Arrays) -> Any:
    values = {
        name.removeprefix(f"{prefix}."): tuple(array.tolist()) if array.dtype.kind == "U" else array
        for name, array in arrays.items()
        if name.startswith(f"{prefix}.")
    }
    return kind(**values) if values else None
