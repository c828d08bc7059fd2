"""Two models with an even background: alone, and with one group of cells raised above it.

The background is one level plus independent scatter of unknown size. Both models are normal given
that size and the group, so every group is scored at once by a rank-one update.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import log_ndtr

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.informed.explanation import Explanation, log_density, normalised, row_sums
from decon_core.methods.informed.kinship import Kinship
from decon_core.numerics.truncated import truncated_moments

# Variances between cells. Their root is taken to be uniform, up to about the gene's level.
_SCATTERS = np.geomspace(1e-4, 1.2, 48) ** 2
_SCATTER_PRIOR = np.log(np.sqrt(_SCATTERS) / np.sqrt(_SCATTERS).sum())
_RISE = 3.0  # scale of the heavy-tailed prior of a group's rise, in average levels
_KEPT = 48  # groups that make up the posterior
_TISSUE_ODDS, _PAIR_ODDS = 10.0, 0.5  # against one sublineage
_FULL_ODDS_SIZE = 5  # smaller groups are less likely in proportion


@dataclass(frozen=True, eq=False)
class _Rotated:
    """The data less a level of 1, on the `axes` where errors and level are uncorrelated."""

    axes: Floats
    noise: Floats
    data: Floats


class Even:
    def __init__(self, anatomy: Anatomy, kinship: Kinship, rows: Floats) -> None:
        self.anatomy, self.kinship = anatomy, kinship
        self._ones = np.ones(len(anatomy))
        self._flat = rows.sum(axis=1)
        self._target_rows = kinship.averages(np.ascontiguousarray(rows.T))

        # A candidate is one group, or two; the spare group -1 is empty.
        sizes = np.append(anatomy.group_sizes, 0)
        groups = np.flatnonzero(sizes)
        left = kinship.left[(sizes[kinship.left] > 0) & (sizes[kinship.right] > 0)]
        self._first = np.concatenate([groups, left])
        self._second = np.concatenate([np.full(len(groups), -1), kinship.partner[left]])
        totals = np.vstack([self._target_rows[len(anatomy) :], 0 * self._flat]) * sizes[:, None]
        self._loadings = totals[self._first] + totals[self._second]
        odds = np.minimum(sizes[self._first], _FULL_ODDS_SIZE)
        odds[self._first >= len(anatomy.lineages)] *= _TISSUE_ODDS
        odds[self._second >= 0] *= _PAIR_ODDS
        self._log_prior = np.log(odds / odds.sum())

    def explain(self, data: Floats, errors: Floats) -> tuple[Explanation, Explanation | None]:
        """As a flat gene, and as one with a raised group if there are groups."""
        noise, axes = np.linalg.eigh(errors + np.outer(self._flat, self._flat))  # level ~ N(1, 1)
        seen = _Rotated(axes, np.maximum(noise, 0), (data - self._flat) @ axes)
        precisions = 1 / (seen.noise + _SCATTERS[:, None])
        by_scatter = (
            log_density(precisions @ seen.data**2, -np.log(precisions).sum(axis=1), len(data))
            + _SCATTER_PRIOR
        )
        chances, evidence = normalised(by_scatter)
        scatter = float(chances @ _SCATTERS)
        flat = Explanation(evidence, partial(self._background, seen, scatter))
        if not len(self._loadings):
            return flat, None

        # The scatter is integrated out for the best group, and the next best are scored against it.
        loadings = self._loadings @ axes
        rough = _rises(loadings, seen.data, 1 / (seen.noise + scatter))[0] + self._log_prior
        kept = np.argsort(-rough)[:_KEPT]
        best = _rises(loadings[kept[0]], seen.data, precisions.T)[0]
        chances, evidence = normalised(by_scatter + best)
        scatter = float(chances @ _SCATTERS)
        gain, *rises = _rises(loadings[kept], seen.data, 1 / (seen.noise + scatter))
        chances, others = normalised(gain - gain[0] + self._log_prior[kept])
        return flat, Explanation(
            evidence + others, partial(self._raised, seen, scatter, kept, chances, *rises)
        )

    def _gain(self, seen: _Rotated, scatter: float) -> tuple[Floats, Floats]:
        """How each target's background follows the rotated data, and its remaining variance."""
        shared = (scatter * self._target_rows + self._flat) @ seen.axes
        gain = shared / (seen.noise + scatter)
        return gain, np.maximum(1 + scatter / self.kinship.target_sizes - row_sums(gain, shared), 0)

    def _background(self, seen: _Rotated, scatter: float) -> tuple[Floats, Floats]:
        gain, variance = self._gain(seen, scatter)
        return 1 + gain[: len(self._ones)] @ seen.data, variance

    def _raised(
        self,
        seen: _Rotated,
        scatter: float,
        kept: Ints,
        chances: Floats,
        precision: Floats,
        shift: Floats,
    ) -> tuple[Floats, Floats]:
        gain, variance = self._gain(seen, scatter)
        members = np.zeros((len(self._ones), len(kept)))
        for column, candidate in enumerate(kept):
            for group in {self._first[candidate], self._second[candidate]} - {-1}:
                members[self._cells(group), column] = 1
        # A rise lifts its group, and lowers the background that had explained those data.
        effects = self.kinship.averages(members)
        effects -= gain @ (self._loadings[kept] @ seen.axes).T
        rise, rise_variance = truncated_moments(precision, shift)
        mean = effects @ (chances * rise)
        variance += np.maximum(effects**2 @ (chances * (rise**2 + rise_variance)) - mean**2, 0)
        return (1 + gain @ seen.data + mean)[: len(self._ones)], variance

    def _cells(self, group: int) -> slice | Bools:
        anatomy = self.anatomy
        if group < len(anatomy.lineages):
            return slice(anatomy.lineage_start[group], anatomy.lineage_stop[group])
        return anatomy.tissue_of == group - len(anatomy.lineages)


def _rises(loadings: Floats, data: Floats, precisions: Floats) -> tuple[Floats, Floats, Floats]:
    """The log odds that a rise gives the data, and its posterior's precision and shift.

    The prior is half-normal, widened to fit a large rise at the price of a factor 1 / width.
    """
    information = np.maximum(loadings**2 @ precisions, 1e-12)
    shift = loadings @ (data * precisions.T).T
    prior = _RISE**2 + np.maximum(shift**2 - information, 0) / information**2
    precision = information + 1 / prior
    z = shift / np.sqrt(precision)
    odds = z**2 / 2 + log_ndtr(z) + np.log(2 * _RISE / (prior * np.sqrt(precision)))
    return odds, precision, shift
