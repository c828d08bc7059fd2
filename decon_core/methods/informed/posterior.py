"""One gene's posterior, in the one form that every model gives and that survives averaging.

The covariance is `diag(independent) + Σ S U diag(w) Uᵀ S + S Φ diag(v) Φᵀ S`: a diagonal, blocks of
low rank whose weights w may be negative, and effects inherited down the tree.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats, Ints
from decon_core.methods.informed.tree_covariance import TreeCovariance
from decon_core.numerics.accelerate import kernel, subroutine
from decon_core.numerics.lanes import LANES, filled, load, store, total
from decon_core.numerics.tiles import padded


@dataclass(frozen=True, eq=False)
class LowRank:
    columns: Floats  # U, cells × rank
    weights: Floats  # w
    scale: Floats | None = None  # the diagonal of S

    def in_lanes(self) -> tuple[Floats, Floats, Floats]:
        """U, S and w in U's precision, with U and w padded as the kernels need."""
        columns, precision = self.columns, self.columns.dtype
        if columns.shape[1] % LANES or not columns.flags.c_contiguous:
            columns = padded(columns, precision)
        scale = np.ones(len(columns)) if self.scale is None else self.scale
        return columns, scale.astype(precision), padded(self.weights[None], precision)


@dataclass(frozen=True, eq=False)
class Posterior:
    """`inherited` is the diagonal of S and the variance of each of the tree's terms."""

    mean: Floats
    independent: Floats
    blocks: Sequence[LowRank]
    inherited: tuple[Floats, Floats] | None = None

    @classmethod
    def mixture(cls, parts: Sequence["Posterior"], probabilities: Floats) -> "Posterior":
        """By the law of total variance. At most one part has inherited effects."""
        if len(parts) == 1:
            return parts[0]
        means = np.column_stack([part.mean for part in parts])
        mean, inherited = means @ probabilities, None
        blocks = [LowRank(means - mean[:, None], probabilities)]
        for part, probability in zip(parts, probabilities, strict=True):
            blocks += [replace(block, weights=probability * block.weights) for block in part.blocks]
            if part.inherited:
                inherited = part.inherited[0], probability * part.inherited[1]
        return cls(mean, probabilities @ [part.independent for part in parts], blocks, inherited)

    def times(self, factors: Floats) -> "Posterior":
        """Of each cell times its factor. For a posterior with no scales of its own."""
        blocks = [replace(block, scale=factors) for block in self.blocks]
        return Posterior(factors * self.mean, factors**2 * self.independent, blocks)

    def variances(self, tree: TreeCovariance) -> tuple[Floats, Floats]:
        """Of each cell, and of the average over each group."""
        anatomy, weights = tree.anatomy, tree.anatomy.cell_weights
        cells = self.independent.copy()
        totals = anatomy.group_totals(weights**2 * self.independent)
        levels = anatomy.lineage_depth.max(initial=0) + 2
        shape = anatomy.cell_of, anatomy.lineage_depth, anatomy.tissue_of, weights
        for block in self.blocks:
            columns, scale, variances = block.in_lanes()
            sums = np.zeros((levels + len(anatomy.tissues), columns.shape[1]), columns.dtype)
            _add_squares(columns, scale, variances, *shape, sums, cells, totals)
        groups = totals / anatomy.group_weights**2
        if self.inherited:
            in_cells, in_groups = tree.variances(*self.inherited)
            cells, groups = cells + in_cells, groups + in_groups
        return cells, groups

    def covariance_with(self, weights: Floats, tree: TreeCovariance) -> Floats:
        """Of each cell with one weighted sum of the cells."""
        covariance = self.independent * weights
        for block in self.blocks:
            scale, precision = 1 if block.scale is None else block.scale, block.columns.dtype
            loadings = (scale * weights).astype(precision) @ block.columns
            covariance += scale * (block.columns @ (block.weights * loadings).astype(precision))
        if self.inherited:
            scale, variances = self.inherited
            modes = tree.project(weights[:, None], scale) * variances[tree.term, None]
            covariance += scale * tree.expand(modes)[:, 0]
        return covariance

    def contrast_variances(self, contrasts: "Contrasts") -> Floats:
        variances = contrasts.squared @ self.independent
        for block in self.blocks:
            variances += contrasts.of(block)
        if self.inherited:
            variances += contrasts.inherited(*self.inherited)
        return variances


class Contrasts:
    """Weighted sums of the cells (contrasts × cells), prepared once for many genes."""

    def __init__(self, weights: Floats, tree: TreeCovariance) -> None:
        self.weights = sparse.csr_array(weights)
        self.squared = self.weights.power(2)
        # One row for each contrast and mode that share a cell: its product with S is the loading.
        entries, modes = self.weights.tocoo(), len(tree.term)
        shared = (sparse.diags_array(entries.data) @ tree.matrix[entries.col]).tocoo()
        pair = entries.row[shared.row].astype(int) * modes + shared.col
        pairs, row = np.unique(pair, return_inverse=True)
        shape = len(pairs), weights.shape[1]
        self._loadings = sparse.csr_array((shared.data, (row, entries.col[shared.row])), shape)
        self._contrast, mode = np.divmod(pairs, max(modes, 1))
        self._term = tree.term[mode]

    def of(self, block: LowRank) -> Floats:
        columns, scale, weights = block.in_lanes()
        entries, variances = self.weights, np.empty(self.weights.shape[0])
        given = entries.indptr, entries.indices, entries.data
        _contrast_squares(columns, scale, weights, *given, variances)
        return variances

    def inherited(self, scale: Floats, variances: Floats) -> Floats:
        squares = (self._loadings @ scale) ** 2 * variances[self._term]
        return np.bincount(self._contrast, squares, self.weights.shape[0])


@dataclass(frozen=True, eq=False)
class ModelFit:
    """One model's account of one gene. `posterior` is called only if the model has some weight."""

    log_evidence: float
    posterior: Callable[[], Posterior]


def log_density(precision_form: Floats, log_determinant: Floats, dimensions: Ints | int) -> Floats:
    """Of a normal distribution, from `rᵀ Σ⁻¹ r` and `log det Σ`."""
    return -(precision_form + log_determinant + dimensions * np.log(2 * np.pi)) / 2


def normalised(log_odds: Floats) -> tuple[Floats, float]:
    """Probabilities, and the logarithm of the sum of the odds."""
    top = log_odds.max()
    odds = np.exp(log_odds - top)
    whole = odds.sum()
    return odds / whole, float(top + np.log(whole))


@kernel
def _add_squares(
    columns: Floats,
    scale: Floats,
    weights: Floats,
    cell_of: Ints,
    depth: Ints,
    tissue_of: Ints,
    cell_weights: Floats,
    sums: Floats,
    cells: Floats,
    groups: Floats,
) -> None:
    """Add the weighted squares of each cell's row, and of the rows' sum over each group.

    Backwards through a depth-first order, one running sum for each depth is enough. That stays in
    the processor's cache, which the sums of all groups would not. The tissues' are the last `sums`.
    """
    width, tissues = columns.shape[1], len(groups) - len(depth)
    for cell in range(len(cells)):
        cells[cell] += scale[cell] ** 2 * _square(columns, cell, weights)
    for node in range(len(depth) - 1, -1, -1):
        cell, own = cell_of[node], depth[node] + 1
        if cell >= 0:
            weight = scale[cell] * cell_weights[cell]
            _add_row(sums, own, weight, columns, cell)
            if tissue_of[cell] >= 0:
                _add_row(sums, len(sums) - tissues + tissue_of[cell], weight, columns, cell)
        groups[node] += _square(sums, own, weights)
        for at in range(own * width, (own + 1) * width, LANES):
            store(sums, at - width, load(sums, at - width) + load(sums, at))
            store(sums, at, filled(sums.dtype.type(0)))
    for tissue in range(tissues):
        groups[len(depth) + tissue] += _square(sums, len(sums) - tissues + tissue, weights)


@kernel
def _contrast_squares(
    columns: Floats,
    scale: Floats,
    weights: Floats,
    bounds: Ints,
    cells: Ints,
    cell_weights: Floats,
    squares: Floats,
) -> None:
    """The weighted square of each contrast's sum of rows. Contrasts are rows of a CSR matrix."""
    sums = np.empty((1, columns.shape[1]), columns.dtype)
    for contrast in range(len(squares)):
        sums.fill(0)
        for entry in range(bounds[contrast], bounds[contrast + 1]):
            cell = int(cells[entry])
            _add_row(sums, 0, scale[cell] * cell_weights[entry], columns, cell)
        squares[contrast] = _square(sums, 0, weights)


@subroutine
def _add_row(sums: Floats, to: int, weight: float, rows: Floats, row: int) -> None:
    width = rows.shape[1]
    for lane in range(0, width, LANES):
        at = to * width + lane
        store(sums, at, load(sums, at) + weight * load(rows, row * width + lane))


@subroutine
def _square(rows: Floats, row: int, weights: Floats) -> float:
    width, squares = rows.shape[1], filled(rows.dtype.type(0))
    for lane in range(0, width, LANES):
        values = load(rows, row * width + lane)
        squares = squares + load(weights, lane) * values * values
    return total(squares)
