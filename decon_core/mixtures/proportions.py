"""Step 2: each mixture's proportions, with intervals and checks of the fit."""

from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.mixtures.fitting import plain_fit, weighted_fit
from decon_core.mixtures.markers import choose_markers, weak_and_strong
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.platforms import GeneFactors
from decon_core.mixtures.reference import Reference
from decon_core.mixtures.separability import inseparable_sets
from decon_core.mixtures.uncertainty import Errors
from decon_core.mixtures.unexplained import unexplained


@dataclass(frozen=True, eq=False)
class Proportions:
    """A row for each mixture, with NaN where none of the markers was detected.

    `interval` has the ends of the 95% intervals, `scale` each mixture's size in reference cells,
    `fit` its score from 0 to 1, and `unknown` its share of RNA from no known type. `outliers` is
    mixtures × markers. Types with one number in `sets` cannot be told apart. `errors` has rows for
    the usable mixtures only.
    """

    mean: Floats
    interval: tuple[Floats, Floats]
    scale: Floats
    fit: Floats
    unknown: Floats
    converged: Bools
    markers: Ints
    outliers: Bools
    sets: Ints
    platform: GeneFactors
    errors: Errors

    @property
    def usable(self) -> Bools:
        return np.isfinite(self.mean[:, 0])


class NoMarkersError(Exception):
    """No mixture has any of the marker genes."""


def comparable_genes(reference: Reference, data: Measured, places: Ints, platforms: str) -> Bools:
    """The mixtures' genes that some type expresses. `places` are their rows there, or −1."""
    shared = (places >= 0) & (reference.mean.sum(axis=1) > 0)[places]
    return shared & (data.values > 0 if platforms == "different" else data.present).any(axis=0)


def unmatched_totals(reference: Reference, data: Measured, places: Ints) -> Floats:
    """Each mixture's total over the genes that the reference measured and never detected."""
    return data.filled @ ((places >= 0) & (reference.mean.sum(axis=1) == 0)[places])


def estimate_proportions(
    reference: Reference,
    data: Measured,
    *,
    plain: bool = False,
    platforms: str = "alike",
    sequenced: bool = False,
    content_error: float = 0.0,
    unmatched: Floats | float = 0.0,
) -> Proportions:
    """Fit mixtures to a reference over the same genes, each of which some type expresses.

    `platforms` is `same` (no factors per gene), `alike` or `different`. `plain` asks for the
    programme of Lindsay et al., before which `sequenced` mixtures are brought to the cells' total.
    `content_error`, the relative error of each type's RNA content, widens the intervals.
    `unmatched` is from `unmatched_totals`.
    """
    whole = Model.of(reference)
    markers = np.arange(len(reference.mean)) if plain else choose_markers(whole)
    usable = data.filled[:, markers].sum(axis=1) > 0
    if not usable.any():
        raise NoMarkersError
    data = data if usable.all() else data.of_mixtures(np.flatnonzero(usable))
    model, marked = whole.of_genes(markers), data.of_genes(markers)
    if plain:
        fit = plain_fit(model, marked, platforms, sequenced)
        disagreement = np.zeros_like(fit.amounts)
    else:
        fit = weighted_fit(model, marked, platforms)
        disagreement = _disagreement(fit.proportions, model, marked, platforms)
    sets = inseparable_sets(whole.of_genes(choose_markers(whole)) if plain else model)
    errors = Errors.of(fit, marked, disagreement, content_error, weighted=not plain)
    lower, upper = errors.intervals(sets)
    others = np.broadcast_to(unmatched, usable.shape)[usable]
    scores, unknown = unexplained(whole, fit, data, others, different=platforms == "different")
    outliers = fit.model.outliers(fit.amounts, marked) & (not plain)

    def placed(values: Floats, gap: float = np.nan) -> Floats:
        full = np.full((len(usable), *values.shape[1:]), gap, values.dtype)
        full[usable] = values
        return full

    return Proportions(
        mean=placed(fit.proportions),
        interval=(placed(lower), placed(upper)),
        scale=placed(fit.amounts.sum(axis=1)),
        fit=placed(scores),
        unknown=placed(unknown),
        converged=placed(fit.converged, False),
        markers=markers,
        outliers=placed(outliers, False),
        sets=sets,
        platform=fit.platform,
        errors=errors,
    )


def _disagreement(whole: Floats, model: Model, data: Measured, platforms: str) -> Floats:
    """How far the weak markers and the strong shift the proportions apart, to either side.

    The product of the two shifts estimates the whole's variance even if one half tells little.
    """
    halves = [(model.of_genes(genes), data.of_genes(genes)) for genes in weak_and_strong(model)]
    seen = np.all([part.filled.any(axis=1) for _, part in halves], axis=0)
    if not seen.any():
        return np.zeros((len(data), model.signatures.shape[1]))
    weak, strong = (weighted_fit(*half, platforms).proportions for half in halves)
    products = np.maximum((weak - whole) * (whole - strong), 0)
    return seen[:, None] * np.sign(weak - strong) * np.sqrt(products)
