"""Genes drawn from what `informed` expects before it sees any data."""

from collections.abc import Sequence

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.informed.prior import Prior, atlas_profiles
from decon_core.simulation.patterns import one_lineage, symmetric_pairs
from decon_core.simulation.streams import stream

_GENES, _BLOCKS = 6000, 12
_MODELLED_SHARE = 0.65  # of genes, which resemble a reporter
_SHARE_PER_REPORTER = 0.01  # at most: a small atlas shows little of what genes do
_AMPLITUDES = (0.7, 2.5)  # of the fields of the others, from broad genes to narrow ones
_RAISED_SHARE = 0.15  # of genes, which are on in one sublineage, pair or tissue
_LOG_BACKGROUNDS = (-3, -1.3)  # base 10, of their level elsewhere
_LOG_PER_FIELD = 1.3  # the slope of the log of the prior's link, at a typical level
_LEAK = 0.05  # of the usual profile: a gene can be on where its reporter is not
_MIRROR_WEIGHT = 0.55  # gives left-right partners the prior's correlation


def likely_genes(
    anatomy: Anatomy, atlas: Floats, reporters: Sequence[str], seed: int
) -> tuple[Floats, dict[str, Ints]]:
    """Genes × cells, each of average level 1, and the genes that are modelled on each reporter.

    `informed` shifts its prior towards the reporters that a gene resembles. So most draws start
    from one or two reporters and depart from them by the prior's inherited effects. Others come
    from the prior before that shift, or are raised in one group of cells.
    """
    prior, rng = Prior(anatomy, atlas_profiles(anatomy, atlas)), stream(seed, "likely")
    weights = prior.neutral(1)
    lit = np.flatnonzero(atlas.max(axis=0) > 0)
    profiles = np.maximum(atlas.T[lit], 0)
    profiles /= profiles.mean(axis=1, keepdims=True)
    groups = _groups(anatomy)
    chance = rng.random(_GENES)
    raised = chance > 1 - _RAISED_SHARE * bool(len(groups))
    unlike = ~raised & (chance > min(_MODELLED_SHARE, _SHARE_PER_REPORTER * len(lit)))
    first, second = np.arange(_GENES) % len(lit), rng.integers(len(lit), size=_GENES)
    genes = np.empty((_GENES, len(anatomy)), dtype=np.float32)
    for rows in np.split(np.arange(_GENES), _BLOCKS):
        shape, free, grouped = (len(rows), 1), unlike[rows], raised[rows]
        field = _inherited(anatomy, prior, weights.spread[0], len(rows), rng)
        levels = profiles[first[rows]] + profiles[second[rows]] * rng.uniform(-1, 1, shape).clip(0)
        levels = (levels + _LEAK * prior.usual) * np.exp(_LOG_PER_FIELD * field)
        loadings = rng.standard_normal((free.sum(), prior.features.shape[1]))
        field = field[free] + (loadings * np.sqrt(weights.features)) @ prior.features.T
        levels[free] = prior.link(field * rng.uniform(*_AMPLITUDES, shape)[free])[0]
        background = 10 ** rng.uniform(*_LOG_BACKGROUNDS, shape)[grouped]
        levels[grouped] = rng.choice(groups, grouped.sum()) + background
        genes[rows] = levels / levels.mean(axis=1, keepdims=True)
    first[unlike | raised] = -1
    return genes, {
        reporters[column]: np.flatnonzero(first == at) for at, column in enumerate(lit.tolist())
    }


def _groups(anatomy: Anatomy) -> Bools:
    """Groups × cells. Left-right pairs are listed twice, as the commoner kind of pattern."""
    pairs = symmetric_pairs(anatomy)[1]
    tissues = anatomy.tissue_of == np.arange(len(anatomy.tissues))[:, None]
    return np.vstack([one_lineage(anatomy)[1], pairs, pairs, tissues])


def _inherited(
    anatomy: Anatomy, prior: Prior, spread: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Genes × cells: each cell's own effect, plus those of the nodes above it."""
    own = np.sqrt(prior.own) * rng.standard_normal((count, len(anatomy)))
    if anatomy.tree is None:
        return own
    effects, partner = rng.standard_normal((len(spread), count)), prior.kinship.partner
    mirror = np.where(partner >= 0, _MIRROR_WEIGHT, 0)[:, None]
    effects = (effects + mirror * effects[partner]) * (spread[:, None] / np.hypot(1, mirror))
    for node in range(1, len(effects)):
        effects[node] += effects[anatomy.lineage_parent[node]]
    return own + effects[anatomy.node].T
