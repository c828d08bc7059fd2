"""An invented embryo, whose reporters and genes need no data files.

Both are drawn from one pool of programmes (sets of sublineages, or a tissue), which makes a gene
resemble some reporters without copying any.
"""

from functools import cached_property

import numpy as np

from decon_core.arrays import Floats
from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Node, Tree
from decon_core.simulation.streams import stream

BLOCK = 256  # genes drawn from one random stream
_PROGRAMMES = 120
_BROAD_SHARE = 0.2  # of genes, which are on almost everywhere
_INHERITED_SCATTER = 0.5  # sd of a log level, accumulated from the root to a typical leaf
_CELL_SCATTER = 0.2
_BACKGROUND = 0.01  # of the level in expressing cells
_TYPICAL_INTENSITY = 12_000


def bare_anatomy(cells: int) -> Anatomy:
    """Numbered cells with no tree."""
    return Anatomy(numbered("cell", cells))


def numbered(stem: str, count: int) -> tuple[str, ...]:
    width = len(str(count))
    return tuple(f"{stem}{number:0{width}}" for number in range(1, count + 1))


class Embryo:
    """Draws patterns along the anatomy's tree, or along a hidden one if it has none."""

    def __init__(self, anatomy: Anatomy, seed: int = 0) -> None:
        self.seed = seed
        self.tree = anatomy.tree or _random_tree(anatomy.cells, stream(seed, "tree"))
        self.node = np.array([self.tree.position[cell] for cell in anatomy.cells])

    def reporters(self, count: int) -> Floats:
        """An atlas: cells × reporters, in imaged intensities, most of them clearly on or off."""
        rng = stream(self.seed, "reporters")
        brightness = _TYPICAL_INTENSITY * rng.lognormal(0, 0.5, count)
        return np.round(self._patterns(count, rng) * brightness)

    def genes(self, count: int, start: int = 0) -> Floats:
        """Genes × cells. A gene is the same in whatever range it is asked for."""
        first, last = start // BLOCK, (start + count - 1) // BLOCK
        blocks = np.concatenate([self._gene_block(block) for block in range(first, last + 1)])
        return blocks[start - first * BLOCK :][:count]

    def _gene_block(self, block: int) -> Floats:
        rng = stream(self.seed, "genes", block)
        return (self._patterns(BLOCK, rng) * rng.lognormal(np.log(50), 1.2, BLOCK)).T

    def _patterns(self, count: int, rng: np.random.Generator) -> Floats:
        """Cells × patterns, about 1 where expressed."""
        strengths = rng.lognormal(0, 0.4, (3, count)) * (
            rng.random((3, count)) < [[1], [0.4], [0.7]]
        )
        first, second = rng.integers(_PROGRAMMES, size=(2, count))
        level = self._programmes[:, first] * strengths[0]
        level += self._programmes[:, second] * strengths[1]
        level += self._sublineages(count, rng) * strengths[2]
        broad = rng.random(count) < _BROAD_SHARE
        level[:, broad] = 0.4 * level[:, broad] + self._rise(self.tree.depth[:, None] - 2)
        level += _BACKGROUND
        level *= np.exp(self._scatter(count, rng))
        return level[self.node]

    @cached_property
    def _programmes(self) -> Floats:
        """Nodes × programmes, between 0 and 1."""
        rng = stream(self.seed, "programmes")
        programmes = self._sublineages(_PROGRAMMES, rng)
        for _ in range(5):
            more = self._sublineages(_PROGRAMMES, rng) * (rng.random(_PROGRAMMES) < 0.4)
            np.maximum(programmes, more, out=programmes)
        tissue = np.where(self.tree.is_terminal, self.tree.tissue, "")
        for column, name in enumerate(sorted(set(tissue) - {""})[: _PROGRAMMES // 4]):
            programmes[:, column] = self._committed(tissue == name)
        return programmes

    def _sublineages(self, count: int, rng: np.random.Generator) -> Floats:
        """Nodes × count: each switches on in one founder, and mostly in its mirror image too."""
        tree = self.tree
        nodes = np.arange(len(tree))
        sizes = tree.stop - nodes
        odds = np.where(sizes <= max(len(tree) // 3, 1), sizes**0.9, 0)
        founder = rng.choice(len(tree), count, p=odds / odds.sum())
        mirror = np.where(rng.random(count) < 0.8, tree.partner[founder], -1)
        level = np.zeros((len(tree), count))
        for founders in (founder, mirror):
            for column in np.flatnonzero(founders >= 0):
                node = founders[column]
                below = slice(node, tree.stop[node])
                level[below, column] = self._rise(tree.depth[below] - tree.depth[node])
        return level

    def _committed(self, terminal: Floats) -> Floats:
        """On in a tissue, and less so in ancestors that give rise to little else."""
        inside, leaves = self.tree.subtree_sums(np.array([terminal, self.tree.is_terminal]))
        return np.where(terminal, 1.0, 0.6 * (inside > 0.8 * leaves))

    @staticmethod
    def _rise(generations: Floats) -> Floats:
        """A product builds up over the divisions that follow its onset."""
        return np.clip((generations + 1) / 3, 0, 1)

    def _scatter(self, count: int, rng: np.random.Generator) -> Floats:
        """Log levels that daughters inherit, plus each cell's own."""
        tree = self.tree
        step = _INHERITED_SCATTER / np.sqrt(tree.depth.mean() + 1)
        inherited, own = rng.standard_normal((2, len(tree), count), dtype=np.float32)
        for depth in range(1, tree.depth.max() + 1):
            generation = np.flatnonzero(tree.depth == depth)
            inherited[generation] += inherited[tree.parent[generation]]
        return float(step) * inherited + _CELL_SCATTER * own


def _random_tree(cells: tuple[str, ...], rng: np.random.Generator) -> Tree:
    """A balanced binary tree over the cells in a random order."""
    names = [cells[cell] for cell in rng.permutation(len(cells))]
    parents = ["", *(names[(position - 1) // 2] for position in range(1, len(names)))]
    return Tree.from_nodes(list(map(Node, names, parents)))
