"""The quality check: libraries, replicates, and each sample against the rest of the design."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from decon_core.arrays import Bools, Floats, Ints
from decon_core.errors import listed
from decon_core.measurement.advice import (
    ADVICE,
    MISPLACED_TYPES,
    NOISE_BASIS,
    UNRELATED,
    UNRELATED_REFERENCE,
)
from decon_core.measurement.agreement import Agreement
from decon_core.measurement.calibration import Calibration
from decon_core.measurement.dispersion import DEFAULT_VARIATION
from decon_core.measurement.prediction import (
    Prediction,
    judge,
    learnt_covariance,
    predict,
    sample_covariance,
)
from decon_core.measurement.reference_check import ReferenceCheck
from decon_core.measurement.shares import strongest
from decon_core.measurement.sorting import Sorting, with_purity
from decon_core.problem import Noise

_MOST_GENES = 5000
_ENOUGH_GENES = 20
_SHALLOW = 1 / 30  # of the median library
_MOST_FAULTS = 10
_SMALL_GATE = 0.05  # of all cells
_OPPOSITE = -0.45  # a correlation
_SHARE_GAP = np.log(10)  # in log odds; more than cells differ in their RNA


def check_quality(calibration: Calibration) -> dict[str, Any]:
    """`samples` (a flat row for each), `noise`, a `summary` and `warnings`, ready for JSON."""
    check = _Check(calibration)
    check.libraries()
    if len(check.values) >= _ENOUGH_GENES:
        check.replicates()
        check.reference()
        if calibration.composition is None:  # an estimated design fits the samples by construction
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
        self.present, self.anatomy = sizes > 0, problem.design.anatomy
        per_cell = 1 / np.where(self.present, sizes, np.inf)
        level = problem.totals @ per_cell  # NaN for a gene with a missing value
        self.values = problem.totals[strongest(level, _MOST_GENES)] * per_cell
        noise = problem.design.noise or Noise.independent(DEFAULT_VARIATION / 10, count)
        self.noise = replace(noise, read_size=calibration.read_size)
        self.agreement, self.predicted, self.by_reference = np.full((3, count), np.nan)
        self.confirmed = np.zeros(count, dtype=bool)  # by a reference
        self.flags, self.advice = [""] * count, [""] * count
        self.warnings: list[str] = []

    def flag(self, samples: Ints, flag: str, finding: str) -> None:
        """Samples keep their first flag, and a warning that adds no sample is dropped."""
        fresh, advice = [s for s in samples if not self.flags[s]], f"{finding} {ADVICE[flag]}"
        for sample in fresh:
            self.flags[sample], self.advice[sample] = flag, advice
        if fresh:
            names = listed((self.sorting.samples[sample] for sample in fresh), 12)
            self.warnings.append(f"{names}: {advice}")

    @property
    def trusted(self) -> Bools:
        return np.array([not flag for flag in self.flags])

    def libraries(self) -> None:
        sizes = self.calibration.libraries
        if self.calibration.problem.units != "totals":
            shallow = np.flatnonzero(sizes < _SHALLOW * np.median(sizes))
            self.flag(shallow, "shallow", "The library is under a thirtieth of the median size.")

    def replicates(self) -> None:
        sorting, design = self.sorting, self.calibration.problem.design
        rows = design.matrix / np.maximum(design.sizes, 1e-300)[:, None]
        agreement = Agreement(self.values, replace(self.noise, replicate=sorting.replicate), rows)
        self.agreement = agreement.correlations()
        if self.calibration.dispersion:
            copies = agreement.copies()
            self.flag(copies[self.present[copies]], "copy", "The values repeat another sample's.")
        self._predict()
        for found in agreement.disagreements(self.predicted):
            flag, finding = (
                "outlier",
                "It agrees with its replicates far less than other samples do.",
            )
            if found.twin is not None:
                flag = "mislabelled"
                finding = (
                    f"It looks more like {sorting.samples[found.twin]!r} (gate "
                    f"{sorting.gates[found.twin]}) than like its own replicates."
                )
            if not found.is_certain:
                finding += " With only two replicates, the fault may lie in either."
            self.flag(np.array([found.sample]), flag, finding)

    def reference(self) -> None:
        if (check := ReferenceCheck.of(self.calibration)) is None:
            return
        gate_of, agreement = self.sorting.replicate, check.agreement()
        self.by_reference, self.confirmed = agreement[gate_of], check.confirmed[gate_of]
        if check.explains_nothing:
            self.warnings.append(UNRELATED_REFERENCE)
        elif (gates := check.disagreeing()) is None:
            self.warnings.append(MISPLACED_TYPES)
        else:
            for gate in gates:
                finding = (
                    "By the reference, it does not hold the cells that its gate says (correlation "
                    f"{agreement[gate]:.2f}), and is richer in {listed(check.unexpected(gate))}."
                )
                flag = "swapped" if agreement[gate] < _OPPOSITE else "reference"
                self.flag(np.flatnonzero(gate_of == gate), flag, finding)

    @cached_property
    def _family(self) -> Ints:
        """For each sample that holds cells, a label that its gate and the opposite one share."""
        group = self.sorting.replicate[self.present]
        opposite = self.sorting.opposite[group]
        return np.where(opposite < 0, group, np.minimum(group, opposite))

    def _predict(self) -> Prediction | None:
        """Each sample from the trusted ones of the other gates, if there are enough."""
        gated, trusted = ~self.sorting.unsorted[self.present], self.trusted[self.present]
        if len(np.unique(self._family[gated])) < 3 or not trusted.any():
            return None
        moments, noise, _ = self._moments
        if np.trace(moments) < 1e-9:
            return None
        prediction = predict(
            moments, sample_covariance(self._matrix, self.anatomy), noise, self._family, trusted
        )
        each, _ = prediction.correlations(np.eye(len(gated)))
        self.predicted[self.present] = np.where(gated, each, np.nan)
        return prediction

    def predictions(self) -> None:
        """Flag the worst gate, drop it, and look again: one fault spoils its neighbours."""
        sorting, present, family = self.sorting, self.present, self._family
        group, labels = sorting.replicate[present], np.unique(family[~sorting.unsorted[present]])
        families, shares = labels[:, None] == family, sorting.shares()[sorting.first[labels]]
        small = np.minimum(shares, 1 - shares) < _SMALL_GATE
        cleared = self.confirmed[present]
        for _ in range(_MOST_FAULTS):
            if (prediction := self._predict()) is None:
                return
            # A gate is tested against its opposite if that was sorted, and else against all cells.
            trusted = self.trusted[present]
            weights = (trusted & ~cleared) / np.maximum(np.bincount(group, trusted), 1)[group]
            contrasts = families * np.where(group == family, 1, -1) * weights
            verdict = judge(prediction, contrasts, families, small, self._moments[2])
            if verdict.unrelated:
                self.warnings.append(UNRELATED)
            if verdict.worst is None:
                return
            if verdict.is_overturned_by(self._second_opinion(contrasts[verdict.worst])):
                cleared |= families[verdict.worst]
                continue
            members = np.flatnonzero(present)[families[verdict.worst]]
            score = f"(correlation {verdict.found:.2f}; a correct gate would reach about "
            score += f"{verdict.expected:.2f})"
            if verdict.found < -0.4 * verdict.expected:
                finding = f"Its genes go the opposite way to what the other gates predict {score}."
                self.flag(members, "swapped", finding)
            else:
                finding = f"Its genes are not those that the other gates predict {score}."
                self.flag(members, "unpredicted", finding)

    def _second_opinion(self, contrast: Floats) -> float:
        """A gate's correlation, once the other gates have shown which lineages differ most."""
        (moments, noise, _), trusted = self._moments, self.trusted[self.present]
        kept = np.flatnonzero(trusted & (contrast == 0))
        covariance = learnt_covariance(self._matrix, self.anatomy, moments - np.diag(noise), kept)
        prediction = predict(moments, covariance, noise, self._family, trusted)
        return float(prediction.correlations(contrast[None])[0][0])

    @cached_property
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

    @cached_property
    def _matrix(self) -> Floats:
        """The samples, then all cells, as stated: estimated shares would hide a fault."""
        sorting, calibration = self.sorting, self.calibration
        rows = with_purity(
            sorting.membership, sorting.weights, sorting.purity, calibration.purity_per_cell
        )
        return np.vstack([(rows * sorting.weights)[self.present], sorting.weights.mean(axis=0)])

    def shares(self) -> None:
        sorting = self.sorting
        expected = sorting.shares().clip(1e-3, 1 - 1e-3)
        for share in self.calibration.shares:
            odds = np.array([share.value, expected[share.sample]]).clip(1e-3, 1 - 1e-3)
            found, by_cells = np.log(odds / (1 - odds))
            gap = abs(found - by_cells)
            if gap < _SHARE_GAP or abs(odds[0] - odds[1]) < 10 * share.error:
                continue
            swapped = gap > 2 * abs(found + by_cells) and not self.predicted[share.sample] > 0.2
            group = sorting.replicate[share.sample]
            members = np.isin(sorting.replicate, [group, sorting.opposite[group]])
            finding = (
                f"The gate {sorting.gates[share.sample]} holds {share.value:.1%} of the RNA, but "
                f"its cells should hold about {odds[1]:.1%}."
            )
            if share.basis == "given" or "outlier" not in np.array(self.flags)[members]:
                self.flag(np.flatnonzero(members), "swapped" if swapped else "share", finding)

    def summary(self) -> str:
        calibration, flagged = self.calibration, int((~self.trusted).sum())
        verdict = f"{flagged} need{'s' * (flagged == 1)} a look" if flagged else "none is flagged"
        parts = [f"Of {len(self.flags)} samples, {verdict}."]
        if calibration.problem.units != "totals":
            sizes = calibration.libraries
            parts.append(f"Library sizes are {sizes.min():,.0f} to {sizes.max():,.0f}.")
        if dispersion := calibration.dispersion:
            basis = NOISE_BASIS.get(dispersion.basis, dispersion.basis)
            parts.append(f"Noise is {dispersion.variation:.0%} of a value ({basis}).")
        if len(self.values) < _ENOUGH_GENES:
            parts.append("Too few genes have a value in every sample to compare the samples.")
        for other, values in (
            ("its closest replicate", self.agreement),
            ("what the other gates predict", self.predicted),
            ("what the reference predicts", self.by_reference),
        ):
            if np.isfinite(values).any():
                parts.append(
                    f"A typical sample correlates {np.nanmedian(values):.2f} with {other}."
                )
        return " ".join(parts)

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
        if calibration.problem.reference:
            numbers["reference_agreement"] = self.by_reference
        if calibration.composition is not None:  # nothing tells how large a gate is
            numbers["share"] = numbers["share_by_cells"] = np.full(len(self.flags), np.nan)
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
                "advice": self.advice[at],
            }
            for at, name in enumerate(sorting.samples)
        ]
