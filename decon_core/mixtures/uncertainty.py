"""The errors of proportions, and the intervals that follow.

Four parts are taken as independent:

- errors gene by gene, as a sandwich estimate from the residuals;
- sampling of the reference's cells and donors, and of the cells in the mixture;
- an error in each type's log amount that all mixtures share, from the genes' factors, a bias that
  a type's markers have in common, and its RNA content;
- whatever more is needed to match the disagreement between halves of the markers.

The third multiplies an amount, so its interval is symmetric in the log odds. The others add.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from decon_core.arrays import Floats, Ints
from decon_core.mixtures.fitting import BATCH, Fit
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.reference import batches
from decon_core.mixtures.separability import membership

_Z95 = 1.96
# The sd of a bias that a type's markers share: this part of the gene factors' sd, up to a limit.
_SHARED_BIAS, _MOST_SHARED_BIAS = 0.5, 0.23
_ADDED_CELLS = 0.5


@dataclass(frozen=True, eq=False)
class Errors:
    """`scatter` and `sampling` are covariances of `proportions`: mixtures × types × types.

    `of_types` is that of the log amounts. `disagreement` is that of the markers' halves.
    """

    proportions: Floats
    scatter: Floats
    sampling: Floats
    of_types: Floats
    disagreement: Floats

    @classmethod
    def of(
        cls,
        fit: Fit,
        data: Measured,
        disagreement: Floats,
        content_error: float,
        *,
        weighted: bool,
    ) -> "Errors":
        model, amounts, proportions = fit.model, fit.amounts, fit.proportions
        count, types = amounts.shape
        scatter, sampling = np.empty((2, count, types, types))
        for rows in batches(np.arange(count), model.signatures.size, BATCH):
            batch = data.of_mixtures(rows)
            weights = model.weights(amounts[rows], batch) if weighted else 1.0 * batch.present
            scatter[rows], sampling[rows] = _covariances(model, amounts[rows], batch, weights)
        normalising = (np.eye(types) - proportions[:, :, None]) / amounts.sum(axis=1)[:, None, None]
        scatter, sampling = (normalising @ part @ normalising.mT for part in (scatter, sampling))
        bias = min(_SHARED_BIAS * fit.platform.sd, _MOST_SHARED_BIAS)
        of_types = fit.platform.type_covariance + (bias**2 + content_error**2) * np.eye(types)
        return cls(proportions, scatter, sampling, of_types, disagreement)

    def intervals(self, sets: Ints) -> tuple[Floats, Floats]:
        """The 95% ends. A type that cannot be told from another may be none or all of their sum."""
        members = membership(sets)
        shares = self.proportions @ members
        slopes = self._slopes(members)
        of_types = np.einsum("msk,msk->ms", slopes @ self.of_types, slopes)
        added = np.einsum("ks,mks->ms", members, (self.scatter + self.sampling) @ members)
        added = np.maximum(added, (self.disagreement @ members) ** 2 - of_types)

        inside = np.clip(shares, 1e-9, 1 - 1e-9)
        reach = _Z95 * np.sqrt(np.maximum(of_types, 0)) / (inside * (1 - inside))
        below, above = (
            np.sqrt((expit(logit(inside) + side * reach) - inside) ** 2 + _Z95**2 * added)
            for side in (-1, 1)
        )
        lower = np.maximum(shares - below, 0) * (members.sum(axis=0) == 1)
        return lower[:, sets], np.minimum(shares + above, 1)[:, sets]

    def of_signatures(self, members: Floats) -> Floats:
        """Matrices T, such that each `T s` is an independent error of a gene's signature s.

        With proportions `P + E` in place of P, least squares is off by `−P⁺ E s`. E is the error
        in the types' amounts, the halves' disagreement, and the scatter that flattens any slope.
        The signatures are those of the sets of types in `members` (types × sets).
        """
        inverse, amounts = np.linalg.pinv(self.proportions @ members), self.of_amounts(members)
        flattening = inverse @ inverse.T @ self.scatter_of(members).sum(axis=0)
        return np.array([np.diag(amounts), inverse @ self.disagreement @ members, flattening])

    def of_amounts(self, members: Floats) -> Floats:
        """The relative sd of each set's amount against the whole, which all mixtures share."""
        mean = self.proportions.mean(axis=0) + 1e-12
        centred = members * mean[:, None] / (mean @ members) - mean[:, None]
        return np.sqrt(np.maximum((centred.T @ self.of_types @ centred).diagonal(), 0))

    def scatter_of(self, members: Floats) -> Floats:
        return members.T @ self.scatter @ members

    def _slopes(self, members: Floats) -> Floats:
        """Of each set's proportion in each type's log amount: mixtures × sets × types."""
        return (members.T - (self.proportions @ members)[:, :, None]) * self.proportions[:, None, :]


def _covariances(
    model: Model, amounts: Floats, data: Measured, weights: Floats
) -> tuple[Floats, Floats]:
    """The covariance of the amounts from errors gene by gene, and from sampling cells and donors.

    How few cells a mixture has is read from the size of its residuals.
    """
    reference, (genes, types) = model.reference, model.signatures.shape
    expected, total = model.expected(amounts), amounts.sum(axis=1, keepdims=True)
    squares = (data.filled - expected) ** 2
    influence = np.linalg.pinv(model.products.gram(weights), hermitian=True) @ (
        model.signatures.T * weights[:, None, :]
    )
    leverage = np.einsum("mkg,gk->mg", influence, model.signatures)
    reads = expected * data.read_size[:, None]
    errors = np.maximum(squares / np.maximum(1 - leverage, 0.05), reads)
    scatter = (influence * errors[:, None, :]) @ influence.mT

    surplus = (weights * (squares - reads - amounts**2 @ model.mean_variance.T)).sum(axis=1)
    one_cell = (weights * ((amounts * total) @ model.cell_variance.T)).sum(axis=1)
    per_cell = np.clip(surplus / np.maximum(one_cell, 1e-300), 0, 1)[:, None]
    # As in Agresti and Coull's interval: a type found scarce may be a cell that gave little RNA.
    of_mixture = per_cell * total * (amounts + _ADDED_CELLS * per_cell * total)

    def carried(deviations: Floats, sizes: Floats) -> Floats:
        moves = influence.reshape(-1, genes) @ deviations.reshape(genes, -1)
        moves = moves.reshape(len(amounts), types, *deviations.shape[1:])
        moves = (moves * np.sqrt(sizes)[:, None, :, None]).reshape(len(amounts), types, -1)
        return moves @ moves.mT

    of_cells = carried(reference.deviations, amounts**2 / reference.sizes + of_mixture)
    return scatter, of_cells + carried(reference.donors, amounts**2)
