"""How far noisy data are trusted over the guess that a gene is the same in every cell.

The prior is Gaussian: a flat level, plus differences between cells with variance `spread`. Both
are chosen for each gene by the evidence, so a gene far from flat is hardly shrunk at all.
"""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats
from decon_core.linalg import apply, invert
from decon_core.methods.base import Block
from decon_core.problem import Design

# Candidates, for genes whose average level is about 1.
_SPREADS = np.geomspace(1e-2, 1e4, 25)
OPT = dict(mult=1.0, rounds=0, mix=0.5)


@dataclass(frozen=True, eq=False)
class Shrunk:
    """A projection's b and C whose solution is the posterior mode, for each gene."""

    data: Floats
    softness: Floats
    level: Floats
    covariance: Floats  # posterior, of the noiseless data


class FlatPrior:
    """`data_covariance` is `A Σ Aᵀ` on the design's orthonormal rows, for correlation Σ."""

    def __init__(self, design: Design, data_covariance: Floats) -> None:
        self.design = design
        self.data_covariance = data_covariance
        self.flat = design.basis.rows.sum(axis=1)
        # The part of a flat gene that no sample measures: none, if one sums all cells equally.
        self.unmeasured = 1 - self.flat @ design.basis.rows
        self._flat_dual = np.linalg.solve(data_covariance, self.flat)
        self._whiten = np.linalg.inv(np.linalg.cholesky(data_covariance))

    def weigh(self, block):
        pooled = self.design.noise.pooled(block.totals)
        s, post = self._weigh(block, None)
        for _ in range(OPT["rounds"]):
            e = np.maximum(post @ self.design.basis.loadings.T, 0)
            s, post = self._weigh(block, OPT["mix"] * e + (1 - OPT["mix"]) * pooled)
        return s

    def _weigh(self, block: Block, expected) -> Shrunk:
        data, errors = block.reduced(self.design, expected)
        Li = self._whiten
        noise, axes = np.linalg.eigh(Li @ errors @ Li.T)
        y, f = apply(axes.mT, data @ Li.T), axes.mT @ (Li @ self.flat)
        weight = 1 / (np.maximum(noise, 0)[:, None, :] + _SPREADS[:, None])
        ff, fy, yy = apply(weight, f * f), apply(weight, f * y), apply(weight, y * y)
        log_evidence = (np.log(weight).sum(axis=2) - np.log(ff) - yy + fy**2 / ff) / 2
        odds = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        spread = np.exp(odds @ np.log(_SPREADS)) * OPT["mult"]
        level = np.maximum((odds * fy / ff).sum(axis=1), 0)
        softness = errors / spread[:, None, None]
        prior = spread[:, None, None] * self.data_covariance + 100 * np.outer(self.flat, self.flat)
        G = errors @ np.linalg.inv(errors + prior)
        return Shrunk(
            data + level[:, None] * (softness @ self._flat_dual),
            softness,
            level,
            errors - G @ errors,
        ), data - apply(G, data)
