"""One method's published answer for one condition, read in parts without xarray or Dask."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from decon_core.analysis.regions import Level, Regions
from decon_core.analysis.resolution import Groups
from decon_core.arrays import Arrays, Bools, Floats, Ints
from decon_core.errors import InputError, listed
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.spelling import Names
from decon_core.methods import METHODS, method_named
from decon_core.methods.base import Status
from decon_core.methods.solver import Solver
from decon_core.problem import Problem
from decon_storage.inputs.worm.genes import other_names
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import DamagedError
from decon_storage.store.problems import StoredProblem
from decon_storage.store.runs import Run, chosen_condition

_NOT_OF_THE_POSTERIOR = {"cell_covariance", "held_out_mean", "held_out_variance"}
DEPARTURE = "reference_departure"

_BLOCK_VALUES = 2_000_000
_SOLVING = Lock()  # a prepared method serves one thread at a time
_UNIT_NAMES = {"cpm": "CPM", "tpm": "TPM"}


@dataclass(frozen=True)
class Result:
    run: Run
    condition: str
    method: str
    estimate: Estimate

    @classmethod
    def of(cls, run: Run, condition: str | None = None, method: str | None = None) -> "Result":
        """With no method named, the run's best: one with variances if there is any."""
        if (kind := run.plan["kind"]) != "fractions":
            raise InputError(
                f"Run {run.number} in {run.store.location} is a {kind} run, with no cells or "
                "lineages. See its tables in that folder or `decon report`, or give --run."
            )
        estimates = run.estimates(condition)
        if method is None:
            method = next(name for name in (*METHODS, *estimates) if name in estimates)
        if (method := method.lower()) not in estimates:
            raise InputError(
                f"Run {run.number} has no finished method {method!r}. "
                f"It has {listed(estimates, 9)}."
            )
        for key in estimates[method].damaged_metadata():
            raise DamagedError(run.store.location, key)
        condition = chosen_condition(run.plan["estimates"], condition)
        return cls(run, condition, method, estimates[method])

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.condition, self.method]))

    @cached_property
    def outline(self) -> Problem:
        return StoredProblem(self.run.store, self.estimate.attributes["problem"]).outline

    @cached_property
    def problem(self) -> Problem:
        """The outline, with every gene's measurements."""
        stored = StoredProblem(self.run.store, self.estimate.attributes["problem"])
        genes, totals = stored.read(slice(0, self.estimate.plan["genes"]))
        return replace(self.outline, genes=genes, totals=totals)

    @property
    def anatomy(self) -> Anatomy:
        return self.outline.design.anatomy

    @property
    def membership(self) -> Floats:
        """Samples × cells: the gates, before cell weights and purity."""
        gates = self.outline.membership
        return self.outline.design.matrix if gates is None else gates

    @cached_property
    def groups(self) -> Groups:
        return Groups.of(self.outline)

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.anatomy, self.outline.seen)

    @property
    def units(self) -> str:
        """For people to read; blank if they are the input's own."""
        return _UNIT_NAMES.get(self.outline.units, "")

    @cached_property
    def genes(self) -> list[str]:
        return self.estimate.read("gene").tolist()

    @cached_property
    def gene_names(self) -> list[str]:
        """Each gene's name, or its id if it has none."""
        names = self.run.plan["gene_names"]
        return [names.get(gene, gene) for gene in self.genes]

    @cached_property
    def gene_index(self) -> Names:
        return Names("gene", self.genes, self.gene_names, *other_names(self.genes))

    def row_of(self, gene: str) -> int:
        """As `gene_index.one`, but a name that is spelt exactly spares making the index."""
        for names in (self.genes, self.gene_names):
            if count := names.count(gene.strip()):
                return names.index(gene.strip()) if count == 1 else self.gene_index.one(gene)
        return self.gene_index.one(gene)

    @cached_property
    def status(self) -> Ints:
        return self.estimate.read("status")

    @cached_property
    def status_names(self) -> np.ndarray:
        return np.array([status.name.lower() for status in Status])[self.status]

    @cached_property
    def departures(self) -> dict[str, Floats]:
        """A column of how far each gene departs from the reference, if the method used one."""
        if DEPARTURE in self.estimate.plan["variables"]:
            with suppress(InputError):  # a Dataset may have been cut down
                if np.isfinite(values := self.estimate.read(DEPARTURE)).any():
                    return {DEPARTURE: values}
        return {}

    @property
    def testable(self) -> Bools:
        """The genes that were detected and whose variances can be trusted."""
        return np.isin(self.status, [Status.OK, Status.ADJUSTED])

    @property
    def undetected(self) -> Bools:
        return self.status == Status.ALL_ZERO

    def labels(self, level: str) -> tuple[str, ...]:
        if level == "group":
            return tuple(map(str, range(len(self.groups.sizes))))
        anatomy = self.anatomy
        names = {"cell": anatomy.cells, "lineage": anatomy.lineages, "tissue": anatomy.tissues}
        if not names[level]:
            raise InputError(f"This run has no {level}s. Ask for cells, or run with --lineage.")
        return names[level]

    def blocks(self, genes: Ints | None = None) -> Iterator[Ints]:
        """Every gene, or the given ones in their order, in parts of bounded size."""
        chunk = self.estimate.plan["chunk_size"]
        size = chunk * max(_BLOCK_VALUES // (chunk * len(self.anatomy)), 1)
        genes = np.arange(self.estimate.plan["genes"]) if genes is None else genes
        for start in range(0, len(genes), size):
            yield genes[start : start + size]

    def read(self, genes: Ints, variable: str, positions: Ints | slice = slice(None)) -> Floats:
        """Genes × positions."""
        return self.estimate.read(variable, (_rows(genes), positions))

    @cached_property
    def has_covariances(self) -> bool:
        return "cell_covariance" in self.estimate.plan["variables"]

    @cached_property
    def solver_arguments(self) -> tuple[Any, ...]:
        """Empty if the method has changed since, so that it would give another posterior."""
        attributes, outline = self.estimate.attributes, self.outline
        method = method_named(self.method)
        if not method.has_contrasts or method.version != attributes["algorithm_version"]:
            return ()
        learnt = self.run.store.read_arrays(self.estimate.learnt_key)
        return method, attributes["settings"], learnt, outline.design, outline.per_unit

    @cached_property
    def _solver(self) -> Solver:
        return Solver(*self.solver_arguments)

    def as_solved(self, genes: Ints) -> tuple[list[str], Floats, Arrays]:
        """The names, totals and stored values from which the method rebuilds its posteriors."""
        method, settings = self._solver.method, self._solver.settings
        extras = method.extra_variables(settings).keys() - _NOT_OF_THE_POSTERIOR
        names = {"cell_mean", *extras}.intersection(self.estimate.plan["variables"])
        stored = {name: self.estimate.read(name, _rows(genes)) for name in names}
        stored["status"], problem = self.status[genes], self.problem
        return [problem.genes[at] for at in genes], problem.totals[genes], stored

    def variances(self, genes: Ints, weights: Floats) -> Floats:
        """Genes × weighted sums of the cells, computed again by the method. NaN if it cannot."""
        if not len(weights) or not self.solver_arguments:
            return np.full((len(genes), len(weights)), np.nan)
        given = self.as_solved(genes)
        with _SOLVING, threadpool_limits(1):  # the matrices are too small to share out
            return self._solver.contrast_variances(*given, weights)

    def level(self, genes: Ints, level: str) -> Level:
        """The standard deviation is NaN for a method that has none."""
        mean, variance = (self.read(genes, f"{level}_{name}") for name in ("mean", "variance"))
        return Level(mean, np.sqrt(variance))


def _rows(genes: Ints) -> Ints | slice:
    """Zarr reads a slice faster."""
    return slice(genes[0], genes[-1] + 1) if (np.diff(genes) == 1).all() else genes
