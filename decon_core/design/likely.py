"""Genes drawn from what `informed` expects before it sees any data."""

from collections.abc import Sequence

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.features import anatomy_features, atlas_features
from decon_core.methods.informed.link import link
from decon_core.methods.informed.terms import (
    CELLS,
    CLADES,
    LEVEL,
    pack_features,
    starting_variances,
)
from decon_core.methods.informed.tree_covariance import TreeCovariance
from decon_core.simulation.patterns import one_lineage, symmetric_pairs
from decon_core.simulation.streams import stream

_GENES, _BLOCKS = 6000, 12
_MODELLED_SHARE = 0.65  # of genes, which resemble a reporter
_SHARE_PER_REPORTER = 0.01  # at most: a small atlas shows little of what genes do
_AMPLITUDES = (1.0, 3.5)  # of the fields of the others, from broad genes to narrow ones
_RAISED_SHARE = 0.15  # of genes, which are on in one sublineage, pair or tissue
_LOG_BACKGROUNDS = (-3, -1.3)  # base 10, of their level elsewhere
_DEPARTURE = 1.8  # of a modelled gene from its reporter, in the prior's inherited effects
_LEAK = 0.05  # of the baseline: a gene can be on where its reporter is not


def likely_genes(
    anatomy: Anatomy, atlas: Floats, reporters: Sequence[str], seed: int
) -> tuple[Floats, dict[str, Ints]]:
    """Genes × cells, each of average level 1, and the genes that are modelled on each reporter.

    `informed` shifts its prior towards the reporters that a gene resembles. So most draws start
    from one or two reporters and depart from them by the prior's inherited effects. Others come
    from the prior before that shift, or are raised in one group of cells.
    """
    rng, tree, variances = (
        stream(seed, "likely"),
        TreeCovariance(anatomy),
        starting_variances(anatomy),
    )
    terms, profiles = atlas_features(anatomy, atlas)
    packed = pack_features(terms | anatomy_features(anatomy), profiles)
    term = packed["feature_term"]
    features = (packed["features"] * np.sqrt(variances[term]))[:, term != LEVEL]
    bright = np.exp(CONSTANTS.brightness_power * terms["brightness"][:, 0])
    bright /= bright.mean()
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
        field = _inherited(tree, variances, len(rows), rng)
        levels = profiles[first[rows]] + profiles[second[rows]] * rng.uniform(-1, 1, shape).clip(0)
        levels = (levels + _LEAK * bright) * np.exp(_DEPARTURE * field)
        loadings = rng.standard_normal((free.sum(), features.shape[1]))
        field = field[free] + loadings @ features.T
        levels[free] = link(field * rng.uniform(*_AMPLITUDES, shape)[free])[0]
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
    tree: TreeCovariance, variances: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Genes × cells: each cell's own effect, plus those of the nodes above it."""
    own = np.sqrt(variances[CELLS]) * rng.standard_normal((count, len(tree.anatomy)))
    modes = (
        rng.standard_normal((len(tree.term), count)) * np.sqrt(variances[CLADES])[tree.term, None]
    )
    return own + tree.expand(modes).T
