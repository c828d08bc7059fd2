"""The quality check, in words for a reader who will never run a command."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from decon_core.analysis.self_check import SelfCheck, held_out_sums
from decon_core.errors import listed
from decon_core.measurement.advice import NOISE_BASIS
from decon_core.numerics.blocks import slices
from decon_storage.results.published import Result

_COMPARISONS = ("predicted", "replicate_agreement", "reference_agreement")
_GENES_AT_ONCE = 16_384
_TERSE = re.compile(r"where (-?[\d.]+) is due")  # in the warnings of store format 1


@dataclass(frozen=True)
class Check:
    """One condition's samples, the flagged ones first."""

    condition: str
    samples: list[dict[str, Any]]
    warnings: list[str]
    findings: list[str]
    self_check: str
    is_poorly_predicted: bool

    @classmethod
    def of(cls, result: Result) -> "Check":
        quality = result.run.summary["quality"][result.condition]
        warnings = [
            _TERSE.sub(r"where a correct gate gives \1", line) for line in quality["warnings"]
        ]
        samples = [{"advice": _advice(row, warnings)} | row for row in quality["samples"]]
        names, self_check = result.outline.samples, self_check_of(result)
        by_sample = dict(zip(names, _by_sample(self_check), strict=True)) if self_check else {}
        samples = [row | by_sample.get(row["sample"], {}) for row in samples]
        samples.sort(key=lambda row: not row["flag"])
        findings = [_noise(quality["noise"]), *_agreement(samples), *_resolution(result)]
        words = self_check.described(names) if self_check else ""
        is_poor = bool(self_check and self_check.poor.any())
        return cls(result.condition, samples, warnings, findings, words, is_poor)

    @property
    def is_compared(self) -> bool:
        """Whether any sample could be checked against another."""
        return any(_known(self.samples, key) for key in _COMPARISONS)


@dataclass(frozen=True)
class Verdict:
    """What the first screen says. `lines` say what is wrong and what to do."""

    words: str
    lines: list[str]
    is_doubtful: bool

    @classmethod
    def of(cls, checks: list[Check]) -> "Verdict":
        rows = [row for check in checks for row in check.samples]
        lines = [
            f"In {check.condition}, {line}" if check.condition else line
            for check in checks
            for line in check.warnings
        ]
        if flagged := sum(bool(row["flag"]) for row in rows):
            need = "needs" if flagged == 1 else "need"
            words = (
                f"{flagged} of {len(rows)} samples {need} a look before you trust these results."
            )
        elif lines:
            words = "The samples need a look before you trust these results."
        elif any(check.is_poorly_predicted for check in checks):
            words = "No sample was flagged, but some fit the others worse than the intervals allow."
        elif all(check.is_compared for check in checks):
            return cls(f"No problem was found in the {len(rows)} samples.", [], False)
        else:
            words = (
                "No sample was flagged, but there are too few replicates, gates or genes to check."
            )
        return cls(words, lines, True)


def self_check_of(result: Result) -> SelfCheck | None:
    """From the values and not the stored summary, since a Dataset may hold only some genes."""
    if "held_out_mean" not in result.estimate.plan["variables"]:
        return None
    names = "observed", "held_out_mean", "held_out_variance"
    blocks = slices(len(result.genes), _GENES_AT_ONCE)
    parts = ({name: result.estimate.read(name, genes) for name in names} for genes in blocks)
    return SelfCheck.of(map(held_out_sums, parts))


def _by_sample(check: SelfCheck) -> list[dict[str, float]]:
    return [
        {"held_out_fold": np.exp(folds / genes), "held_out_covered": covered / genes}
        if genes
        else {}
        for genes, covered, folds in zip(check.genes, check.covered, check.log_folds, strict=True)
    ]


def _advice(row: dict[str, Any], warnings: list[str]) -> str:
    """For a run whose check kept its advice only in the warnings."""
    named = (line for line in warnings if row["flag"] and listed([row["sample"]]) in line)
    return next(named, "See the warnings above." if row["flag"] else "")


def _known(samples: list[dict[str, Any]], key: str) -> list[float]:
    return [row[key] for row in samples if row.get(key) is not None]


def _noise(noise: dict[str, Any]) -> str:
    if not noise["variation"]:
        return "The measurements were taken to be exact, so the intervals allow for no noise."
    basis = NOISE_BASIS.get(noise["basis"], noise["basis"])
    return (
        f"A repeat of a measurement would typically be off by {noise['variation']:.0%} ({basis})."
    )


def _agreement(samples: list[dict[str, Any]]) -> list[str]:
    replicates, predicted = (_known(samples, key) for key in ("replicate_agreement", "predicted"))
    return [
        f"Replicates agree with a typical correlation of {np.median(replicates):.2f}."
        if replicates
        else "No replicates could be compared.",
        "With each gate left out in turn, the other gates predicted it with a typical correlation "
        f"of {np.median(predicted):.2f} (1 is perfect, 0 is chance)."
        if predicted
        else "There are too few gates or genes to check each gate against the others.",
    ]


def _resolution(result: Result) -> list[str]:
    groups = result.groups
    sizes = np.bincount(groups.of_cell[groups.seen])
    lines = [
        f"The gates divide the {groups.seen.sum():,} sorted cells into "
        f"{np.count_nonzero(sizes):,} groups. The largest has {sizes.max():,}."
    ]
    if unseen := (~groups.seen).sum():
        lines.append(f"{unseen:,} cells are in no sample, so their expression is unknown.")
    return lines
