"""The prior of a patterned gene: `x = usual × softplus(f)²`, with f a Gaussian field over cells.

The field is a sum of features (the atlas's reporters, tissue fates, a constant and the usual
profile itself) and of effects inherited down the tree. Variances here are those of f.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Arrays, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.informed.kinship import Kinship
from decon_core.numerics.linalg import apply

_REPORTERS = 0.25  # variance of all reporters together
_TISSUE = 0.04
_LEVEL = 1.6  # of the constant
_USUAL = 0.1  # of the power to which a gene follows the usual profile
_INHERITED = 0.043  # of the effect of a sublineage of _TYPICAL_SIZE cells
_TYPICAL_SIZE = 20
_OWN = 0.012  # of each cell alone
_UNRELATED = 0.3  # the same with no tree, where it stands for the inherited effects too
# Variance of each cell about the field, per squared slope. It is added to the expression, not to
# the field, where the mode would pile a gene into single cells.
_SCATTER = 0.2
_LEAST_USUAL = 0.06  # a gene can be on where no reporter is
_DARK = 0.3  # of the usual profile: reporter levels well below it all count as off
_MIRROR_WEIGHT = 0.5  # of a cell's left-right partner in its contrast, which evens out imaging
_EVEN_SHARE = 0.15  # of the reporters' variance, which is shared out whatever the gene resembles


def atlas_profiles(anatomy: Anatomy, atlas: Floats | None) -> Arrays:
    """What the prior takes from an atlas (cells × reporters), whatever each reporter's scale.

    `usual` is the reporters' average profile, `shapes` the root of each one's share in each cell,
    and `contrasts` each one's log ratio to the usual profile.
    """
    lit = np.zeros((len(anatomy), 0)) if atlas is None else np.maximum(atlas, 0)
    lit = lit[:, np.ptp(lit, axis=0) > 0]
    levels = lit / lit.mean(axis=0)
    # Narrow reporters count for little, and one flat profile steadies a small atlas.
    breadth = 1 / (levels**2).mean(axis=0)
    usual = (np.sqrt(levels) @ breadth + 0.5) ** 2
    usual = usual / usual.mean() + _LEAST_USUAL
    contrasts = np.log(levels / usual[:, None] + _DARK)
    contrasts = contrasts + _MIRROR_WEIGHT * contrasts[_mirror_cells(anatomy)]
    contrasts -= contrasts.mean(axis=0)
    contrasts /= np.maximum(contrasts.std(axis=0), 0.1)
    return {
        "usual": usual / usual.mean(),
        "shapes": np.sqrt(levels / len(anatomy)),
        "contrasts": contrasts,
    }


@dataclass(frozen=True, eq=False)
class Weights:
    """For each gene, the variance of every feature and the sd of every node's effect."""

    features: Floats
    spread: Floats


class Prior:
    def __init__(self, anatomy: Anatomy, profiles: Arrays) -> None:
        self.kinship = Kinship(anatomy)
        self.usual, self._shapes = profiles["usual"], profiles["shapes"].T.copy()
        self.own = _OWN if anatomy.tree else _UNRELATED
        self.unshared = self.own + _SCATTER
        fates = _fates(anatomy, self.kinship)
        constant = np.ones(len(anatomy))
        self.features = np.column_stack(
            [profiles["contrasts"], fates, constant, np.log(self.usual)]
        )
        self._fixed = np.concatenate([np.full(fates.shape[1], _TISSUE), [_LEVEL, _USUAL]])
        self._log_sizes = np.log(self.kinship.sizes[: len(anatomy.lineages)] / _TYPICAL_SIZE)

    def neutral(self, genes: int) -> Weights:
        """Weights for genes of which nothing is known yet."""
        return self._weights(np.ones((genes, len(self._shapes))), np.ones((genes, 1)))

    def adapted(self, levels: Floats) -> Weights:
        """Weights that suit genes like `levels` (genes × cells).

        The reporters that a gene resembles count for more. The narrower it is, the more of it is
        put down to the tree, and to small sublineages rather than large. Narrowness is about 1
        for a gene that fills two thirds of the cells, and grows as the logarithm of its rarity.
        """
        shape = np.sqrt(levels / levels.sum(axis=1, keepdims=True))
        likeness = (1.02 - apply(self._shapes, shape)) ** -2
        occupied = shape.sum(axis=1, keepdims=True) ** 2 / shape.shape[1]
        return self._weights(likeness, np.e * (0.03 - np.log(occupied)))

    def _weights(self, likeness: Floats, narrowness: Floats) -> Weights:
        shares = _EVEN_SHARE / max(likeness.shape[1], 1)
        shares = shares + (1 - _EVEN_SHARE) * likeness / likeness.sum(axis=1, keepdims=True)
        fixed = np.tile(self._fixed, (len(likeness), 1))
        by_size = np.exp(-(0.1 + 0.14 * np.log(narrowness)) * self._log_sizes)
        return Weights(
            np.hstack([_REPORTERS * shares, fixed]),
            np.sqrt(_INHERITED * narrowness**0.6) * by_size,
        )

    def link(self, field: Floats) -> tuple[Floats, Floats]:
        """Expression and its slope for a field; a field of 0 gives the usual profile."""
        growth = np.exp(field.clip(-30, 300))
        soft = np.log1p(growth) / np.log(2)
        level = self.usual * soft
        return level * soft, level * growth / (1 + growth) * (2 / np.log(2))


def _mirror_cells(anatomy: Anatomy) -> Ints:
    """Each cell's left-right partner, or itself."""
    cells = np.arange(len(anatomy))
    if anatomy.tree is None:
        return cells
    cell_of = np.full(len(anatomy.tree) + 1, -1)
    cell_of[anatomy.node] = cells
    mirror = cell_of[anatomy.tree.partner[anatomy.node]]
    return np.where(mirror < 0, cells, mirror)


def _fates(anatomy: Anatomy, kinship: Kinship) -> Floats:
    """Cells × tissues: the share of each cell's terminal descendants that join each tissue."""
    if not anatomy.tissues:
        return kinship.tissues
    counts = kinship.totals(kinship.tissues, np.ones(len(anatomy)))[anatomy.node]
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
