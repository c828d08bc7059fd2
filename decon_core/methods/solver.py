"""What every method needs around it: scaling, missing values, unseen cells and failures."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from decon_core.arrays import Arrays, Floats, Ints
from decon_core.measurement.replicates import without_outliers
from decon_core.methods.base import Block, Method, Solution, Status, Variable
from decon_core.numerics.distinct import Distinct
from decon_core.problem import Design

logger = logging.getLogger(__name__)

# What one hard gene can raise. SciPy's nnls raises the last two, and LinAlgError is a ValueError.
_NUMERICAL_ERRORS = (ArithmeticError, RuntimeError, ValueError)

VARIABLES = {
    "cell_mean": Variable(("cell",), "expression in one cell", 1),
    "cell_variance": Variable(("cell",), "variance of cell_mean", 2),
    "lineage_mean": Variable(("lineage",), "average over a cell and its descendants", 1),
    "lineage_variance": Variable(("lineage",), "variance of lineage_mean", 2),
    "tissue_mean": Variable(("tissue",), "average over a tissue's terminal cells", 1),
    "tissue_variance": Variable(("tissue",), "variance of tissue_mean", 2),
    "fitted": Variable(("sample",), "what cell_mean predicts for each sample", 1),
    "status": Variable((), "how the gene's solution ended", dtype="int8"),
}


def variables_of(method: type[Method], settings: Mapping[str, Any]) -> dict[str, Variable]:
    return VARIABLES | method.extra_variables(settings)


def sizes_of(method: type[Method], settings: Mapping[str, Any], design: Design) -> dict[str, int]:
    """The length of every dimension but `gene`."""
    return {
        "cell": len(design.anatomy),
        "lineage": len(design.anatomy.lineages),
        "tissue": len(design.anatomy.tissues),
        "sample": len(design.matrix),
        **method.extra_sizes(settings),
        **{name: len(labels) for name, labels in method.extra_labels().items()},
    }


class Solver:
    """Turns any genes' totals into the result variables, with one method on one design."""

    def __init__(
        self,
        method: type[Method],
        settings: Mapping[str, Any],
        learnt: Arrays,
        design: Design,
        per_unit: Floats,
    ) -> None:
        self.method = method
        self.settings = settings
        self.learnt = learnt
        self.design = design
        self.per_unit = per_unit
        self.variables = variables_of(method, settings)
        self.sizes = sizes_of(method, settings, design)
        # Not a method: the cycle would keep a dropped solver's arrays until garbage is collected.
        self._prepared = lru_cache(maxsize=4)(partial(_prepared, method, settings, learnt, design))

    def blank(self, genes: int) -> Arrays:
        """Result arrays in which every gene has failed."""
        result = {}
        for name, variable in self.variables.items():
            shape = [genes, *(self.sizes[dimension] for dimension in variable.dimensions)]
            if name.endswith("_variance") and not self.method.has_variance:
                result[name] = np.broadcast_to(np.nan, shape)  # half the cube, in no memory
            else:
                fill = Status.FAILED if name == "status" else np.nan
                result[name] = np.full(shape, fill, variable.dtype)
        return result

    def solve(self, genes: Sequence[str], totals: Floats) -> Arrays:
        result = self.blank(len(genes))
        for rows, method, block in self.blocks(result, genes, totals):
            self._solve_block(result, rows, method, block)
        return result

    def blocks(
        self, result: Arrays | None, genes: Sequence[str], totals: Floats
    ) -> Iterator[tuple[Ints, Method, Block]]:
        """The blocks left to solve, with their rows, once the zero genes are put in `result`."""
        totals = without_outliers(totals, self.design)[0]
        measured = ~np.isnan(totals) & (self.design.sizes > 0)
        patterns = Distinct.columns(measured.T)
        for index, pattern in enumerate(measured[patterns.first]):
            if not pattern.any():
                continue
            method = self._prepared(tuple(np.flatnonzero(pattern)))
            rows = np.flatnonzero(patterns.of_column == index)
            present = totals[np.ix_(rows, method.samples)]
            scale = present.max(axis=1) / method.design.sizes.max()
            zero = scale == 0
            if zero.any() and result is not None:
                self.place(result, rows[zero], method, _undetected(method, zero.sum()), 1.0)
            rows, scale = rows[~zero], scale[~zero]
            block = Block(tuple(genes[row] for row in rows), present[~zero] / scale[:, None], scale)
            for start in range(0, len(rows), method.block_size):
                part = slice(start, start + method.block_size)
                yield rows[part], method, block[part]

    def contrast_variances(
        self, genes: Sequence[str], totals: Floats, stored: Arrays, weights: Floats
    ) -> Floats:
        """Genes × contrasts: the variance of each row of `weights` times the cells.

        `stored` holds the genes' `cell_mean`, `status` and extra variables, as `solve` gave them.
        The answer is NaN for a gene that is all zero or failed, or that lacks a weighted cell.
        """
        variances = np.full((len(genes), len(weights)), np.nan)
        for rows, method, block in self.blocks(None, genes, totals):
            solved = stored["status"][rows] != Status.FAILED
            waiting = [(rows[solved], block[solved])]
            while waiting:
                rows, block = waiting.pop()
                given = {
                    name: self._as_solved(name, values[rows], method, block.scale)
                    for name, values in stored.items()
                }
                with tolerating_failure(block):
                    found = method.contrast_variances(block, given, weights[:, method.cells])
                    found[:, np.delete(weights, method.cells, axis=1).any(axis=1)] = np.nan
                    variances[rows] = np.maximum(found, 0) * block.scale[:, None] ** 2
                    continue
                waiting += _halves(rows, block)
        return variances

    def _as_solved(self, name: str, values: Floats, method: Method, scale: Floats) -> Floats:
        """A result variable in the method's own scale, cells and samples."""
        variable = self.variables[name]
        if variable.dimensions == ("sample",):
            values = (values * self.per_unit**variable.power)[:, method.samples]
        elif variable.dimensions == ("cell",):
            values = values[:, method.cells]
        return values / scale[:, None] ** variable.power if variable.power else values

    def _solve_block(self, result: Arrays, rows: Ints, method: Method, block: Block) -> None:
        solution = None
        with tolerating_failure(block):
            solution = method.solve(block)
        if solution is not None:
            self.place(result, rows, method, solution, block.scale)
            return
        for half, part in _halves(rows, block):
            self._solve_block(result, half, method, part)

    def place(
        self, result: Arrays, rows: Ints, method: Method, solution: Solution, scale: Floats | float
    ) -> None:
        """Write a solution into the result, in the gene's own units and the problem's cells."""
        anatomy = method.design.anatomy
        mean = np.maximum(solution.mean, 0)
        failed = (solution.status == Status.FAILED) | ~np.isfinite(mean.sum(axis=1))
        found = {"cell_mean": mean, **solution.extras}
        for name, values in solution.extras.items():
            if (variable := self.variables[name]).dimensions == ("sample",):
                found[name] = np.full((len(rows), self.sizes["sample"]), np.nan)
                found[name][:, method.samples] = values
                found[name] /= self.per_unit**variable.power
        found["fitted"] = mean @ self.design.matrix[:, method.cells].T / self.per_unit
        # Cutting first would raise the averages above what their variances describe.
        uncut = mean if solution.variance is None else solution.mean
        groups = {"mean": np.maximum(anatomy.group_means(uncut), 0)}
        if solution.variance is not None and solution.group_variance is not None:
            found["cell_variance"] = np.maximum(solution.variance, 0)
            groups["variance"] = np.maximum(solution.group_variance, 0)
            failed |= ~np.isfinite(solution.variance.sum(axis=1))
        unseen = np.setdiff1d(np.arange(self.sizes["cell"]), method.cells, assume_unique=True)
        found["fitted"][:, self.design.matrix[:, unseen].any(axis=1)] = np.nan
        for moment, values in groups.items():
            values[:, anatomy.group_sizes < self.design.anatomy.group_sizes] = np.nan
            found[f"lineage_{moment}"], found[f"tissue_{moment}"] = np.split(
                values, [len(anatomy.lineages)], axis=1
            )
        for name, values in found.items():
            variable = self.variables[name]
            factor = np.where(failed, np.nan, np.power(scale, variable.power))
            values = values * factor.reshape(-1, *[1] * len(variable.dimensions))
            if len(unseen) and variable.dimensions[-1:] == ("cell",):
                values = np.insert(values, unseen - np.arange(len(unseen)), np.nan, axis=-1)
            result[name][rows] = values
        result["status"][rows] = np.where(failed, Status.FAILED, solution.status)


def _prepared(
    method: type[Method],
    settings: Mapping[str, Any],
    learnt: Arrays,
    design: Design,
    measured: tuple[int, ...],
) -> Method:
    samples = np.array(measured)
    cells = np.flatnonzero(design.matrix[samples].any(axis=0))
    return method(design.subset(samples, cells), settings, learnt, samples, cells)


def _halves(rows: Ints, block: Block) -> list[tuple[Ints, Block]]:
    """Of a block that failed, to find the genes at fault; none of a single gene."""
    halves = np.array_split(np.arange(len(block)), 2) if len(block) > 1 else []
    return [(rows[half], block[half]) for half in halves]


@contextmanager
def tolerating_failure(block: Block) -> Iterator[None]:
    """Swallow a numerical error, so that a gene is flagged as failed and the run goes on."""
    try:
        with np.errstate(all="ignore"):  # what is not finite is flagged per gene
            yield
    except _NUMERICAL_ERRORS as error:
        if len(block) == 1:
            logger.warning("Gene %r failed: %s", block.genes[0], error)


def _undetected(method: Method, genes: int) -> Solution:
    """Genes that are zero everywhere. With counts, a level worth one read could have hidden."""
    design = method.design
    mean = np.zeros((genes, len(design.anatomy)))
    status = np.full(genes, Status.ALL_ZERO)
    if not method.has_variance:
        return Solution(mean, status)
    cells, groups = np.zeros(len(design.anatomy)), np.zeros(len(design.anatomy.group_sizes))
    if design.noise and design.noise.read_size.all():
        reads = (1 / design.noise.read_size) @ design.matrix
        cells = reads**-2.0
        groups = design.anatomy.group_means(1 / reads) ** 2 / np.maximum(
            design.anatomy.group_sizes, 1
        )
    return Solution(mean, status, np.tile(cells, (genes, 1)), np.tile(groups, (genes, 1)))
