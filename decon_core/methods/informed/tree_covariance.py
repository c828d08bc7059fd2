"""Effects that cells inherit down the tree, correlated between left-right partners.

Each node has an effect that all its descendants share. Partners' effects have correlation ρ, so a
pair is two independent *modes*: their sum, of variance (1 + ρ) / 2, and their difference. An
unpaired node is one mode. With Φ the cells × modes matrix, the covariance is `Φ diag(v) Φᵀ`; passes
over the tree apply Φ and Φᵀ, so it is never formed.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sums import pass_down
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.numerics.accelerate import kernel

CLADE_TERMS = ("large_clades", "small_clades", "twigs")
TYPICAL_SIZES = np.array([100.0, 12.0, 1.5])
_LARGEST_SIZES = np.array([30, 3])  # of a small clade, and of a twig


class TreeCovariance:
    """Modes are ordered by `term`, an index into CLADE_TERMS."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy, self._correlation = anatomy, CONSTANTS.mirror_correlation
        nodes = np.arange(len(anatomy.lineages))
        partner = _partners(anatomy)
        self.left = np.flatnonzero(partner > nodes)
        self.right = partner[self.left]
        self._ancestor = _common_ancestors(anatomy, self.left, self.right)
        other = np.where(partner < 0, nodes, partner)

        own_size = anatomy.group_sizes[: len(nodes)]
        size = np.maximum((own_size + own_size[other]) / 2, 1)
        self._node_term = (size[:, None] <= _LARGEST_SIZES).sum(axis=1)
        variance = size**CONSTANTS.clade_size_power * (own_size < len(anatomy))
        average = np.bincount(self._node_term, variance * own_size, len(CLADE_TERMS)) / len(anatomy)
        self._node_sd = np.sqrt(variance / np.maximum(average, 0.1)[self._node_term])

        sign = np.sign(other - nodes)  # 1 for the sum, -1 for the difference, 0 if unpaired
        sd = self._node_sd * np.sqrt(np.where(sign, (1 + sign * self._correlation) / 2, 1))
        order = np.argsort(self._node_term, kind="stable")
        self.term = self._node_term[order]
        self._nodes = np.column_stack([nodes, other])[order]
        self._factors = np.column_stack([sd, sign * sd])[order]
        self._modes = np.argsort(order)[np.column_stack([nodes, other])]
        self._shares = np.column_stack([sd, (sign * sd)[other]])  # of those modes in each node

    def project(self, columns: Floats, scale: Floats) -> Floats:
        """`Φᵀ diag(scale) columns`: modes × columns."""
        totals = self.anatomy.column_totals(columns, scale)
        return _mixed(totals, self._nodes, self._factors.astype(totals.dtype))

    def expand(self, modes: Floats) -> Floats:
        """`Φ modes`: cells × columns."""
        if not len(self.term):
            return np.zeros((len(self.anatomy), modes.shape[1]), modes.dtype)
        effects = _mixed(np.ascontiguousarray(modes), self._modes, self._shares.astype(modes.dtype))
        pass_down(effects, self.anatomy.lineage_parent)
        return effects if len(effects) == len(self.anatomy) else effects[self.anatomy.node]

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Φ."""
        nodes = len(self.term)
        places = np.repeat(np.arange(nodes), 2), self._modes.ravel()
        effects = sparse.csr_array((self._shares.ravel(), places), (nodes, nodes))
        return (self.anatomy.group_members[:nodes].T @ effects).tocsr()

    def variances(self, scale: Floats, term_variances: Floats) -> tuple[Floats, Floats]:
        """Of `scale` × the inherited effects: in each cell, and averaged over each group."""
        anatomy, nodes = self.anatomy, len(self.term)
        if not nodes:
            return 0 * scale, np.zeros(0)
        sd = self._node_sd * np.sqrt(term_variances)[self._node_term]
        inherited = sd[:, None] ** 2
        pass_down(inherited, anatomy.lineage_parent)
        totals = anatomy.column_totals(self._tissues, scale * anatomy.cell_weights)[:nodes]
        effects = totals * sd[:, None]
        mirrored = 2 * self._correlation * effects[self.left] * effects[self.right]
        # A clade's variance is that of the effects inside it, and of those that it all inherits.
        inside = effects[:, 0] ** 2 + np.bincount(self._ancestor, mirrored[:, 0], nodes)
        below = self._nodes_as_cells.column_totals(inside[:, None], np.ones(nodes))[:nodes, 0]
        lineages = below + (inherited[:, 0] - sd**2) * totals[:, 0] ** 2
        tissues = (np.einsum("nt,nt->t", effects, effects) + mirrored.sum(axis=0))[1:]
        groups = np.concatenate([lineages, tissues]) / anatomy.group_weights**2
        return scale**2 * inherited[anatomy.node, 0], groups

    @cached_property
    def _tissues(self) -> Floats:
        """A column of ones, then one for each tissue."""
        members = self.anatomy.tissue_of[:, None] == np.arange(len(self.anatomy.tissues))
        return np.column_stack([np.ones(len(members)), members])

    @cached_property
    def _nodes_as_cells(self) -> Anatomy:
        return Anatomy(self.anatomy.lineages, self.anatomy.tree)


def _partners(anatomy: Anatomy) -> Ints:
    """Each node's partner or -1, keeping those that are mutual and share no descendant."""
    if anatomy.tree is None:
        return np.arange(0)
    partner, stop = anatomy.tree.partner, anatomy.tree.stop
    nodes = np.arange(len(partner))
    apart = (partner >= stop) | (stop[partner] <= nodes)
    return np.where((partner >= 0) & (partner[partner] == nodes) & apart, partner, -1)


def _common_ancestors(anatomy: Anatomy, earlier: Ints, later: Ints) -> Ints:
    ancestor = earlier.copy()
    while anatomy.tree and (short := anatomy.tree.stop[ancestor] <= later).any():
        ancestor[short] = anatomy.tree.parent[ancestor[short]]
    return ancestor


@kernel
def _mixed(rows: Floats, pairs: Ints, factors: Floats) -> Floats:
    """Each pair of rows, times its two factors and added."""
    mixed = np.empty((len(pairs), rows.shape[1]), rows.dtype)
    for index in range(len(pairs)):
        first, second = pairs[index, 0], pairs[index, 1]
        one, other = factors[index, 0], factors[index, 1]
        for column in range(rows.shape[1]):
            mixed[index, column] = one * rows[first, column] + other * rows[second, column]
    return mixed
