"""The posterior of a set's fold between two conditions, from the model of changes.

A change θ in a set S changes the average over the asked cells T by `θ q`, where q is the share of
T's level that lies in S. A diffuse change is judged from the two conditions' own estimates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from decon_core.analysis.conditions.changes import Changes, SetModel
from decon_core.analysis.enrichment import (
    Comparison,
    Enrichment,
    RootComparison,
    posterior_q_values,
)
from decon_core.analysis.regions import averaging
from decon_core.arrays import Bools, Floats
from decon_core.numerics.blocks import slices

_UNCHANGED_SD = 0.04  # of θ: a change too small for the model to tell from none
_WIDER = 0.25  # the share of a set that must lie beyond T for the rest to be a rival
_UNLIKELY, _NEGLIGIBLE = 0.01, 1e-4
_BISECTIONS = 12
_GENES_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class FoldPosterior:
    """A mixture for each gene: normal changes of θ (genes × components), a diffuse one, or none."""

    probability: Floats
    size: Floats
    size_sd: Floats
    diffuse: Floats
    apart: RootComparison

    @classmethod
    def of(cls, changes: Changes, cells: Bools, apart: Comparison) -> "FoldPosterior":
        """`apart` compares the two conditions' estimates for these cells."""
        if len(blocks := slices(len(changes.chosen), _GENES_AT_ONCE)) > 1:
            return cls.joined([cls.of(changes.of_genes(at), cells, apart[at]) for at in blocks])
        ratios, groups = changes.ratios, changes.ratios.groups
        weights = averaging(groups.anatomy, cells & groups.seen)
        level = ratios.pattern @ groups.totals(weights)
        share = changes.pattern_sums(changes.sets * weights) / (level[:, None] + 1e-150)
        total = 1 + (changes.probability * _rival_odds(changes, cells)).sum(axis=1)
        return cls(
            np.where(
                (share > 0) & (changes.probability > _NEGLIGIBLE),
                changes.probability / total[:, None],
                0,
            ),
            share * changes.size,
            share * changes.size_sd + 1e-12,
            changes.diffuse / total,
            RootComparison.of(apart),
        )

    @classmethod
    def apart_only(cls, changes: Changes, apart: Comparison) -> "FoldPosterior":
        """For cells that the model cannot speak of."""
        none = np.zeros_like(changes.size)
        return cls(none, none, none + 1, np.ones_like(changes.diffuse), RootComparison.of(apart))

    @classmethod
    def joined(cls, parts: Sequence["FoldPosterior"]) -> "FoldPosterior":
        names = [field.name for field in fields(cls) if field.name != "apart"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        apart = Comparison.joined([part.apart for part in parts])
        return cls(**arrays, apart=RootComparison.of(apart))

    def enrichment(self, higher: Bools, lower: Bools, min_fold: float) -> Enrichment:
        """`higher` and `lower` say where each is to be tested."""
        size = np.full(len(self.diffuse), (min_fold - 1) / (min_fold + 1))
        above, below = self._changed - self._changed_below(size), self._changed_below(-size)
        support = np.fmax(np.where(higher, above, np.nan), np.where(lower, below, np.nan))
        low, high = (np.where(np.isnan(above), np.nan, self.quantile(s)) for s in (0.025, 0.975))
        q_value = posterior_q_values(1 - support.clip(0, 1))
        return Enrichment(np.fmin(np.fmax(self.apart.fold, low), high), low, high, q_value)

    def quantile(self, share: float) -> Floats:
        size, step = np.zeros(len(self.diffuse)), 0.5
        for _ in range(_BISECTIONS):
            below = self._changed_below(size) + (1 - self._changed) * ndtr(size / _UNCHANGED_SD)
            size += np.where(below < share, step, -step)
            step /= 2
        fold = (1 + size) / (1 - size)
        return np.where(np.abs(size) > 1 - 3 * step, np.where(size > 0, np.inf, 0), fold)

    @cached_property
    def _changed(self) -> Floats:
        return self.probability.sum(axis=1) + self.diffuse

    def _changed_below(self, size: Floats) -> Floats:
        """The probability of a change whose θ is below `size`."""
        below = self.diffuse * ndtr(-self.apart.z((1 + size) / (1 - size)))
        gene, probability, mean, sd, least, mass = self._components
        within = np.where(mass > 1e-12, (ndtr((size[gene] - mean) / sd) - least) / mass, mean < 0)
        return below + np.bincount(gene, probability * within, len(size))

    @cached_property
    def _components(self) -> tuple[np.ndarray, ...]:
        """The possible ones, with their mass below -1 and from there to 1, where θ lies."""
        gene, at = np.nonzero(self.probability)
        mean, sd = self.size[gene, at], self.size_sd[gene, at]
        least, most = (ndtr((edge - mean) / sd) for edge in (-1, 1))
        return gene, self.probability[gene, at], mean, sd, least, np.maximum(most - least, 1e-300)


def _rival_odds(changes: Changes, cells: Bools) -> Floats:
    """For a change in a wider set, the odds of the same change sparing these cells.

    Without this rival, a gene that changes in a whole lineage would be found in any part of it,
    even one that no gate shows it in.
    """
    sets, chosen, probability = changes.sets, changes.chosen, changes.probability
    rest = sets & ~cells
    is_wider = (rest.sum(axis=1) > _WIDER * sets.sum(axis=1)) & (sets & cells).any(axis=1)
    asked = is_wider[chosen] & (probability > _UNLIKELY)
    odds = is_wider[chosen].astype(float)
    for wider in np.unique(chosen[asked]):
        place = np.nonzero(asked & (chosen == wider))
        fits = SetModel(changes.ratios, rest[[wider]]).fit(changes.ratios.of_genes(place[0]))
        log = fits.log_bayes_factors(np.sign(changes.size[place])[:, None])[:, 0]
        odds[place] = np.exp(np.minimum(log - changes.log_bayes_factor[place], 30))
    return odds
