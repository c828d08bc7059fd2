"""Each gate's share of the RNA, from the sample sheet and the unsorted controls.

A gate of share S has `unsorted = S · positive + (1 − S) · negative` in every gene, which is fitted
by orthogonal regression with a Student loss. With one sign alone, `positive / unsorted ≤ 1 / S`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.measurement.sorting import Sorting
from decon_core.numerics.missing import known_sum
from decon_core.problem import Noise

_MOST_GENES = 4000
_ENOUGH_GENES = 10
CLEAR = 3  # standard errors; the cell weights stand while no share is further off than this
_PURITY_ERROR = 0.1  # relative error of a stated impurity


@dataclass(frozen=True)
class Share:
    """Evidence on the share of one sample's gate."""

    sample: int
    value: float
    error: float
    basis: str  # given, estimated or bounded


@dataclass(frozen=True)
class _Blend:
    """The unsorted control as `portion` of one sample plus the rest of its opposite."""

    sample: int
    portion: float
    error: float
    purity: float
    other_purity: float

    @property
    def contrast(self) -> float:
        return self.purity + self.other_purity - 1

    def line(self, per_cell: bool) -> tuple[float, float]:
        """`portion` as an intercept and a slope in the gate's share."""
        if not per_cell:
            return (self.other_purity - 1) / self.contrast, 1 / self.contrast
        factor = (2 * self.other_purity - 1) / self.contrast
        return factor * (1 - self.purity), factor * (2 * self.purity - 1)

    def share(self, per_cell: bool) -> Share:
        intercept, slope = self.line(per_cell)
        value = float(np.clip((self.portion - intercept) / slope, 1e-3, 1 - 1e-3))
        purity_error = _PURITY_ERROR * (1 - self.contrast) / 2 + 0.02 * min(value, 1 - value)
        return Share(
            self.sample, value, float(np.hypot(self.error / slope, purity_error)), "estimated"
        )


class ShareEvidence:
    """What the sheet and the unsorted controls say. `noise` is in the units of `averages`."""

    def __init__(self, sorting: Sorting, averages: Floats, noise: Noise) -> None:
        self.sorting = sorting
        self.expected = sorting.shares()
        groups = sorting.replicate[:, None] == np.arange(len(sorting.first))
        self._averaging = groups / groups.sum(axis=0)
        self._purity = sorting.purity @ self._averaging
        averages = averages[strongest(known_sum(averages, axis=1), _MOST_GENES)]
        self._means = np.nan_to_num(averages) @ self._averaging
        self._known = np.isnan(averages) @ groups == 0
        pooled = self._means[:, sorting.replicate]
        floor = noise.read_size + 1e-3 * pooled.mean(axis=1, keepdims=True)
        variances = np.diag(noise.dispersion) * pooled**2 + noise.read_size * pooled + floor**2
        self._variances = variances @ self._averaging**2
        self._blends = [
            blend
            for group, control in self._controlled()
            if sorting.opposite[group] > group and (blend := self._blend(group, control))
        ]

    def purity_is_per_cell(self) -> bool:
        """Whether three or more gates clearly fit purity as each cell's chance of a right sort."""
        impure = [blend for blend in self._blends if blend.contrast < 1]
        shares = np.where(np.isnan(self.sorting.share), self.expected, self.sorting.share)
        misfit = [
            sum(abs(b.portion - np.dot(b.line(per_cell), [1, shares[b.sample]])) for b in impure)
            for per_cell in (False, True)
        ]
        return len(impure) >= 3 and misfit[1] < 0.7 * misfit[0]

    def shares(self, per_cell: bool) -> list[Share]:
        """Stated shares, then what the controls say of the other gates."""
        sorting = self.sorting
        stated = np.flatnonzero(~np.isnan(sorting.share) & ~sorting.unsorted)
        given = [
            Share(int(sample), value, 0.01 * min(value, 1 - value) + 1e-5, "given")
            for sample, value in zip(stated, sorting.share[stated].tolist(), strict=True)
        ]
        settled = {*sorting.replicate[stated], *sorting.opposite[sorting.replicate[stated]]}
        found = [blend.share(per_cell) for blend in self._blends if blend.line(per_cell)[1] > 0]
        for group, control in self._controlled():
            if sorting.opposite[group] < 0 and (bound := self._bound(group, control)):
                found.append(bound)
        return given + [share for share in found if sorting.replicate[share.sample] not in settled]

    def _controlled(self) -> Iterator[tuple[int, int]]:
        """Each gated group that has an unsorted control of its stage, with that control."""
        first = self.sorting.first
        stage, unsorted = self.sorting.stage[first], self.sorting.unsorted[first]
        controls = {stage[group]: group for group in np.flatnonzero(unsorted)}
        for group in np.flatnonzero(~unsorted):
            if stage[group] in controls:
                yield int(group), int(controls[stage[group]])

    def _measured(self, *groups: int) -> tuple[Floats, Floats]:
        chosen = np.ix_(self._known[:, groups].all(axis=1), groups)
        return self._means[chosen], self._variances[chosen]

    def _blend(self, group: int, control: int) -> _Blend | None:
        """Robust orthogonal regression, since all three samples are noisy."""
        from scipy.optimize import minimize_scalar

        other = self.sorting.opposite[group]
        means, variances = self._measured(group, other, control)
        purity, other_purity = self._purity[[group, other]]
        contrast = purity + other_purity - 1
        if len(means) < _ENOUGH_GENES or contrast < 0.1:
            return None

        def losses(portion: float) -> Floats:
            mix = np.array([portion, 1 - portion, -1])
            sd = np.sqrt(variances @ mix**2)
            misfit, level = means @ mix / sd, means @ (mix * [1, 1, -1]) / sd
            # A library's size errs alike for all genes, so their common misfit is no evidence.
            weights = level / (4 + misfit**2)
            return np.log1p((misfit - level * (weights @ misfit) / (weights @ level)) ** 2 / 4)

        def total(portion: float) -> float:
            return float(losses(portion).sum())

        grid = (np.linspace(-0.05, 1.05, 23) + other_purity - 1) / contrast
        profile = np.array([losses(portion) for portion in grid])
        best, spacing = grid[profile.sum(axis=1).argmin()], grid[1] - grid[0]
        portion = minimize_scalar(total, bounds=(best - spacing, best + spacing)).x
        step = 0.02 * max(min(abs(portion), abs(1 - portion)), 0.01)
        below, at, above = (losses(portion + offset) for offset in (-step, 0, step))
        curvature = (below - 2 * at + above).sum() / step**2
        if curvature < 1e-6:
            return None
        error = np.linalg.norm(above - below) / (2 * step) / curvature
        # Where the two samples hardly differ, distant portions fit about as well.
        worse = profile - at
        plausible = worse.sum(axis=1) < 2 * np.linalg.norm(worse, axis=1)
        error = np.abs(grid[plausible] - portion).max(initial=CLEAR * error) / CLEAR
        return _Blend(int(self.sorting.first[group]), portion, error, purity, other_purity)

    def _bound(self, group: int, control: int) -> Share | None:
        """No gene can be enriched more than 1 / share times, so a lone gate has a ceiling."""
        means, variances = self._measured(group, control)
        margins = CLEAR * np.sqrt(variances)
        enrichment = (means[:, 0] - margins[:, 0]) / (means[:, 1] + margins[:, 1])
        if len(enrichment) < _ENOUGH_GENES:
            return None
        sample = int(self.sorting.first[group])
        most = np.sort(enrichment)[-max(5, len(enrichment) // 500)]
        if most * self.expected[sample] <= 1:
            return None
        return Share(sample, float(1 / most), float(0.05 / most), "bounded")


def strongest(level: Floats, most: int) -> Ints:
    """The positions of the highest positive levels, highest first."""
    chosen = np.flatnonzero(level > 0)
    if len(chosen) > most:
        chosen = chosen[level[chosen] >= np.partition(level[chosen], -most)[-most]]
    return chosen[np.argsort(-level[chosen], kind="stable")[:most]]
