"""What an estimate records of its origin."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

from decon_storage.store.folder import FORMAT_VERSION, Document
from decon_storage.store.runs import now

_PACKAGES = ("lineage-decon", "numpy", "scipy", "numba", "zarr")


@cache
def package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def provenance(input_hashes: Mapping[str, str]) -> Document:
    return {
        "format_version": FORMAT_VERSION,
        "created": now(),
        "input_hashes": dict(input_hashes),
        "package_versions": package_versions(),
    }
