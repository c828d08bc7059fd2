"""The registry of methods. Each is imported only when asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from decon_core.errors import InputError, suggestion

if TYPE_CHECKING:
    from decon_core.methods.base import Method

# Best first: views of a run show the first that it holds.
METHODS = {
    "informed": "decon_core.methods.informed.method:Informed",
    "mcmc": "decon_core.methods.mcmc.method:Sampler",
    "ep": "decon_core.methods.ep.method:ExpectationPropagation",
    "constrained-cov": "decon_core.methods.constrained_cov:ConstrainedCovariance",
    "constrained": "decon_core.methods.constrained:Constrained",
    "pinv": "decon_core.methods.pinv:Pseudoinverse",
}
DEFAULT_METHOD = "informed"


def method_named(name: str) -> "type[Method]":
    if name not in METHODS:
        raise InputError(
            f"There is no method {name!r}.{suggestion(name, METHODS)} "
            f"Choose from {', '.join(METHODS)}."
        )
    return resolve_name(METHODS[name])
