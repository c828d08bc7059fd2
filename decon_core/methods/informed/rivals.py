"""The rival models of a gene, and their average by evidence."""

import numpy as np

from decon_core.arrays import Arrays, Floats
from decon_core.methods.informed.even import Even
from decon_core.methods.informed.explanation import Explanation, normalised
from decon_core.methods.informed.observed import Observed
from decon_core.methods.informed.patterned import Patterned, PatternedFit
from decon_core.methods.informed.prior import Prior
from decon_core.methods.informed.scattered import Scattered
from decon_core.numerics.linalg import apply
from decon_core.problem import Design

# Before any gene is seen: patterned, flat, one raised group, a few scattered cells.
USUAL_SHARES = np.array([0.6, 0.25, 0.145, 0.005])
_NARROW = 2.0  # root mean square over mean: broader genes are not tried as scattered cells
_NEGLIGIBLE = 1e-4
_MOST_MATCHING_STEPS = 30
_LEAST_LEVEL = 1e-9

Explanations = tuple[Explanation | None, ...]


class Rivals:
    def __init__(self, design: Design, profiles: Arrays) -> None:
        self.design = design
        prior, rows = Prior(design.anatomy, profiles), design.basis.rows
        self.patterned = Patterned(prior, rows)
        self._even = Even(design.anatomy, prior.kinship, rows)
        self._scattered = Scattered(design, prior.kinship)

    def explain(self, observed: Observed, fit: PatternedFit) -> list[Explanations]:
        """For each gene, every model's explanation in the order of USUAL_SHARES."""
        data, errors = observed.near(fit.levels)
        if observed.design.noise is None:  # the linear models can take exact data as they are
            data = apply(self.design.basis.coordinates, observed.block.totals)
            errors = observed.sort_error * fit.levels.mean(axis=1)[:, None, None] ** 2
        narrow = (fit.levels**2).mean(axis=1) > (_NARROW * fit.levels.mean(axis=1)) ** 2
        genes: list[Explanations] = []
        for gene, patterned in enumerate(fit.explanations):
            flat = raised = scattered = None
            if np.isfinite(patterned.evidence):  # else the errors are unknown, and the gene fails
                flat, raised = self._even.explain(data[gene], errors[gene])
                if narrow[gene]:
                    scattered = self._scattered.explain(data[gene], errors[gene], fit.levels[gene])
            genes.append((patterned, flat, raised, scattered))
        return genes

    def average(
        self, explanations: Explanations, shares: Floats, exact_data: Floats | None
    ) -> tuple[Floats, Floats]:
        """One gene's mean over cells, and variance over cells then groups."""
        chances, _ = normalised(evidences(explanations) + np.log(shares))
        kept = [
            (chance, *explanation.moments())
            for chance, explanation in zip(chances, explanations, strict=True)
            if explanation and not chance < _NEGLIGIBLE
        ]
        chances, means, variances = map(np.array, zip(*kept, strict=True))
        chances /= chances.sum()
        means = np.maximum(means, 0)
        if exact_data is not None:
            means = np.array([_matched(mean, self.design.basis.rows, exact_data) for mean in means])
        mean = chances @ means
        apart = np.hstack([means - mean, self.design.anatomy.group_means(means - mean)])
        return mean, chances @ (variances + apart**2)


def evidences(explanations: Explanations) -> Floats:
    """A model that does not apply, or whose fit broke down, has no evidence."""
    values = np.array([each.evidence if each else np.nan for each in explanations])
    return np.where(np.isfinite(values), values, -np.inf)


def _matched(mean: Floats, rows: Floats, data: Floats) -> Floats:
    """A mean that gives exact data back, each cell moving in proportion to its level."""
    mean = mean + _LEAST_LEVEL
    for _ in range(_MOST_MATCHING_STEPS):
        gram = (rows * mean) @ rows.T + _LEAST_LEVEL * np.eye(len(rows))
        factor = 1 + np.linalg.solve(gram, data - rows @ mean) @ rows
        mean = mean * np.maximum(factor, 0.05)
        if abs(data - rows @ mean).max() < 1e-6:
            break
    return mean
