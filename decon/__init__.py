"""Every gene's expression in every cell of a lineage, from sorted fractions.

Each command has a function of its name. They are imported on first use, to start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from decon_core.errors import InputError, QualityWarning, RunError

if TYPE_CHECKING:
    from decon.api.deconvolve import deconvolve
    from decon.api.open_result import open_result

COMMANDS = {
    "demo": "Deconvolve simulated data on the worm lineage, and score the result.",
    "run": "Estimate every gene in every cell from sorted fractions.",
    "status": "Show a folder's runs, and how far the last one has come.",
    "verify": "Check every stored chunk and record.",
    "remove": "Remove a run, and whatever no other run needs.",
    "serve": "Watch the inputs on a schedule, and run again when they change.",
    "reporters": "List the built-in reporters, or draw one on the lineage tree.",
    "sort_matrix": "Build a sort matrix from an atlas or from imaging files.",
    "design": "Choose the fractions to sort.",
    "resolution": "Write the resolution matrix of a design.",
    "simulate": "Write a simulated experiment with its known truth.",
    "evaluate": "Compare the methods on simulated experiments.",
    "mixtures": "Find cell types, proportions and signatures from mixtures.",
    "plot": "Draw a gene on the lineage tree.",
    "top": "Rank the genes that differ between cells or conditions.",
    "similar": "Rank the genes that were measured most like one gene.",
    "cluster": "Sort genes into clusters by their measured profiles.",
    "report": "Write a browsable HTML report.",
    "export": "Write results as h5ad, Parquet, CSV or xlsx.",
}

__all__ = ["InputError", "QualityWarning", "RunError", "deconvolve", "open_result"]
__all__.extend(COMMANDS)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'decon' has no attribute {name!r}")
    return getattr(import_module(f"decon.api.{name}"), name)


def __dir__() -> list[str]:
    return list(__all__)
