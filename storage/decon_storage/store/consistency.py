"""Values that contradict their genes' status, though every checksum holds."""

import numpy as np

from decon_core.arrays import Arrays, Bools
from decon_core.methods.base import Status
from decon_storage.store.folder import Document

_LEVELS = ("cell", "lineage", "tissue")


def counts_by_status(status: np.ndarray) -> dict[str, int]:
    return {each.name.lower(): int((status == each).sum()) for each in Status}


def contradictions(arrays: Arrays, record: Document, has_variance: bool) -> list[str]:
    """The variables of one chunk that disagree with `status`, or it with the chunk's record."""
    status = arrays["status"]
    if counts_by_status(status) != record["status"]:
        return ["status"]
    failed = status == Status.FAILED
    if "cell_mean" not in arrays:
        means = (name for name in arrays if name.endswith("_mean"))
        return [name for name in means if _is_blank(arrays[name])[status == Status.OK].any()]
    if (_is_blank(arrays["cell_mean"]) != failed).any():
        return ["cell_mean"]
    whole = ~np.isnan(arrays["cell_mean"]).any(axis=1)  # an unseen cell blanks its groups
    moments = ("mean", "variance") if has_variance else ("mean",)
    names = [*(f"{level}_{moment}" for level in _LEVELS for moment in moments), "fitted"]
    return [name for name in names if _is_blank(arrays[name])[whole].any()]


def _is_blank(values: np.ndarray) -> Bools:
    """For each gene, whether it has values and all are NaN."""
    return np.isnan(values).all(axis=1) & bool(values.size)
