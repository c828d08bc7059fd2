"""A Bayesian estimate whose prior follows the lineage and the atlas. See docs/informed.md."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.methods.base import Block, Method, Solution, Status
from decon_core.methods.feasible import Feasible
from decon_core.methods.informed.gates import gates_as_atlas
from decon_core.methods.informed.learning import learn_across_genes
from decon_core.methods.informed.observed import Observed
from decon_core.methods.informed.prior import atlas_profiles
from decon_core.methods.informed.rivals import Rivals
from decon_core.problem import Design, Noise, Problem

_INFEASIBLE_NOISE = 0.05  # assumed of data said to be exact, which no expression can give


class Informed(Method):
    """Averages four models of each gene, by how well each predicts its data."""

    version = 2
    has_variance = True
    shares_conditions = True
    uses_atlas = True
    block_size = 16

    @classmethod
    def learn(cls, problem: Problem, settings: Mapping[str, Any]) -> Arrays:
        atlas = gates_as_atlas(problem) if problem.atlas is None else problem.atlas
        profiles = atlas_profiles(problem.design.anatomy, atlas)
        return profiles | learn_across_genes(problem, profiles)

    def prepare(self) -> None:
        design = self.design
        profiles = {
            name: self.learnt[name][self.cells] for name in ("usual", "shapes", "contrasts")
        }
        self.rivals = Rivals(design, profiles)
        sort_error = self.learnt["sort_error"][np.ix_(self.samples, self.samples)]
        self.sort_error = design.basis.coordinates @ sort_error @ design.basis.coordinates.T
        self.feasible = None if design.noise else Feasible(design)
        self.inexact = replace(
            design, noise=Noise.independent(_INFEASIBLE_NOISE, len(self.samples))
        )

    def solve(self, block: Block) -> Solution:
        cells = len(self.design.anatomy)
        mean = np.empty((len(block), cells))
        variance = np.empty((len(block), cells + len(self.design.anatomy.group_sizes)))
        adjusted = np.zeros(len(block), dtype=bool)
        if self.feasible:
            adjusted = self.feasible.fit(block).status == Status.ADJUSTED
        for chosen, design in (~adjusted, self.design), (adjusted, self.inexact):
            if chosen.any():
                mean[chosen], variance[chosen] = self._estimate(block[chosen], design)
        status = np.where(adjusted, Status.ADJUSTED, Status.OK)
        return Solution(mean, status, variance[:, :cells], variance[:, cells:])

    def _estimate(self, block: Block, design: Design) -> tuple[Floats, Floats]:
        observed = Observed(block, design, self.sort_error)
        genes = self.rivals.explain(observed, self.rivals.patterned.fit(observed))
        exact = design.noise is None and not self.sort_error.any()
        data = block.reduced(design)[0] if exact else [None] * len(block)
        moments = [
            self.rivals.average(explanations, self.learnt["shares"], exact_data)
            for explanations, exact_data in zip(genes, data, strict=True)
        ]
        mean, variance = map(np.array, zip(*moments, strict=True))
        return mean, variance
