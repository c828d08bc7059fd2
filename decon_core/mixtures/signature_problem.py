"""Step 3 as a problem over genes: what they all share, and the solution for a block of them."""

import numpy as np

from decon_core.arrays import Arrays, Bools, Floats, Ints
from decon_core.methods.base import Status
from decon_core.mixtures.expression import baseline_levels, in_each_mixture
from decon_core.mixtures.model import Measured, Model
from decon_core.mixtures.proportions import Proportions
from decon_core.mixtures.reference import Reference, batches
from decon_core.mixtures.separability import membership
from decon_core.mixtures.signatures import Multiplicative, least_squares
from decon_core.numerics.missing import known_sum

_IN_CACHE = 2**17  # numbers


def prepare(
    data: Measured, found: Proportions, solved: Bools, *, sequenced: bool
) -> tuple[Arrays, Floats]:
    """What all genes share, and the values as genes × usable mixtures.

    A mixture's `amounts` are its proportions times its size, relative to a typical mixture: for
    sequencing, one of a million reads. `design` has their sums over the sets of types that are
    `solved`, and `members` (types × those sets) says which set each type is in.
    """
    data = data if found.usable.all() else data.of_mixtures(np.flatnonzero(found.usable))
    values, scale = np.ascontiguousarray(data.values.T), found.scale[found.usable]
    if sequenced:
        scale = scale * np.median(known_sum(values, axis=0) / scale) / 1e6
    else:
        scale = scale / np.median(scale)
    members, amounts = membership(found.sets)[:, solved], found.mean[found.usable] * scale[:, None]
    shared = {
        "amounts": amounts,
        "design": amounts @ members,
        "members": members,
        "design_errors": found.errors.of_signatures(members),
        "amount_errors": found.errors.of_amounts(membership(found.sets))[found.sets],
        "read_size": data.read_size,
        "usable": found.usable,
    }
    return shared, values


def reference_levels(reference: Reference, places: Ints) -> Arrays:
    """The reference for each of the mixtures' genes. `places` are their rows in it, or −1."""
    known = np.where(places >= 0, 1, np.nan)[:, None]
    model = Model.of(reference.of_genes(places))
    # A gene that a type's cells never showed may still be at the level of one read among them.
    totals = reference.mean * reference.sizes
    one_read = totals.min(where=totals > 0, initial=np.inf) / reference.sizes
    variance = model.mean_variance + one_read**2
    return {"reference": known * model.signatures, "reference_variance": variance}


def learn(method: str, shared: Arrays, values: Floats) -> Arrays:
    if method != "multiplicative" or not shared["members"].any():
        return shared
    fit = Multiplicative.learn(shared["design"], shared["read_size"], values)
    return shared | {"prior": np.array([fit.error, fit.contrast])}


def solve(learnt: Arrays, genes: Arrays) -> Arrays:
    """The result variables for some genes, with NaN for the types that cannot be solved.

    `genes` has their `values` and, if each mixture's expression is wanted, `reference_levels`.
    """
    values, members = genes["values"], learnt["members"]
    mean, variance, borrowed = np.full((3, len(values), len(members)), np.nan)
    status = np.full(len(values), Status.FAILED, "int8")
    if (solved := members.any(axis=1)).any():
        columns = members.argmax(axis=1)[solved]
        if "prior" in learnt:
            fit = Multiplicative(learnt["design"], learnt["read_size"], *learnt["prior"])
            found, errors = fit.solve(values), learnt["design_errors"]
        else:  # Lindsay et al. take the proportions as exact
            found, errors = least_squares(learnt["design"], values), learnt["design_errors"][:0]
        status, levels = found["status"], found["signature_mean"]
        mean[:, solved] = levels[:, columns]
        variance[:, solved] = found["signature_variance"][:, columns]
        borrowed[:, solved] = ((levels @ errors.mT) ** 2).sum(axis=0)[:, columns]
    result = {"signature_mean": mean, "signature_variance": variance + borrowed, "status": status}
    if "reference" in genes:
        reference = genes["reference"], genes["reference_variance"]
        mixtures = learnt["amounts"], learnt["read_size"], values
        level, level_variance = baseline_levels((mean, variance), reference, *mixtures)
        level_variance += np.fmax(borrowed, (level * learnt["amount_errors"]) ** 2)
        result |= _expression(learnt, level, level_variance, values)
    return result


def _expression(learnt: Arrays, level: Floats, variance: Floats, values: Floats) -> Arrays:
    amounts, usable = learnt["amounts"], np.flatnonzero(learnt["usable"])
    shape = (len(values), len(learnt["usable"]), amounts.shape[1])
    result = {
        name: np.full(shape, np.nan, np.float32)
        for name in ("expression_mean", "expression_variance")
    }
    for rows in batches(np.arange(len(values)), amounts.size, _IN_CACHE):
        part = in_each_mixture(
            level[rows], variance[rows], amounts, learnt["read_size"], values[rows]
        )
        for name, array in result.items():
            array[np.ix_(rows, usable)] = part[name]
    return result
