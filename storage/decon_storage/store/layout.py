"""The variables and coordinates of a result, the same in memory and in the store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decon_core.analysis.resolution import Groups
from decon_core.methods.base import Method, Status, Variable
from decon_core.methods.solver import sizes_of, variables_of
from decon_core.problem import Problem

Coordinate = tuple[str, NDArray[Any]]  # a dimension, and a value for each of its positions

OBSERVED = "observed"


@dataclass(frozen=True)
class Layout:
    """Every variable has `gene` as its first dimension, and one of them is `status`."""

    variables: Mapping[str, Variable]
    coordinates: Mapping[str, Coordinate]
    other_sizes: Mapping[str, int] = field(default_factory=dict)  # of dimensions with no labels

    @property
    def sizes(self) -> dict[str, int]:
        labelled = {dimension: len(values) for dimension, values in self.coordinates.values()}
        return {**self.other_sizes, **labelled}

    def attributes_of(self, name: str) -> dict[str, Any]:
        attributes: dict[str, Any] = {"long_name": self.variables[name].meaning}
        if name == "status":
            attributes["flag_values"] = [int(status) for status in Status]
            attributes["flag_meanings"] = " ".join(status.name.lower() for status in Status)
        return attributes


def labels(dimension: str, names: ArrayLike) -> Coordinate:
    """A coordinate of text."""
    return dimension, np.array(names, dtype=object)


def layout_of(problem: Problem, method: type[Method], settings: Mapping[str, Any]) -> Layout:
    anatomy = problem.design.anatomy
    coordinates = {
        "gene": labels("gene", problem.genes),
        "cell": labels("cell", anatomy.cells),
        "lineage": labels("lineage", anatomy.lineages),
        "tissue": labels("tissue", anatomy.tissues),
        "sample": labels("sample", problem.samples),
        "seen": ("cell", problem.seen),
        **{name: labels(name, names) for name, names in method.extra_labels().items()},
        "group": ("cell", Groups.of(problem).of_cell),
    }
    if anatomy.weights is not None:
        coordinates["weight"] = ("cell", anatomy.weights)
    if problem.filled is not None:
        coordinates["filled"] = ("cell", problem.filled)
    if tree := anatomy.tree:
        coordinates |= {
            "terminal_name": labels("cell", np.array(tree.terminal_name, object)[anatomy.node]),
            "fate": labels("cell", np.array(tree.tissue, object)[anatomy.node]),
            "lineage_parent": labels("lineage", np.array([*tree.names, ""], object)[tree.parent]),
        }
    variables = variables_of(method, settings) | {
        OBSERVED: Variable(("sample",), "what was measured, in the units of the result", bits=52)
    }
    sizes = sizes_of(method, settings, problem.design)
    return Layout(variables, coordinates, sizes)
