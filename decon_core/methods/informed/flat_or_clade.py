"""Two linear models on an even background: alone, and with one group raised or lowered.

The background is a level, N(1, 1), plus independent scatter of unknown variance σ². Given σ² and
the group, the data are normal, so every group is scored at once by a rank-one update.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dsygvd
from scipy.special import log_ndtr

from decon_core.arrays import Floats, Ints
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.posterior import (
    LowRank,
    ModelFit,
    Posterior,
    log_density,
    normalised,
)
from decon_core.methods.informed.tree_covariance import TreeCovariance
from decon_core.numerics.tiles import padded, product
from decon_core.numerics.truncated import truncated_moments

# Values of σ². Its root is taken to be uniform, up to about the gene's level.
_SCATTERS = np.geomspace(1e-4, 1.2, 48) ** 2
_SCATTER_PRIOR = np.log(np.sqrt(_SCATTERS) / np.sqrt(_SCATTERS).sum())
_KEPT = 48  # candidates that make up the posterior
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True, eq=False)
class _Rotated:
    """The data less a level of 1, on `axes` where they vary as `diag(noise + σ² (1 − noise))`."""

    axes: Floats
    noise: Floats
    data: Floats

    def precision(self, scatter: Floats | float) -> Floats:
        return 1 / (self.noise + scatter * (1 - self.noise))


class Candidates:
    """The groups that may be changed: each lineage, tissue and left-right pair of lineages."""

    def __init__(self, tree: TreeCovariance) -> None:
        anatomy = tree.anatomy
        sizes = anatomy.group_sizes
        paired = (sizes[tree.left] > 0) & (sizes[tree.right] > 0)
        groups, members = np.flatnonzero(sizes), anatomy.group_members
        pairs = members[tree.left[paired]] + members[tree.right[paired]]
        self.members = sparse.vstack([members[groups], pairs], format="csr")
        odds = np.minimum(
            np.append(sizes[groups], sizes[tree.left[paired]]), CONSTANTS.full_odds_size
        )
        odds[: len(groups)][groups >= len(anatomy.lineages)] *= CONSTANTS.tissue_odds
        odds[len(groups) :] *= CONSTANTS.pair_odds
        odds = np.outer([1, CONSTANTS.fall_odds], odds)
        self.log_prior = np.log(odds / odds.sum())  # rises, then falls


class FlatOrClade:
    """`rows` are gates × cells. If they were multiplied by a baseline, it is a factor on that."""

    def __init__(self, candidates: Candidates, rows: Floats) -> None:
        self.members, self.log_prior, self._rows = candidates.members, candidates.log_prior, rows
        self._flat = rows.sum(axis=1)
        self._level, self._gram = np.outer(self._flat, self._flat), rows @ rows.T
        self._loadings = self.members @ rows.T
        self._rough_loadings = self._loadings.astype(np.float32)
        self._last: tuple[Floats, Floats, Floats, float] | None = None

    def fit(self, data: Floats, errors: Floats) -> tuple[ModelFit, ModelFit | None]:
        """As a flat gene, and as one with a changed group if there are groups."""
        last = self._last
        if last is None or last[0] is not errors:  # exact genes share their errors
            last = self._last = errors, *self._diagonalised(errors)
        noise, axes, log_volume = last[1:]
        seen = _Rotated(axes, noise, (data - self._flat) @ axes)
        precisions = seen.precision(_SCATTERS[:, None])
        log_determinant = log_volume - np.log(precisions).sum(axis=1)
        by_scatter = log_density(precisions @ seen.data**2, log_determinant, len(data))
        by_scatter += _SCATTER_PRIOR
        probabilities, log_evidence = normalised(by_scatter)
        scatter = float(probabilities @ _SCATTERS)
        flat = ModelFit(log_evidence, partial(self._background, seen, scatter))
        if not len(self._loadings):
            return flat, None

        # The scatter is integrated out for the best change, and the others are scored against it.
        falls, kept = self._likeliest(seen, seen.precision(scatter))
        signed = self._loadings[kept] @ axes * (1 - 2 * falls)[:, None]
        best = _changes(signed[0], falls[0], seen.data, precisions.T)[0]
        probabilities, log_evidence = normalised(by_scatter + best)
        scatter = float(probabilities @ _SCATTERS)
        gain, *changes = _changes(signed, falls, seen.data, seen.precision(scatter))
        probabilities, others = normalised(gain - gain[0] + self.log_prior[falls, kept])
        chosen = kept, falls, signed, probabilities, *changes
        return flat, ModelFit(log_evidence + others, partial(self._changed, seen, scatter, *chosen))

    def _diagonalised(self, errors: Floats) -> tuple[Floats, Floats, float]:
        """`_Rotated`'s noise and axes, and the log determinant of the covariance at σ² = 1."""
        errors = errors + self._level
        # The second matrix comes back as its Cholesky factor.
        whole = np.asfortranarray(errors + self._gram)
        noise, axes, failed = dsygvd(errors, whole, overwrite_b=True)
        if failed:
            raise np.linalg.LinAlgError("the gates' errors are not positive definite")
        return noise.clip(0, 1), axes, 2 * np.log(whole.diagonal()).sum()

    def _likeliest(self, seen: _Rotated, precision: Floats) -> tuple[Ints, Ints]:
        """Whether each of the best changes is a fall, and its candidate, by a rough score."""
        root = np.sqrt(precision)
        whitened = product(self._rough_loadings, padded(seen.axes * root, np.float32))
        information = np.vecdot(whitened, whitened) + 1e-12
        shift = (whitened[:, : len(root)] @ (seen.data * root).astype(np.float32)).astype(float)
        falls = shift < 0
        prior = np.where(falls, CONSTANTS.fall**2, CONSTANTS.rise**2)
        score = shift**2 / (information + 1 / prior)
        widened = ~falls * shift**2 / information - 8  # a large rise widens its prior
        score = np.maximum(score, widened)
        score = (score - np.log1p(information * prior)) / 2 + np.where(falls, *self.log_prior[::-1])
        best = np.argpartition(-score, min(_KEPT, len(score)) - 1)[:_KEPT]
        best = best[np.lexsort([best, -score[best]])]
        return 1 * np.append(falls[best], ~falls[best]), np.tile(best, 2)

    def _background(self, seen: _Rotated, scatter: float) -> Posterior:
        shared = self._rows.T @ (scatter * seen.axes) + self._flat @ seen.axes
        precision, ones = seen.precision(scatter), np.ones(len(shared))
        blocks = [LowRank(shared, -precision), LowRank(ones[:, None], np.ones(1))]
        return Posterior(1 + shared @ (precision * seen.data), scatter * ones, blocks)

    def _changed(self, seen: _Rotated, scatter: float, *changes: Floats) -> Posterior:
        likely = changes[3] > _NEGLIGIBLE
        kept, falls, signed, probabilities, precision, shift = (each[likely] for each in changes)
        background = self._background(seen, scatter)
        explained = background.blocks[0]
        # A change moves its group, and moves back the background that had explained those data.
        effects = explained.columns @ (signed * explained.weights).T
        bounds, cells = self.members.indptr, self.members.indices
        for column, candidate in enumerate(kept):
            changed = cells[bounds[candidate] : bounds[candidate + 1]]
            effects[changed, column] += 1 - 2 * falls[column]
        size, size_variance = truncated_moments(precision, shift)
        probabilities = probabilities / probabilities.sum()
        mean = effects @ (probabilities * size)
        blocks = [
            *background.blocks,
            LowRank(effects, probabilities * (size**2 + size_variance)),
            LowRank(mean[:, None], -np.ones(1)),
        ]
        return Posterior(background.mean + mean, background.independent, blocks)


def _changes(
    loadings: Floats, falls: Ints, data: Floats, precisions: Floats
) -> tuple[Floats, Floats, Floats]:
    """The log odds that a change gives the data, and the precision and shift of its size.

    A rise has heavy tails: its prior is widened to fit, at the price of a factor 1 / width.
    """
    information = np.maximum(loadings**2 @ precisions, 1e-12)
    shift = loadings @ (data * precisions.T).T
    scale = np.where(falls, CONSTANTS.fall, CONSTANTS.rise)
    prior = scale**2 + (1 - falls) * np.maximum(shift**2 - information, 0) / information**2
    precision = information + 1 / prior
    z = shift / np.sqrt(precision)
    odds = z**2 / 2 + log_ndtr(z) + np.log(2 * scale / (prior * np.sqrt(precision)))
    return odds, precision, shift
