"""The quality check: libraries, replicates, and each sample against the rest of the design."""

from dataclasses import replace
from typing import Any

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.errors import listed
from decon_core.measurement.calibration import Calibration
from decon_core.measurement.dispersion import USUAL_VARIATION
from decon_core.measurement.prediction import judge, predict, sample_covariance
from decon_core.measurement.shares import strongest
from decon_core.measurement.sorting import Sorting, with_purity
from decon_core.problem import Noise

_MOST_GENES = 5000
_ENOUGH_GENES = 20
_SHALLOW = 1 / 30  # of the median library
_NEARER = 1.6  # times, for another gate to be clearly nearer than a replicate
_MOST_FAULTS = 10
_SHARE_GAP = np.log(10)  # in log odds; more than cells differ in their RNA


def check_quality(calibration: Calibration) -> dict[str, Any]:
    """`samples` (a flat row for each), `noise`, a `summary` and `warnings`, ready for JSON."""
    check = _Check(calibration)
    check.libraries()
    if len(check.values) >= _ENOUGH_GENES:
        check.replicates()
        check.predictions()
    check.shares()
    dispersion = calibration.dispersion
    noise = vars(dispersion) if dispersion else {"variation": 0.0, "basis": "exact"}
    return {
        "samples": check.rows(),
        "noise": dict(noise),
        "summary": check.summary(),
        "warnings": check.warnings,
    }


class _Check:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.sorting: Sorting = calibration.sorting
        problem, count = calibration.problem, len(self.sorting.samples)
        sizes = problem.design.sizes
        self.present = sizes > 0
        per_cell = 1 / np.where(self.present, sizes, np.inf)
        level = problem.totals @ per_cell  # NaN for a gene with a missing value
        self.values = problem.totals[strongest(level, _MOST_GENES)] * per_cell
        noise = problem.design.noise or Noise.independent(USUAL_VARIATION / 10, count)
        self.noise = replace(noise, read_size=calibration.read_size)
        self.agreement, self.predicted = np.full((2, count), np.nan)
        self.flags = [""] * count
        self.warnings: list[str] = []

    def flag(self, samples: Ints, flag: str, warning: str) -> None:
        """Samples keep their first flag, and a warning that adds no sample is dropped."""
        fresh = [sample for sample in samples if not self.flags[sample]]
        for sample in fresh:
            self.flags[sample] = flag
        if fresh:
            names = listed((self.sorting.samples[sample] for sample in samples), 12)
            self.warnings.append(f"{names}: {warning}")

    def libraries(self) -> None:
        sizes = self.calibration.libraries
        if self.calibration.problem.units != "totals":
            shallow = np.flatnonzero(sizes < _SHALLOW * np.median(sizes))
            self.flag(shallow, "shallow", "the library is under a thirtieth of the usual size.")

    def replicates(self) -> None:
        """Compare samples by the distance between their logs, in units of the expected noise."""
        floor = self.noise.read_size.max() + 0.01 * self.values.mean(axis=1, keepdims=True)
        logs = np.log(self.values + floor)
        counting = (self.noise.read_size * self.values / (self.values + floor) ** 2).mean(axis=0)
        relative = logs - logs.mean(axis=1, keepdims=True)
        squares = _differences(relative.T @ relative / len(logs))
        np.fill_diagonal(squares, np.inf)
        expected = _differences(self.noise.dispersion + np.diag(counting))
        distances = np.sqrt(np.maximum(squares, 0) / np.maximum(expected, 1e-12))
        together = self.sorting.replicate[:, None] == self.sorting.replicate
        own = np.where(together, distances, np.inf).min(axis=1)
        others = np.where(together, np.inf, distances)
        if self.calibration.dispersion:
            copies = np.flatnonzero((squares < 1e-12).any(axis=1) & self.present)
            self.flag(copies, "copy", "the values repeat another sample's. Was a file used twice?")
        with np.errstate(all="ignore"):
            correlations = np.atleast_2d(np.corrcoef(logs.T))
        replicated = np.flatnonzero(np.isfinite(own))
        for sample in replicated:
            peers = together[sample] & (np.arange(len(own)) != sample)
            self.agreement[sample] = correlations[sample, peers].max()
            nearest = others[sample].argmin()
            if own[sample] > _NEARER * max(others[sample, nearest], 0.5):
                warning = (
                    f"closer to {self.sorting.samples[nearest]!r} ({self.sorting.gates[nearest]}) "
                    "than to its replicates. Check whether it is mislabelled or swapped."
                )
                self.flag(np.array([sample]), "mislabelled", warning)
            elif own[sample] > 3 * max(np.median(own[replicated]), 1):
                self.flag(
                    np.array([sample]), "outlier", "far from its replicates. Check that library."
                )

    def predictions(self) -> None:
        """Flag the worst gate, drop it, and look again: one fault spoils its neighbours."""
        sorting, present = self.sorting, self.present
        group = sorting.replicate[present]
        opposite = sorting.opposite[group]
        family = np.where(opposite < 0, group, np.minimum(group, opposite))
        gated = ~sorting.unsorted[present]
        labels = np.unique(family[gated])
        if len(labels) < 3:
            return
        families = labels[:, None] == family
        # A gate is tested against its opposite if that was sorted, and else against all cells.
        contrasts = families * np.where(group == family, 1, -1) / np.bincount(group)[group]
        moments, noise, genes = self._moments()
        if np.trace(moments) < 1e-9:
            return
        covariance = self._covariance()
        trusted = np.array([not flag for flag in self.flags])[present]
        for _ in range(_MOST_FAULTS):
            if not trusted.any():
                return
            prediction = predict(moments, covariance, noise, family, trusted)
            each, _ = prediction.correlations(np.eye(len(family)))
            self.predicted[present] = np.where(gated, each, np.nan)
            open_to_test = (families & trusted).any(axis=1)
            verdict = judge(prediction, contrasts, families, open_to_test, genes)
            if verdict.unrelated:
                self.warnings.append(
                    "The fractions do not predict each other as the sort matrix says they should. "
                    "Check the samples' labels and the cells' names."
                )
            if verdict.worst is None:
                return
            trusted &= ~families[verdict.worst]
            self._flag_gate(contrasts[verdict.worst], verdict.found, verdict.due)

    def _flag_gate(self, contrast: Floats, found: float, due: float) -> None:
        members, paired = contrast != 0, (contrast < 0).any()
        evidence = f"(correlation {found:.2f}, where {due:.2f} is due)"
        if found < -0.4 * due:
            flag = "swapped"
            cause = "positive and negative are swapped" if paired else "the gate's sign is wrong"
            warning = f"the opposite of what other gates predict {evidence}. Check whether {cause}."
        else:
            flag = "unpredicted"
            warning = (
                f"not what the other fractions predict {evidence}. Check for a mislabelled sample, "
                "or a wrong row in the sort matrix or reporter in the atlas."
            )
        self.flag(np.flatnonzero(self.present)[members], flag, warning)

    def _moments(self) -> tuple[Floats, Floats, int]:
        """The samples' covariance over genes, its noise, and the number of genes.

        No gene is allowed to dominate. Where most are flat, only those that vary are used.
        """
        values = self.values[:, self.present]
        read_size = self.noise.read_size[self.present]
        errors = np.diag(self.noise.dispersion)[self.present] * values**2 + read_size * values
        variation = values.var(axis=1) / np.maximum(errors.mean(axis=1), 1e-300)
        varying = variation > 1.6 * np.median(variation)
        if varying.sum() >= _ENOUGH_GENES and np.quantile(variation, 0.25) > 0.8 * np.median(
            variation
        ):
            values, errors = values[varying], errors[varying]
        sizes = (values.var(axis=1) + errors.mean(axis=1))[:, None]
        profiles = (values - values.mean(axis=1, keepdims=True)) / np.sqrt(sizes)
        return np.cov(profiles.T), (errors / sizes).mean(axis=0), len(values)

    def _covariance(self) -> Floats:
        """From the design as stated, since estimated shares would bend it towards a fault."""
        sorting, calibration = self.sorting, self.calibration
        rows = with_purity(
            sorting.membership, sorting.weights, sorting.purity, calibration.purity_per_cell
        )
        matrix = np.vstack([(rows * sorting.weights)[self.present], sorting.weights.mean(axis=0)])
        return sample_covariance(matrix, calibration.problem.design.anatomy)

    def shares(self) -> None:
        sorting = self.sorting
        expected = sorting.shares().clip(1e-3, 1 - 1e-3)
        for share in self.calibration.shares:
            odds = np.array([share.value, expected[share.sample]]).clip(1e-3, 1 - 1e-3)
            found, due = np.log(odds / (1 - odds))
            gap = abs(found - due)
            if gap < _SHARE_GAP or abs(odds[0] - odds[1]) < 10 * share.error:
                continue
            swapped = gap > 2 * abs(found + due) and not self.predicted[share.sample] > 0.2
            group = sorting.replicate[share.sample]
            members = np.isin(sorting.replicate, [group, sorting.opposite[group]])
            cause = "swapped positive and negative" if swapped else "a wrong gate or threshold"
            warning = (
                f"{sorting.gates[share.sample]} holds {share.value:.1%} of the RNA, where its "
                f"cells suggest {odds[1]:.1%}. Check for {cause}."
            )
            self.flag(np.flatnonzero(members), "swapped" if swapped else "share", warning)

    def summary(self) -> str:
        calibration, parts = self.calibration, [f"{len(self.flags)} samples"]
        if calibration.problem.units != "totals":
            sizes = calibration.libraries
            parts.append(f"libraries of {sizes.min():,.0f} to {sizes.max():,.0f}")
        if dispersion := calibration.dispersion:
            parts.append(f"noise CV {dispersion.variation:.2f} ({dispersion.basis})")
        if len(self.values) < _ENOUGH_GENES:
            parts.append("too few complete genes to compare samples")
        for name, values in (
            ("replicates agree", self.agreement),
            ("other gates predict a sample", self.predicted),
        ):
            if np.isfinite(values).any():
                parts.append(f"{name} at median r {np.nanmedian(values):.2f}")
        return "; ".join(parts) + "."

    def rows(self) -> list[dict[str, Any]]:
        sorting, calibration = self.sorting, self.calibration
        basis = {}
        for share in calibration.shares:
            group = sorting.replicate[share.sample]
            basis[group] = basis[sorting.opposite[group]] = share.basis
        with np.errstate(invalid="ignore"):
            numbers = {
                "library_size": calibration.libraries,
                "share": sorting.shares(calibration.content),
                "share_by_cells": sorting.shares(),
                "replicate_agreement": self.agreement,
                "predicted": self.predicted,
            }
        return [
            {
                "sample": name,
                "gate": sorting.gates[at],
                **{
                    key: float(row[at]) if np.isfinite(row[at]) else None
                    for key, row in numbers.items()
                },
                "share_basis": basis.get(sorting.replicate[at], "cells"),
                "flag": self.flags[at],
            }
            for at, name in enumerate(sorting.samples)
        ]


def _differences(moments: Floats) -> Floats:
    """The mean square of each pair's difference."""
    return np.asarray(np.diag(moments)[:, None] + np.diag(moments) - 2 * moments)
