"""How well a method predicted each sample from the other gates, in sums that add over genes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Arrays, Bools, Floats
from decon_core.errors import listed

_OFFSET = 0.1  # of a gene's average, so that zeros do not dominate a fold
_POOR_COVERAGE = 0.75


def held_out_sums(arrays: Arrays) -> list[list[float]] | None:
    """For each sample: its genes, those within 2 sd, and the log folds of two predictions.

    The second prediction is the average of the gene's other samples. None if there are no others.
    """
    if "held_out_mean" not in arrays:
        return None
    observed, mean = arrays["observed"], arrays["held_out_mean"]
    known = np.isfinite(observed + mean)
    known &= known.sum(axis=1, keepdims=True) > 1
    values = np.where(known, observed, 0)
    total, count = values.sum(axis=1, keepdims=True), known.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        offset, others = _OFFSET * total / count, (total - values) / (count - 1)
        folds = [abs(np.log((each + offset) / (values + offset))) for each in (mean, others)]
        covered = (values - mean) ** 2 <= 4 * arrays["held_out_variance"]
    return [np.sum(each, axis=0, where=known).tolist() for each in (known, covered, *folds)]


@dataclass(frozen=True, eq=False)
class SelfCheck:
    """The sums of `held_out_sums`, over all genes."""

    genes: Floats
    covered: Floats
    log_folds: Floats
    flat_log_folds: Floats

    @classmethod
    def of(cls, parts: Iterable[list[list[float]] | None]) -> "SelfCheck | None":
        sums = np.sum([part for part in parts if part], axis=0)
        return cls(*sums) if sums.any() else None

    def as_lists(self) -> list[list[float]]:
        return [sums.tolist() for sums in vars(self).values()]

    @property
    def poor(self) -> Bools:
        """The samples whose intervals held too seldom."""
        return self.covered < _POOR_COVERAGE * self.genes

    def described(self, samples: Sequence[str]) -> str:
        genes = self.genes.sum()
        fold, flat = np.exp([self.log_folds.sum() / genes, self.flat_log_folds.sum() / genes])
        text = (
            f"Each gate was predicted from the others. The typical error was {fold:.2f}-fold "
            f"(guessing each gene's average gives {flat:.2f}-fold), and "
            f"{self.covered.sum() / genes:.0%} of the measurements were within 2 standard "
            "deviations (85% to 98% is normal)."
        )
        if self.poor.any():
            poor = listed(np.array(samples)[self.poor])
            text += f" That share is under 75% for {poor}: check these gates."
        return text
