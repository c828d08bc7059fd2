"""Estimates of several conditions, each improved by the others through the model of changes.

Each result is the mean and variance of a mixture. If the gene is unchanged, it is the average of
two conditions' own estimates. If it changes in one set of cells, the set's level in one condition
is that in the other plus the measured difference, cut at 0. If the change is diffuse, the
condition keeps its own estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations, product

import numpy as np
from scipy.special import log_ndtr

from decon_core.analysis.averages import of_genes
from decon_core.analysis.conditions.changes import Changes
from decon_core.analysis.conditions.ratios import GateRatios
from decon_core.analysis.regions import LEVELS, Averages, Regions, averaging
from decon_core.arrays import Arrays, Bools, Floats, Ints
from decon_core.methods.base import Status
from decon_core.numerics.truncated import truncated_moments
from decon_core.problem import Problem

_SHARED_GATES = 0.75  # of each condition's, for either to borrow from the other
_UNLIKELY = 0.02
_PLAIN = 0.15  # a log ratio between a set and all cells that is as good as none
_HUB_GENES = 2000


@dataclass(frozen=True, eq=False)
class Link:
    """What one condition needs of its changes against another, by gene.

    `gap` (genes × changes) is how much higher the set is in the one than in the other.
    """

    sets: Bools
    moved: Bools
    unchanged: Floats
    chosen: Ints
    probability: Floats
    gap: Floats
    gap_sd: Floats

    @classmethod
    def between(cls, first: Problem, second: Problem) -> "Link":
        changes = Changes.between(first, second)
        assert changes is not None
        levels = 2 * changes.pattern_sums(averaging(changes.ratios.groups.anatomy, changes.sets))
        found = changes.unchanged, changes.chosen, changes.probability
        gaps = levels * changes.size, levels * changes.size_sd
        return cls(changes.sets, changes.ratios.moved, *found, *gaps)

    def of_genes(self, genes: slice) -> "Link":
        by_gene = (field.name for field in fields(self)[2:])
        return replace(self, **{name: getattr(self, name)[genes] for name in by_gene})


def families(problems: Sequence[Problem]) -> list[list[int]]:
    """Conditions that were sorted alike, each led by its most typical: often the wild type."""
    step = -(-len(problems[0].genes) // _HUB_GENES)
    few = [of_genes(each, slice(None, None, step)) for each in problems]
    likeness = np.zeros((len(problems), len(problems)))
    for one, other in combinations(range(len(problems)), 2):
        ratios = GateRatios.between(few[one], few[other])
        if ratios and ratios.overlap >= _SHARED_GATES:
            distance = np.abs(ratios.change).mean()
            likeness[one, other] = likeness[other, one] = len(problems) - distance
    found = []
    while likeness.any():
        hub = int(likeness.sum(axis=1).argmax())
        others = np.flatnonzero(likeness[hub]).tolist()
        found.append([hub, *others])
        likeness[[hub, *others]] = likeness[:, [hub, *others]] = 0
    return found


def together(
    problems: Sequence[Problem], solved: Sequence[Arrays], links: Sequence[Link]
) -> list[Arrays]:
    """A family's result variables for a block of genes, from those solved apart.

    `links` are of the first condition against each of the others.
    """
    first, *others = (_Estimate(*pair) for pair in zip(problems, solved, strict=True))
    pairs = list(zip(others, links, strict=True))
    return [
        first.improved(pairs),
        *(other.improved([(first, replace(link, gap=-link.gap))]) for other, link in pairs),
    ]


class _Estimate:
    """Genes × (cells, lineages and tissues), with 0 for what is unknown."""

    def __init__(self, problem: Problem, arrays: Arrays) -> None:
        self.problem, self.arrays, self.anatomy = problem, arrays, problem.design.anatomy
        self.cell_mean = np.nan_to_num(arrays["cell_mean"])
        self.mean, self.variance = (
            np.nan_to_num(np.hstack([arrays[f"{level}_{moment}"] for level in LEVELS]), copy=False)
            for moment in ("mean", "variance")
        )
        self.covariance = np.nan_to_num(arrays["cell_covariance"])
        self.whole = averaging(self.anatomy, problem.seen)
        self.regions = Regions(self.anatomy, problem.seen)
        known = np.isnan(arrays["cell_mean"]).sum(axis=1) == (~problem.seen).sum()
        self.usable = known & np.isin(arrays["status"], [Status.OK, Status.ADJUSTED])

    def with_averages(self, cells: Floats) -> Floats:
        return np.hstack([cells, self.anatomy.group_means(cells)])

    def over(self, cells: Bools, genes: Ints) -> tuple[Floats, Floats]:
        def read(variable: str, positions: Ints) -> Floats:
            return self.arrays[variable][np.ix_(genes, positions)]

        level = Averages([self.regions.of(cells)]).of(read, len(genes))
        return level.mean[:, 0], level.sd[:, 0] ** 2 + 1e-150

    def improved(self, others: Sequence[tuple["_Estimate", Link]]) -> Arrays:
        moments = _Moments(self)
        for other, link in others:
            moments.borrow(other, link, 1 / len(others))
        first, second = moments.first, moments.second
        cells = np.maximum(self.cell_mean + first[:, : len(self.anatomy)], 0)
        found = {"mean": self.with_averages(cells), "variance": self.variance + second - first**2}
        arrays, ends = dict(self.arrays), np.cumsum([len(self.anatomy), len(self.anatomy.lineages)])
        for moment, values in found.items():
            for level, part in zip(LEVELS, np.split(values, ends, axis=1), strict=True):
                name = f"{level}_{moment}"
                arrays[name] = np.where(np.isnan(arrays[name]), np.nan, np.maximum(part, 0))
        covariance = self.covariance + moments.with_whole - moments.times_whole(first)
        arrays["cell_covariance"] = covariance + 0 * arrays["cell_covariance"]
        fitted = cells @ self.problem.design.matrix.T / self.problem.per_unit
        arrays["fitted"] = np.where(np.isnan(arrays["fitted"]), np.nan, fitted)
        return arrays


class _Moments:
    """A mixture's moments about an estimate's own mean, less those of the estimate itself."""

    def __init__(self, own: _Estimate) -> None:
        self.own = own
        self.first, self.second = np.zeros((2, *own.mean.shape))
        self.with_whole = np.zeros_like(own.covariance)

    def times_whole(self, shift: Floats) -> Floats:
        cells = shift[:, : len(self.own.whole)]
        return cells * (cells @ self.own.whole)[:, None]

    def borrow(self, other: _Estimate, link: Link, share: float) -> None:
        own, cells = self.own, len(self.own.whole)
        usable, settled = own.usable & other.usable, 1 - own.with_averages(link.moved[None] * 1.0)

        def add(genes: Ints | slice, probability: Floats, *moments: Floats) -> None:
            mean, variance, covariance = moments
            weight, shift = share * probability[:, None] * settled, mean - own.mean[genes]
            self.first[genes] += weight * shift
            self.second[genes] += weight * (shift**2 + variance - own.variance[genes])
            covariance = self.times_whole(shift) + covariance - own.covariance[genes]
            self.with_whole[genes] += weight[:, :cells] * covariance

        samples = len(own.problem.samples), len(other.problem.samples)
        average = [
            (samples[0] * getattr(own, name) + samples[1] * getattr(other, name)) / sum(samples)
            for name in ("mean", "variance", "covariance")
        ]
        add(slice(None), usable * link.unchanged, *average)
        likely = usable[:, None] & (link.probability > _UNLIKELY)
        for chosen, rises in product(np.unique(link.chosen[likely]), (True, False)):
            genes, at = np.nonzero(likely & (link.chosen == chosen) & ((link.gap > 0) == rises))
            if len(genes):
                gap = link.gap[genes, at], link.gap_sd[genes, at]
                mean, variance = _changed_in(link.sets[chosen], own, other, genes, *gap)
                widening = np.sqrt(variance / (average[1][genes] + 1e-300))[:, :cells]
                add(
                    genes, link.probability[genes, at], mean, variance, widening * average[2][genes]
                )


def _changed_in(
    cells: Bools, own: _Estimate, other: _Estimate, genes: Ints, gap: Floats, gap_sd: Floats
) -> tuple[Floats, Floats]:
    """The mean and variance of `own` everywhere, if the genes change in these cells alone."""
    levels = own.over(cells, genes), other.over(cells, genes)
    overall = [each.cell_mean[genes].mean(axis=1) for each in (own, other)]
    level, level_variance, trust = _level_in_set(levels, overall, gap, gap_sd)
    trust = trust[:, None]
    average = (own.cell_mean[genes] + other.cell_mean[genes]) / 2
    average_level = ((levels[0][0] + levels[1][0]) / 2 + 1e-150)[:, None]
    inside = own.with_averages(average * cells) / average_level  # for each unit of the set's level
    beyond = trust * own.cell_mean[genes] + (1 - trust) * other.cell_mean[genes]
    mean = own.with_averages(beyond * ~cells) + inside * level[:, None]

    # The set's level has its new variance. The pattern around it keeps its relative one.
    share = inside * average_level / ((own.mean[genes] + other.mean[genes]) / 2 + 1e-150)
    variance = (own.variance[genes] + other.variance[genes]) / 2
    of_level = inside**2 * ((levels[0][1] + levels[1][1]) / 2)[:, None]
    pattern = np.maximum(variance - of_level, (1 - share) ** 2 * variance)
    factor = np.sqrt(level**2 + level_variance)[:, None] / average_level
    return mean, pattern * (1 - share + share * factor) ** 2 + inside**2 * level_variance[:, None]


def _level_in_set(
    levels: Sequence[tuple[Floats, Floats]], overall: Sequence[Floats], gap: Floats, gap_sd: Floats
) -> tuple[Floats, Floats, Floats]:
    """The first condition's level, its variance, and the weight given to its own estimate.

    Either condition's estimate can be the base that the gap is added to. Methods shrink towards a
    plain pattern, so the plainer of the two is trusted more. But where both give the same answer,
    little was shrunk, and the more precise is trusted more.
    """
    (own, own_variance), (other, other_variance) = levels
    gap_variance = gap_sd**2
    with np.errstate(all="ignore"):
        # From its own estimate, given that the other condition's level is not negative.
        total = own_variance + gap_variance
        left, left_variance = truncated_moments(1 / total, (own - gap) / total)
        gain = np.where(gap > 0, own_variance / total, 0)
        kept = own + gain * (left - own + gap), own_variance + gain**2 * (left_variance - total)
        logs = [log_ndtr((own - gap) / np.sqrt(total))]
        total = other_variance + gap_variance
        moved = truncated_moments(1 / total, (other + gap) / total)
        logs.append(log_ndtr((other + gap) / np.sqrt(total)))
        for log, level, average in zip(logs, (own, other), overall, strict=True):
            oddness = np.abs(np.log((level + 0.1 * average + 1e-150) / (1.1 * average + 1e-150)))
            log -= 2 * np.log(_PLAIN + oddness)
        agreement = np.exp(-((own - other - gap) ** 2) / (total + own_variance) / 2)
        logs[0] += 2 * agreement * np.log(moved[1] / kept[1])
        trust = 1 / (1 + np.exp(logs[1] - logs[0]))
    mean = trust * kept[0] + (1 - trust) * moved[0]
    between = trust * (1 - trust) * (kept[0] - moved[0]) ** 2
    return mean, trust * kept[1] + (1 - trust) * moved[1] + between, trust
