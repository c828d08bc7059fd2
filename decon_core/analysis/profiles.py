"""Genes' measured profiles over the gates, for finding genes that are alike.

No estimate enters, so no prior can make two genes alike. A profile x holds each gate's departure
from the gene's flat level, in standard deviations of the noise. Over n gates that make d
independent comparisons, the similarity of two genes is their correlation, shrunk:

    x·y / √((‖x‖² + n − 1)(‖y‖² + n − 1)) × d / (d + 1)

The n − 1 is what noise alone gives. The last factor allows for chance: with one gate and its
opposite, any two genes correlate at 1 or -1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decon_core.analysis.averages import GateAverages, stabilised
from decon_core.arrays import Floats
from decon_core.numerics.blocks import by_blocks
from decon_core.problem import Problem

_LEAST_VARIATION = 0.05  # finer differences are not worth telling genes apart by
_FAINT = 0.1  # of a gene's average: differences below it count by amount, not by ratio
_REDUNDANT = 0.01  # a gate that others add up to within this share makes no new comparison


@dataclass(frozen=True, eq=False)
class Profiles:
    averages: GateAverages

    @classmethod
    def of(cls, problem: Problem) -> "Profiles":
        return cls(GateAverages.of(problem))

    @cached_property
    def departures(self) -> Floats:
        """Genes × gates."""
        of_genes, count = self.averages.of_genes, len(self.averages.level)
        return by_blocks(lambda genes: [_departures(of_genes(genes))], count)[0]

    @cached_property
    def degrees(self) -> Floats:
        """How many of each gene's departures are free to vary."""
        return np.maximum((~np.isnan(self.averages.level)).sum(axis=1) - 1.0, 0)

    @cached_property
    def level(self) -> Floats:
        """Each gene's average over the gates, each counted by its number of cells."""
        level, sizes = self.averages.level, self.averages.membership.sum(axis=1)
        return np.nan_to_num(level) @ sizes / np.maximum(~np.isnan(level) @ sizes, 1e-300)

    @cached_property
    def relative(self) -> Floats:
        """Genes × gates, as multiples of `level`."""
        return self.averages.level / np.where(self.level > 0, self.level, np.nan)[:, None]

    @cached_property
    def comparisons(self) -> int:
        rows = self.averages.rows / np.linalg.norm(self.averages.rows, axis=1, keepdims=True)
        return int(np.linalg.matrix_rank(rows, _REDUNDANT)) - 1

    @cached_property
    def squares(self) -> Floats:
        return np.einsum("gi,gi->g", self.departures, self.departures)

    @cached_property
    def vectors(self) -> Floats:
        """Genes × gates. The product of two rows is the genes' similarity."""
        lengths = np.sqrt(self.squares + np.maximum(self.degrees, 1))
        shrinkage = self.comparisons / (self.comparisons + 1)
        return self.departures * (np.sqrt(shrinkage) / lengths)[:, None]

    @cached_property
    def flat_p_values(self) -> Floats:
        """For a gene's gates differing by noise alone. NaN for one that was not detected."""
        from scipy.special import chdtrc

        return np.where(self.degrees * self.level > 0, chdtrc(self.degrees, self.squares), np.nan)


def _departures(averages: GateAverages) -> Floats:
    known, level = ~np.isnan(averages.level), np.nan_to_num(averages.level)

    def mean(values: Floats) -> Floats:
        return (known * values).sum(1, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1)

    dispersion = np.maximum(averages.dispersion, _LEAST_VARIATION**2)
    read_size = np.maximum(averages.read_size, _FAINT * mean(level) * dispersion)
    measured, flat = stabilised(level, dispersion, read_size), mean(level)
    for _ in range(3):  # Gauss-Newton steps in the logarithm of the flat level
        slope = known / np.sqrt(dispersion + read_size / (flat + read_size / 3))
        departures = known * (measured - stabilised(flat, dispersion, read_size))
        step = mean(slope * departures) / (mean(slope**2) + 1e-300)
        flat = flat * np.exp(step.clip(-3, 3))
    return departures - step * slope
