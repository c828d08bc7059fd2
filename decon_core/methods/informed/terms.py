"""The terms of the latent field's covariance, applied to the gates of one design.

The field's covariance is `Σ_j v_j Φ_j Φ_jᵀ`. Near a fit with slopes s, the gates A see term j as
the *signal* `(A S Φ_j)(A S Φ_j)ᵀ`, a gates × gates matrix that is all that a fit needs of it.
"""

import numpy as np

from decon_core.arrays import Arrays, Floats, Ints
from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.informed.constants import CONSTANTS
from decon_core.methods.informed.observations import Gates
from decon_core.methods.informed.tree_covariance import CLADE_TERMS, TYPICAL_SIZES, TreeCovariance
from decon_core.numerics.linalg import triangle_of
from decon_core.numerics.tiles import aligned, apply_to_each, padded, product

TERMS = (*CONSTANTS.term_variances, "level")
CELLS, SCATTER, LEVEL = map(TERMS.index, ("cells", "scatter", "level"))
CLADES = slice(TERMS.index(CLADE_TERMS[0]), TERMS.index(CLADE_TERMS[-1]) + 1)
_LARGEST_BATCH = 2**22  # numbers in the signals of the genes that step together
_ROUGH = 0.02  # noise above which single precision is enough, and twice as fast


def starting_variances(anatomy: Anatomy) -> Floats:
    variances = np.array([*CONSTANTS.term_variances.values(), CONSTANTS.level_variance])
    if anatomy.tree is None:
        variances[CELLS] = CONSTANTS.cells_without_tree
    return variances


def pack_features(features: dict[str, Floats], profiles: Floats) -> Arrays:
    """As stored with the plan. The first columns have `profiles`, which genes may resemble."""
    features = features | {"level": np.ones((len(profiles), 1))}
    terms = [term for term in TERMS if term in features]
    return {
        "features": np.hstack([features[term] for term in terms]),
        "feature_term": np.repeat(
            [TERMS.index(term) for term in terms], [features[term].shape[1] for term in terms]
        ),
        "shapes": np.sqrt(profiles / profiles.sum(axis=0)),
    }


class Terms:
    """Products over cells are worked out gene by gene, so that they round alike in any block."""

    def __init__(self, gates: Gates, learnt: Arrays, cells: Ints) -> None:
        rough = gates.noise.dispersion.diagonal().min() > _ROUGH**2
        self.precision: type[np.floating] = np.float32 if rough else np.float64
        self.gates = len(gates)
        self.batch = int(np.clip(_LARGEST_BATCH // (len(TERMS) * len(gates) ** 2), 1, 32))
        self.tree = TreeCovariance(gates.design.anatomy)
        self.features = padded(learnt["features"][cells], self.precision)
        spare = self.features.shape[1] - len(learnt["feature_term"])
        self.feature_term = np.pad(learnt["feature_term"], (0, spare), "edge")
        self._squared = self.features**2 * (self.feature_term != LEVEL)
        self._transposed = self.features.T.copy()
        self._shapes = learnt["shapes"][cells].T.astype(self.precision, order="C")
        self._columns = padded(gates.rows.T, self.precision)
        self.triangle = triangle_of(len(gates))
        self._packed = self.triangle.row * self._columns.shape[1] + self.triangle.column
        self._feature_runs = _runs(self.feature_term)
        self._mode_runs = _runs(self.tree.term + CLADES.start)
        present = [term for term, _ in self._feature_runs + self._mode_runs]
        self._absent = np.setdiff1d(np.arange(len(TERMS)), [*present, CELLS, SCATTER])

    def emphasis(self, levels: Floats) -> tuple[Floats, Floats]:
        """Factors on each feature's variance and on each term's, for genes like `levels`.

        The reporters that a gene resembles count for more. The narrower it is, the more of it is
        put down to the tree, and to small clades rather than large.
        """
        shape = np.sqrt((levels / levels.sum(axis=1, keepdims=True)).astype(self.precision))
        features = np.ones((len(levels), len(self.feature_term)), self.precision)
        if reporters := len(self._shapes):
            likeness = (1.02 - apply_to_each(self._shapes, shape)) ** -CONSTANTS.likeness_power
            likeness *= (1 - CONSTANTS.likeness_floor) / likeness.mean(axis=1, keepdims=True)
            features[:, :reporters] = CONSTANTS.likeness_floor + likeness
        occupied = shape.sum(axis=1, keepdims=True, dtype=float) ** 2 / shape.shape[1]
        narrowness = np.log1p(-3 * np.log(occupied))
        terms = np.ones((len(levels), len(TERMS)))
        tilt = CONSTANTS.narrow_tilt * np.log(TYPICAL_SIZES / 20)
        terms[:, CLADES] = np.exp(narrowness * (CONSTANTS.narrow_gain - tilt))
        return features, terms

    def signals(self, slopes: Floats, emphasis: Floats) -> Floats:
        """Genes × terms × the gates' `triangle`, for each gene's slopes and emphasis."""
        signals = np.empty((len(slopes), len(TERMS), len(self._packed)), self.precision)
        signals[:, self._absent] = 0
        square = aligned(self._columns.shape[1], self._columns.shape[1], self.precision)
        for gene, slope in enumerate(slopes):
            # At the first step, genes with one baseline have one signal.
            if gene and np.array_equal(slope, slopes[gene - 1]):
                signals[gene] = signals[gene - 1]
                continue
            features, modes, cells = self._loadings(slope)
            features *= np.sqrt(emphasis[gene])[:, None]
            parts = [(term, features[run]) for term, run in self._feature_runs]
            parts += [(term, modes[run]) for term, run in self._mode_runs]
            for term, loadings in (*parts, (CELLS, cells)):
                product(loadings.T, loadings, square, lower=True)
                square.take(self._packed, out=signals[gene, term], mode="clip")  # unbuffered
            signals[gene, SCATTER] = signals[gene, CELLS]
        return signals

    def covary(self, force: Floats, variances: Floats, emphasis: Floats) -> Floats:
        """The field's covariance, less the scatter, times a vector: genes × cells."""
        force, variances = force.astype(self.precision), variances.astype(self.precision)
        coefficients = apply_to_each(self._transposed, force) * emphasis
        coefficients *= variances[:, self.feature_term]
        modes = self.tree.project(force.T, np.ones(force.shape[1]))
        modes *= variances[:, CLADES].T[self.tree.term]
        field = apply_to_each(self.features, coefficients) + self.tree.expand(modes).T
        return field + variances[:, CELLS, None] * force

    def cell_variances(self, variances: Floats, emphasis: Floats) -> Floats:
        """Of one gene's field about its level. Inherited effects are taken to be even."""
        of_features = (emphasis * variances[self.feature_term]).astype(self.precision)
        return self._squared @ of_features + variances[CLADES.start : LEVEL].sum()

    def covariance_with_gates(
        self, slope: Floats, variances: Floats, emphasis: Floats, own: Floats
    ) -> tuple[Floats, Floats]:
        """`S Aᵀ`, and the field's covariance times it. `own` is each cell's own variance."""
        variances = variances.astype(self.precision)
        features, modes, cells = self._loadings(slope)
        features *= (emphasis * variances[self.feature_term])[:, None]
        shared = product(self.features, features)
        modes *= variances[CLADES][self.tree.term, None]
        shared += self.tree.expand(modes)
        shared += own.astype(self.precision)[:, None] * cells
        return cells, shared

    def _loadings(self, slope: Floats) -> tuple[Floats, Floats, Floats]:
        """`Φᵀ S Aᵀ` of the features, the tree's modes and the cells, padded with zero columns."""
        slope = slope.astype(self.precision)
        cells = self._columns * slope[:, None]
        return product(self._transposed, cells), self.tree.project(self._columns, slope), cells


def _runs(terms: Ints) -> list[tuple[int, slice]]:
    found, starts, counts = np.unique(terms, return_index=True, return_counts=True)
    return [(t, slice(s, s + n)) for t, s, n in zip(found, starts, counts, strict=True)]
