"""The quality check's findings, as Python warnings."""

import warnings

from decon_core.errors import QualityWarning
from decon_storage.store.runs import Run


def warn_of_quality(run: Run) -> None:
    for condition, quality in run.summary["quality"].items():
        for finding in quality["warnings"]:
            where = f" of {condition}" if condition else ""
            warnings.warn(f"Quality check{where}: {finding}", QualityWarning, stacklevel=3)
