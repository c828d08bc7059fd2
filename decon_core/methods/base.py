"""The interface of a method: learn once per problem, prepare once per design, solve blocks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

from decon_core.arrays import Arrays, Bools, Floats, Ints
from decon_core.problem import Design, Problem
from decon_core.settings import MethodOptions

# No total is taken to be known better than this share of the gene's average level would be.
_EXPECTED_FLOOR = 1e-3


class Status(IntEnum):
    OK = 0
    ALL_ZERO = 1
    ADJUSTED = 2
    NOT_CONVERGED = 3
    FAILED = 4


@dataclass(frozen=True, eq=False)
class Block:
    """Genes to solve together: none is all zero, and none has a missing value.

    `totals` (genes × samples) were divided by `scale`, so that a gene's largest total equals the
    size of the largest sample and its average level is about 1.
    """

    genes: tuple[str, ...]
    totals: Floats
    scale: Floats

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, chosen: Ints | Bools | slice) -> "Block":
        genes = tuple(self.genes[gene] for gene in np.arange(len(self))[chosen])
        return replace(self, genes=genes, totals=self.totals[chosen], scale=self.scale[chosen])

    def reduced(
        self, design: Design, expected: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        """The data as `y = design.basis.rows @ x + error`: y, and the error's covariance.

        Replicates and redundant fractions are merged by generalised least squares, which loses
        nothing. The covariance is None for exact data. Otherwise it is that at `expected` totals,
        or else at the replicates' means.
        """
        basis = design.basis
        merged = (basis.coordinates @ self.totals[:, :, None])[:, :, 0]  # rounds alike in any block
        if design.noise is None:
            return merged, None
        if expected is None:
            expected = design.noise.pooled(self.totals)
        expected = np.maximum(expected, _EXPECTED_FLOOR * design.sizes)
        is_full_rank = len(basis.rows) == len(design.matrix)
        if is_full_rank and design.noise.is_independent:  # several times faster
            return merged, basis.coordinate_products.gram(
                design.noise.variance(expected, self.scale)
            )
        errors = design.noise.covariance(expected, self.scale)
        if is_full_rank:
            return merged, basis.coordinates @ errors @ basis.coordinates.T
        # Contrasts hold error alone, so conditioning on them removes the part that they reveal.
        contrasts = np.linalg.qr(basis.loadings, mode="complete").Q[:, len(basis.rows) :]
        shared = basis.coordinates @ errors @ contrasts
        gain = np.linalg.solve(contrasts.T @ errors @ contrasts, shared.mT).mT
        merged -= (gain @ (self.totals @ contrasts)[:, :, None])[:, :, 0]
        return merged, basis.coordinates @ errors @ basis.coordinates.T - gain @ shared.mT


@dataclass(frozen=True, eq=False)
class Solution:
    """A method's answer for a block, in the block's scale.

    `group_variance` is that of the average over each of the anatomy's groups. `extras` holds the
    variables that the method declares in `extra_variables`; those by sample are totals.
    """

    mean: Floats
    status: Ints
    variance: Floats | None = None
    group_variance: Floats | None = None
    extras: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Variable:
    """One result array. Its first dimension, `gene`, is implied."""

    dimensions: tuple[str, ...]
    meaning: str
    power: int = 0  # of the gene's scale: 1 for a level, 2 for a variance
    dtype: str = "float64"
    bits: int = 19  # of a double's mantissa that the store keeps: good to a millionth


# Only its sums over sets of cells are used, in error bars, so 0.4% is precise enough.
CELL_COVARIANCE = {
    "cell_covariance": Variable(("cell",), "covariance with the average over all cells", 2, bits=7)
}


class Method(ABC):
    """Prepared for one design, in which every cell is in some sample and no sample is empty.

    A gene's answer must not depend on the other genes of its block.

    Parameters
    ----------
    design
        The problem's design less the samples that these genes lack, and the cells then unseen.
    settings
        A value for every key of `defaults`.
    learnt
        What `learn` returned for the whole problem.
    samples, cells
        The positions of the design's rows and columns in the whole problem.
    """

    # Ends "The method used …" in a report's methods paragraph. It may quote {settings} by name.
    description: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when answers change, so that stored ones are not reused
    defaults: ClassVar[Mapping[str, Any]] = {}  # the fields of MethodOptions that it reads
    has_variance: ClassVar[bool] = False
    has_contrasts: ClassVar[bool] = False  # it has `contrast_variances`
    shares_conditions: ClassVar[bool] = False  # its conditions borrow from each other
    uses_atlas: ClassVar[bool] = False
    uses_reference: ClassVar[bool] = False
    block_size: int = 64  # genes per call of `solve`; `prepare` may fit it to the design
    chunk_size: ClassVar[int] = 256  # genes per stored chunk, unless the user chooses

    def __init__(
        self,
        design: Design,
        settings: Mapping[str, Any],
        learnt: Arrays,
        samples: Ints,
        cells: Ints,
    ) -> None:
        self.design = design
        self.settings = settings
        self.learnt = learnt
        self.samples = samples
        self.cells = cells
        self.prepare()

    @classmethod
    def settings_from(cls, options: MethodOptions) -> dict[str, Any]:
        given = options.model_dump(include=set(cls.defaults), exclude_none=True)
        return {**cls.defaults, **given}

    @classmethod
    def constants(cls) -> Any:
        """What answers depend on besides inputs, settings and `version`: plain values or arrays.

        It enters the key of stored estimates, so it must be equal on every machine.
        """
        return None

    @classmethod
    def check(cls, problem: Problem, settings: Mapping[str, Any]) -> None:
        """Raise InputError if the method cannot take this problem. Runs before any write."""

    @classmethod
    def learn(cls, problem: Problem, settings: Mapping[str, Any]) -> Arrays:
        """What `solve` needs from the atlas or from all genes at once. Stored with the plan."""
        return {}

    @classmethod
    def extra_variables(cls, settings: Mapping[str, Any]) -> dict[str, Variable]:
        return {}

    @classmethod
    def extra_sizes(cls, settings: Mapping[str, Any]) -> dict[str, int]:
        """The lengths of dimensions that only `extra_variables` use."""
        return {}

    @classmethod
    def extra_labels(cls) -> dict[str, tuple[str, ...]]:
        """The same, for dimensions whose positions have names."""
        return {}

    @abstractmethod
    def prepare(self) -> None:
        """Compute what all genes share."""

    @abstractmethod
    def solve(self, block: Block) -> Solution: ...

    def contrast_variances(self, block: Block, stored: Arrays, weights: Floats) -> Floats:
        """Genes × contrasts: the posterior variance of each row of `weights` times the cells.

        `stored` is what `solve` gave for the block: `cell_mean`, `status` and the extras.
        """
        raise NotImplementedError
