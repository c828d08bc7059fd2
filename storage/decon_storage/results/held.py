"""A Dataset seen as a run, so that whatever reads a folder reads a Dataset too.

The Dataset gives the values, and so may be cut down to some genes or methods. The run that it
came from gives the design, the settings and the quality check.
"""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from decon_core.errors import InputError, listed
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import Document, Store
from decon_storage.store.memory import MemoryStore
from decon_storage.store.problems import StoredProblem
from decon_storage.store.runs import Run, chosen_condition, find_run

if TYPE_CHECKING:  # commands read folders, and have no need of xarray
    from xarray import Dataset

_ORIGIN = "origin"
_WHOLE = ("cell", "lineage", "tissue", "sample")


class _Origin(str):
    """An attribute that leads to the run. It is text, so that the Dataset can still be saved."""

    run: Run
    condition: str
    lazy: set[tuple[str, str]]  # as `_lazy_arrays` found them when the Dataset was opened

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Origin":
        return self


def with_origin(dataset: "Dataset", run: Run, condition: str) -> "Dataset":
    origin = _Origin("decon.deconvolve" if is_held(run) else run.store.location)
    origin.run, origin.condition = Run(run.store, run.number), condition
    origin.lazy = _lazy_arrays(dataset)
    return dataset.assign_attrs({_ORIGIN: origin})


def _lazy_arrays(dataset: "Dataset") -> set[tuple[str, str]]:
    """Each variable that is still in Dask, with its array's name, which any change alters."""
    lazy = (name for name in dataset.data_vars if dataset.variables[name].chunks)
    return {(str(name), dataset.variables[name].data.name) for name in lazy}


def is_held(run: Run) -> bool:
    """Whether the run stands for a Dataset, and so has no folder."""
    return isinstance(run.store, MemoryStore)


def run_of(results: "str | os.PathLike[str] | Dataset", run: int | str = "latest") -> Run:
    """A run of a results folder, or the one that a Dataset holds."""
    if isinstance(results, str | os.PathLike):
        return find_run(Store.open(results), run)
    origin = getattr(results, "attrs", {}).get(_ORIGIN)
    if not isinstance(origin, _Origin) or not hasattr(results, "data_vars"):
        raise InputError(
            "Give a results folder, or a Dataset as decon.deconvolve or decon.open_result "
            "returned it. Selecting genes or estimators is fine; saving and reloading is not."
        )
    if run not in ("latest", origin.run.number):
        raise InputError("A Dataset holds one run. Leave out run, or give the results folder.")
    for dimension in ("gene", "estimator"):
        if dimension not in results.coords:
            raise InputError(f"The Dataset has lost its {dimension} names. Select without drop.")
        if dimension not in results.dims:
            results = results.expand_dims(dimension)
    keys = origin.run.plan["estimates"][origin.condition]
    if strangers := set(results["estimator"].values) - set(keys):
        raise InputError(f"The estimator {listed(strangers)} is from another result. Drop it.")
    store = _store_for(results, Estimate(origin.run.store, next(iter(keys.values()))))
    return _HeldRun(store, origin.run.number, origin, results)


def _store_for(dataset: "Dataset", estimate: Estimate) -> MemoryStore:
    """The estimate's store, with the measurements in the Dataset's order of genes."""
    store = MemoryStore()
    if "problem" not in estimate.attributes:  # a run on mixtures
        store.behind = estimate.store
        return store
    stored = StoredProblem(estimate.store, estimate.attributes["problem"])
    outline, anatomy = stored.outline, stored.outline.design.anatomy
    whole = (anatomy.cells, anatomy.lineages, anatomy.tissues, outline.samples)
    for dimension, names in zip(_WHOLE, whole, strict=True):
        if dimension in dataset.coords and dataset[dimension].values.tolist() != list(names):
            raise InputError(
                f"The Dataset's {dimension}s were cut down or reordered. Give it with all of "
                "them, and choose cells with the lineage, tissue or cell option."
            )
    genes, totals = stored.read(slice(0, estimate.plan["genes"]))
    if (kept := tuple(dataset["gene"].values.tolist())) != genes:
        row = {gene: at for at, gene in enumerate(genes)}
        if not kept or not row.keys() >= set(kept):
            raise InputError("The Dataset has no genes, or renamed ones. Keep them as they came.")
        fewer = replace(outline, genes=kept, totals=totals[[row[gene] for gene in kept]])
        StoredProblem(store, stored.key).write(fewer)
    store.behind = estimate.store
    return store


@dataclass(frozen=True)
class _HeldRun(Run):
    origin: _Origin
    dataset: "Dataset" = field(compare=False)

    @cached_property
    def plan(self) -> Document:
        plan, condition = self.origin.run.plan, self.origin.condition
        keys = {name: plan["estimates"][condition][name] for name in self.dataset.estimator.values}
        return plan | {"estimates": {condition: keys}}

    @property
    def manifest(self) -> Document:
        published = self.origin.run.manifest or {"published": self.plan["planned"], "status": {}}
        return published | {"estimates": self.plan["estimates"]}

    def estimates(self, condition: str | None = None) -> dict[str, Estimate]:
        keys = self.plan["estimates"][chosen_condition(self.plan["estimates"], condition)]
        untouched = frozenset(name for name, _ in _lazy_arrays(self.dataset) & self.origin.lazy)
        return {
            method: _HeldEstimate(
                self.store,
                key,
                self.dataset.sel(estimator=method),
                Estimate(self.origin.run.store, key),
                untouched,
            )
            for method, key in keys.items()
        }


@dataclass(frozen=True)
class _HeldEstimate(Estimate):
    """The `untouched` variables are read as `stored`, which is quicker than through Dask."""

    dataset: "Dataset" = field(compare=False)
    stored: Estimate = field(compare=False)
    untouched: frozenset[str] = field(compare=False)

    @cached_property
    def plan(self) -> Document:
        return self.stored.plan | {"genes": self.dataset.sizes["gene"]}

    def damaged_metadata(self) -> list[str]:
        return []

    def read(self, name: str, selection: Any = slice(None)) -> np.ndarray:
        if name not in self.dataset.variables:
            raise InputError(f"The Dataset lacks {name}. Give it with all its variables.")
        if name in self.untouched and name in self.plan["variables"]:
            return self.stored.read(name, selection)
        variable = self.dataset.variables[name].transpose("gene", ..., missing_dims="ignore")
        return np.array(variable[selection].values)  # a copy, as from a store
