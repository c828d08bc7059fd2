"""Whether expression values are on the scale that the user says, and undoing logarithms."""

from typing import Any

import numpy as np
from scipy import sparse

from decon_core.arrays import Floats
from decon_storage.inputs.matrices import Matrix

LOGARITHMS = ("log2", "log1p")
_BASES = {"log1p": np.e, "log2": 2, "log10": 10}
_LOG_CEILING = 25  # log2 of more reads than one gene ever has
_LARGEST_LOG = {"log2": 64, "log1p": 44}
_SAMPLED = 40
_BLOCK_GENES = 2048


def stored(values: Any) -> Floats:
    """All the values of a dense matrix, and those that a sparse one holds."""
    return values.data if sparse.issparse(values) else values


def as_array(values: Any) -> Floats:
    return np.ascontiguousarray(values.toarray() if sparse.issparse(values) else values, float)


def unlogged(matrix: Matrix, units: str) -> Any:
    """The values of `log2` or `log1p` data made linear, in place if they are floats."""
    values = matrix.values.astype(np.result_type(matrix.values.dtype, np.float32), copy=False)
    logs = stored(values)
    if (most := np.fmax.reduce(logs, None, initial=0)) > _LARGEST_LOG[units]:
        raise matrix.source.error(f"{most:g} is too large for a {units} value. Check the units.")
    if units == "log1p" or sparse.issparse(values):
        _refuse_negative(matrix)
    # Only log2(1 + x) stops at exactly 0.
    plus_one = units == "log1p" or sparse.issparse(values) or np.fmin.reduce(logs, None) == 0
    (np.exp if units == "log1p" else np.exp2)(logs, out=logs)
    logs -= int(plus_one)
    return values


def check_scale(matrix: Matrix, units: str, flag: str | None = None) -> list[str]:
    """Refuse what cannot be in these linear units, and return notes on what may not be.

    `matrix` is genes × samples. `flag` is the option for its units, if that can take logarithms.
    """
    _refuse_negative(matrix)
    source, genes = matrix.source, len(matrix.rows)
    top = float(np.fmax.reduce(stored(matrix.values), None, initial=0))
    sample = as_array(matrix.values[:, :: -(-len(matrix.columns) // _SAMPLED)])
    if np.isnan(sample).any():
        sample = np.nan_to_num(sample)
    blocks = (sample[at : at + _BLOCK_GENES] for at in range(0, genes, _BLOCK_GENES))
    has_decimals = any((np.floor(block) < block).any() for block in blocks)
    if top < _LOG_CEILING and has_decimals:
        kind = _kind_of_logarithm(sample) if genes >= 20 else None
        # Expression spans decades, so only its logarithms have a median near their top.
        height = np.median(sample[sample > 0]) / top if top > 3 and genes >= 20 else 0
        seen = f"the values look log-scaled: like logarithms, none is above {top:.3g}."
        if kind or _cannot_be_linear(units, genes, height, strict=bool(flag)):
            raise source.error(f"{seen} {_cure(kind, flag, units)}")
        if height > 1 / 4:
            return [f"{source.label}: {seen} Check that they are on a linear scale."]
    if units == "counts" and top < 1000 and _has_thousands_points(sample):
        raise source.error(
            f"counts such as {sample[sample % 1 > 0][0]:.3f} look like thousands written with a "
            "point. Save them with no thousands separator."
        )
    scaled = units == "totals" or (units == "counts" and has_decimals)
    if scaled and np.allclose(sample.sum(axis=0), 1e6, rtol=1e-4):
        return [f"{source.label}: each sample sums to a million. Is it cpm or tpm?"]
    return []


def _cannot_be_linear(units: str, genes: int, height: float, strict: bool) -> bool:
    """For small values with decimals. `height` is 0 if they are too few or too small to judge."""
    if units == "totals":
        return False
    if units == "linear":
        return height > (1 / 100 if genes >= 1000 else 1 / 4)
    return strict or (height > 0 and (units == "counts" or genes >= 1000))


def _cure(kind: str | None, flag: str | None, units: str) -> str:
    if not flag or kind not in (*LOGARITHMS, None):
        return "Give the raw counts, or undo the logarithm."
    if kind:
        return f"Give {flag} {kind}, or the raw counts."
    if_not = " If they are linear after all, multiply them by 100." * (units == "linear")
    return f"Give the raw counts, or {flag} log2, or {flag} log1p for ln(1 + x).{if_not}"


def _refuse_negative(matrix: Matrix) -> None:
    values = matrix.values
    if np.fmin.reduce(stored(values), None, initial=0) < 0:
        rows, columns = (values < 0).nonzero()
        row, column = rows[0], columns[0]
        raise matrix.source.error(
            f"in row {matrix.rows[row]!r}, column {matrix.columns[column]!r}, "
            f"{values[row, column]:.10g} is negative. Give values on a linear scale, not centred "
            "values or differences; dCt values are log2."
        )


def _kind_of_logarithm(values: Floats) -> str | None:
    """The logarithm which, undone, leaves counts, or libraries that were scaled to one size."""
    if _are_scaled_counts(values):
        return None
    one_size = min(1e-3, _range_of_sums(values) / 4)
    for kind, base in _BASES.items():
        linear = base**values - 1
        if _range_of_sums(linear) < one_size or _are_scaled_counts(linear) or _are_whole(linear):
            return kind
    return None


def _range_of_sums(values: Floats) -> float:
    """Of the samples' sums, against their mean."""
    sums = values.sum(axis=0)
    sums = sums[sums > 0]
    return float(np.ptp(sums) / sums.mean()) if len(sums) >= 3 else np.inf


def _are_scaled_counts(values: Floats) -> bool:
    """Whether each sample's values are multiples of its least."""
    return _are_whole(values / values.min(axis=0, where=values > 0, initial=np.inf))


def _are_whole(values: Floats) -> bool:
    """Judged by values small enough to have survived rounding, of which there must be several."""
    small = values[(values > 1.5) & (values < 40)]
    whole = small.round()
    return len(np.unique(whole)) >= 6 and bool(np.mean(abs(small - whole) < 0.05) > 0.95)


def _has_thousands_points(values: Floats) -> bool:
    broken = values[values % 1 > 0]
    has_decimals = [(np.round(broken, places) != broken).any() for places in (2, 3)]
    return has_decimals == [True, False] and broken.min() > 1
