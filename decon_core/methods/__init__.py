"""The registry of methods. Each is imported only when asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from decon_core.errors import InputError, suggestion

if TYPE_CHECKING:
    from decon_core.methods.base import Method

METHODS = {
    "pinv": "decon_core.methods.pinv:Pseudoinverse",
    "constrained": "decon_core.methods.constrained:Constrained",
    "constrained-cov": "decon_core.methods.constrained_cov:ConstrainedCovariance",
    "ep": "decon_core.methods.ep.method:ExpectationPropagation",
    "mcmc": "decon_core.methods.mcmc.method:Sampler",
    "informed": "decon_core.methods.informed.method:Informed",
}
DEFAULT_METHOD = "informed"


def method_named(name: str) -> "type[Method]":
    if name not in METHODS:
        raise InputError(
            f"There is no method {name!r}.{suggestion(name, METHODS)} "
            f"Choose from {', '.join(METHODS)}."
        )
    return resolve_name(METHODS[name])
