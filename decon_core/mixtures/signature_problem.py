"""Step 3 as a problem over genes: what they all share, and the solution for a block of them."""

import numpy as np

from decon_core.arrays import Arrays, Bools, Floats
from decon_core.methods.base import Status
from decon_core.mixtures.model import Measured
from decon_core.mixtures.proportions import Proportions
from decon_core.mixtures.signatures import Multiplicative, least_squares


def prepare(
    data: Measured, found: Proportions, solved: Bools, *, sequenced: bool
) -> tuple[Arrays, Floats]:
    """What all genes share, and the values as genes × mixtures.

    A mixture's row of the design is its proportions times its size, relative to a typical
    mixture: for sequencing, one of a million reads.
    """
    data = data.of_mixtures(np.flatnonzero(found.usable))
    values, scale = np.ascontiguousarray(data.values.T), found.scale[found.usable]
    if sequenced:
        scale = scale * np.median(np.nansum(values, axis=0) / scale) / 1e6
    else:
        scale = scale / np.median(scale)
    design = found.mean[found.usable][:, solved] * scale[:, None]
    return {"design": design, "grain": data.grain, "solved": solved}, values


def learn(method: str, shared: Arrays, values: Floats) -> Arrays:
    if method != "multiplicative" or not shared["solved"].any():
        return shared
    fit = Multiplicative.learn(shared["design"], shared["grain"], values)
    return shared | {"prior": np.array([fit.error, fit.contrast])}


def solve(learnt: Arrays, values: Floats) -> Arrays:
    """The result variables for some genes, with NaN for the types that cannot be solved."""
    solved = learnt["solved"]
    result = {
        "signature_mean": np.full((len(values), len(solved)), np.nan),
        "signature_variance": np.full((len(values), len(solved)), np.nan),
    }
    if not solved.any():
        return result | {"status": np.full(len(values), Status.FAILED, "int8")}
    if "prior" in learnt:
        found = Multiplicative(learnt["design"], learnt["grain"], *learnt["prior"]).solve(values)
    else:
        found = least_squares(learnt["design"], values)
    for name, array in result.items():
        array[:, solved] = found[name]
    return result | {"status": found["status"]}
