"""Where each gene changes between two conditions, as a posterior over a few kinds of change.

The gates' changes t (see `ratios`) are Gaussian noise about one of:

- 0: the gene is unchanged;
- `θ s`: it changes by one fold in one set of cells, with θ from a mixture of normals;
- independent normal effects in every gate: a diffuse change.

The sets are the lineages, left-right pairs and tissues that the gates resolve; any other stands
in as the groups that it reaches into. The prior probability of each kind, set and sign is learnt
from all genes by expectation maximisation.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array

from decon_core.analysis.conditions.ratios import GateRatios
from decon_core.analysis.descriptions import natural_sets
from decon_core.arrays import Bools, Floats, Ints
from decon_core.numerics.blocks import by_blocks
from decon_core.problem import Problem

# The prior of |θ|, as weight, mean and sd: from about 1.4-fold to a complete loss. The pattern
# can understate a set's share, so the last component reaches past 1.
_SIZES = ((0.15, 0.2, 0.07), (0.4, 0.5, 0.17), (0.45, 0.9, 0.3))
_SIZE_DOUBT = 0.17  # relative error of θ, since the gates see a set's cells unevenly
_DIFFUSE_SDS = (0.1, 0.25, 0.5)
_UNPLACED = 1 + len(_DIFFUSE_SDS)  # hypotheses: no change, and the diffuse ones
# Before any gene is seen: unchanged, diffuse, in one set. They count as this many genes.
_FIRST_GUESS, _GUESS_GENES = (0.6, 0.1, 0.3), 30
_MOST_SETS, _KEPT = 600, 12
_LEARNING_STEPS, _LEARNING_GENES = 40, 25_000
_MOST_MOVED = 0.1
_BLOCK_VALUES = 1_000_000
_LEAK = 1e-3  # of the largest share that a cell has in a gate


@dataclass(frozen=True, eq=False)
class SetFits:
    """Genes × sets: `sᵀ Σ⁻¹ t` and `sᵀ Σ⁻¹ s`, which are all that the data say of θ."""

    score: Floats
    information: Floats

    def log_bayes_factors(self, sign: "float | Floats") -> Floats:
        """Against no change, for a rise (1) or a fall (-1)."""
        logs = [log for log, _, _ in self._components(sign)]
        best = np.maximum.reduce(logs)
        return best + np.log(sum(np.exp(np.maximum(log - best, -50)) for log in logs))

    def size(self, sign: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and sd of θ."""
        logs, means, variances = map(np.array, zip(*self._components(sign), strict=True))
        weights = np.exp(logs - logs.max(axis=0))
        mean = np.average(means, 0, weights)
        return sign * mean, np.sqrt(np.average(variances + (means - mean) ** 2, 0, weights))

    def _components(self, sign: "float | Floats") -> list[tuple[Floats, Floats, Floats]]:
        components = []
        for weight, mean, sd in _SIZES:
            variance = 1 / (self.information + sd**-2)
            shift = sign * self.score + mean / sd**2
            log = (
                shift**2 * variance + np.log(variance * (weight / sd) ** 2) - (mean / sd) ** 2
            ) / 2
            components.append((log, shift * variance, variance))
        return components


class SetModel:
    """Fits a change in each of some sets (sets × cells) to any genes."""

    def __init__(self, ratios: GateRatios, sets: Bools) -> None:
        groups, rows = ratios.groups, ratios.rows
        gate, cell = np.nonzero(rows > _LEAK * rows.max(axis=1, keepdims=True))
        at = gate * len(groups.sizes) + groups.of_cell[cell], cell
        by_group = csr_array((rows[gate, cell], at), (len(rows) * len(groups.sizes), rows.shape[1]))
        parts = (csr_array(sets).astype(float) @ by_group.T).tocoo()
        # (sets × gates) × groups: what a set's cells in each group give to each gate.
        self.parts = parts.reshape(len(sets) * len(rows), -1).tocsr().astype(np.float32)
        self.sets = len(sets)

    def fit(self, ratios: GateRatios) -> SetFits:
        scale = ratios.level.mean(axis=1, keepdims=True) + 1e-150
        pattern = np.ascontiguousarray((ratios.pattern / scale).T, np.float32)
        amounts = (self.parts @ pattern).reshape(self.sets, -1, len(scale))
        per_level = scale / np.maximum(ratios.level, 1e-9 * scale)
        weights = ratios.precision * per_level

        def summed(values: Floats, factors: Floats) -> Floats:
            return np.einsum("sig,ig->gs", values, np.ascontiguousarray(factors.T, np.float32))

        along, total = summed(amounts, weights * ratios.change), summed(amounts, weights)
        squares = summed(np.square(amounts, out=amounts), weights * per_level)
        # Woodbury's identity takes out the error that all gates share.
        shared = ratios.common / (1 + ratios.common * ratios.precision.sum(axis=1, keepdims=True))
        overall = (ratios.precision * ratios.change).sum(axis=1, keepdims=True)
        score = along - (shared * overall).astype(np.float32) * total
        return SetFits(score, np.maximum(squares - shared.astype(np.float32) * total**2, 0))


@dataclass(frozen=True, eq=False)
class Changes:
    """Each gene's posterior. What the probabilities lack of 1 is in changes too unlikely to keep.

    Attributes
    ----------
    sets
        Sets × cells.
    unchanged, diffuse
        The probability of each, by gene.
    chosen, probability, size, size_sd
        Genes × the likeliest changes: the set, and the mean and sd of θ.
    log_bayes_factor
        Of those changes, against none.
    """

    ratios: GateRatios
    sets: Bools
    unchanged: Floats
    diffuse: Floats
    chosen: Ints
    probability: Floats
    size: Floats
    size_sd: Floats
    log_bayes_factor: Floats

    @classmethod
    def of(cls, ratios: GateRatios, genes: Ints | None = None) -> "Changes":
        """Of every gene, or the given ones. With very many, an even sample gives the prior."""
        sets, step = _candidates(ratios), -(-len(ratios.change) // _LEARNING_GENES)
        model = SetModel(ratios, sets)
        found = _likelihoods(model, ratios.of_genes(slice(None, None, step)))
        prior = _learnt_prior(found[0], _first_guess(sets))
        if genes is not None or step > 1:
            ratios, found = ratios.of_genes(slice(None) if genes is None else genes), []

        def likeliest(block: slice) -> list[np.ndarray]:
            own = [each[block] for each in found] or _likelihoods(model, ratios.of_genes(block))
            return _likeliest(own[0] * prior, SetFits(*own[1:]))

        return cls(ratios, sets, *by_blocks(likeliest, len(ratios.change)))

    @classmethod
    def between(
        cls, first: Problem, second: Problem, genes: Ints | None = None
    ) -> "Changes | None":
        ratios = GateRatios.between(first, second)
        return cls.of(ratios, genes) if ratios else None

    def of_genes(self, genes: Ints | slice) -> "Changes":
        """With only the sets that are likely for them."""
        by_gene = {field.name: getattr(self, field.name)[genes] for field in fields(self)[2:]}
        kept, by_gene["chosen"] = np.unique(by_gene["chosen"], return_inverse=True)
        return Changes(self.ratios.of_genes(genes), self.sets[kept], **by_gene)

    def places(self, cells: Bools) -> bool:
        """Whether the gates that both conditions share can place a change in these cells."""
        return self.ratios.moved[cells].mean() <= _MOST_MOVED and self.ratios.groups.places(cells)

    def pattern_sums(self, weights: Floats) -> Floats:
        """The shared pattern summed with a row of weights for each set: genes × likeliest sets."""
        by_group = self.ratios.groups.totals(weights)

        def of_block(genes: slice) -> list[Floats]:
            sums = self.ratios.of_genes(genes).pattern @ by_group.T
            return [np.take_along_axis(sums, self.chosen[genes], 1)]

        return by_blocks(of_block, len(self.chosen))[0]

    def misfits(self, sets: Bools, sign: int) -> tuple[Floats, float]:
        """The first gene's chi-square about a change of this sign in each set, and about none."""
        fits = SetModel(self.ratios, sets).fit(self.ratios)
        gain = np.where(sign * fits.score < 0, 0, fits.score**2 / (fits.information + 1e-9))[0]
        whole = max(float(_chi_square(self.ratios, 0)[0][0]), 1e-12)
        return np.maximum(whole - gain, 0), whole


def _candidates(ratios: GateRatios) -> Bools:
    groups = ratios.groups
    wanted = [groups.seen, ratios.moved & groups.seen]
    for each in natural_sets(groups.anatomy):
        cells = each.cells & groups.seen
        wanted.append(cells if groups.resolves(cells) else groups.spanned(cells))
    distinct = {cells.tobytes(): cells for cells in wanted if cells.any()}
    sets = np.array(list(distinct.values()))
    # Where there are too many, keep those that make up most of some gate.
    reach = (sets @ ratios.rows.T).max(axis=1)
    return sets[np.sort(np.argsort(-reach, kind="stable")[:_MOST_SETS])]


def _likelihoods(model: SetModel, ratios: GateRatios) -> list[Floats]:
    """Genes × hypotheses, relative to each gene's best: the unplaced ones, rises, then falls.

    The fields of `SetFits` follow.
    """
    unplaced = _diffuse_log_bayes_factors(ratios).astype(np.float32)

    def of_block(genes: slice) -> list[Floats]:
        fits = model.fit(ratios.of_genes(genes))
        placed = (fits.log_bayes_factors(sign) for sign in (1, -1))
        logs = np.hstack([unplaced[genes], *placed], dtype=np.float32)
        logs -= logs.max(axis=1, keepdims=True)
        return [np.exp(np.maximum(logs, -50)), fits.score, fits.information]

    step = max(_BLOCK_VALUES // (model.sets * len(ratios.rows)), 1)
    return by_blocks(of_block, len(ratios.change), step)


def _likeliest(odds: Floats, fits: SetFits) -> list[np.ndarray]:
    """The fields of `Changes` that are by gene."""
    posterior = odds / odds.sum(axis=1, keepdims=True)
    placed = posterior[:, _UNPLACED:]
    kept = min(_KEPT, placed.shape[1])
    best = np.argpartition(placed, -kept)[:, -kept:]
    falls, chosen = np.divmod(best, fits.score.shape[1])
    fits = SetFits(*(np.take_along_axis(v, chosen, 1).astype(float) for v in vars(fits).values()))
    size, size_sd = fits.size(1.0 - 2 * falls)
    return [
        posterior[:, 0].astype(float),
        posterior[:, 1:_UNPLACED].sum(axis=1, dtype=float),
        chosen,
        np.take_along_axis(placed, best, 1).astype(float),
        size,
        np.hypot(size_sd, _SIZE_DOUBT * size),
        fits.log_bayes_factors(1.0 - 2 * falls),
    ]


def _chi_square(ratios: GateRatios, sd: float) -> tuple[Floats, Floats]:
    """Under a diffuse change, part of it common to all gates; with the log determinant's growth."""
    growth, common = 1 + sd**2 * ratios.precision, ratios.common + sd**2
    precision = ratios.precision / growth
    widening = 1 + common * precision.sum(axis=1)
    misfit = (precision * ratios.change**2).sum(axis=1)
    misfit -= common * (precision * ratios.change).sum(axis=1) ** 2 / widening
    return misfit, np.log(growth).sum(axis=1) + np.log(widening)


def _diffuse_log_bayes_factors(ratios: GateRatios) -> Floats:
    """No change, then each size of diffuse change."""
    logs = np.column_stack([-np.add(*_chi_square(ratios, sd)) / 2 for sd in (0, *_DIFFUSE_SDS)])
    return logs - logs[:, :1]


def _first_guess(sets: Bools) -> Floats:
    """There are many small sets and few large ones, so a set counts by the root of its size."""
    unchanged, diffuse, local = _FIRST_GUESS
    weights = np.tile(np.sqrt(sets.sum(axis=1)), 2)
    each_diffuse = [diffuse / len(_DIFFUSE_SDS)] * len(_DIFFUSE_SDS)
    return np.array([unchanged, *each_diffuse, *(local * weights / weights.sum())], np.float32)


def _learnt_prior(likelihood: Floats, guess: Floats) -> Floats:
    prior = guess
    for _ in range(_LEARNING_STEPS):
        counts = prior * ((1 / (likelihood @ prior)) @ likelihood) + _GUESS_GENES * guess
        prior = counts / counts.sum()
    return prior
