"""Step 1: the single cells' types and their reduced signature matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError, listed
from decon_core.mixtures.cell_types import EMPTY, OUTLIER, UNLABELLED, find_types
from decon_core.mixtures.cells import DISTINCT, LINDSAY_CORRELATION, totals
from decon_core.mixtures.reference import Reference, compact
from decon_core.mixtures.rna_content import (
    ASSUMED_ERROR,
    at_one_depth,
    housekeeping_content,
    totals_are_depths,
    with_content,
)
from decon_flows.mixtures.options import MixtureOptions
from decon_storage.inputs.mixtures.options import SEQUENCED
from decon_storage.inputs.mixtures.reading import Expression, Inputs
from decon_storage.inputs.names import positions

_REASONS = {UNLABELLED: "no label", EMPTY: "no expression", OUTLIER: "outlier"}
_FEW_CELLS = 3


@dataclass(frozen=True, eq=False)
class Typed:
    """`table` has each cell's `type`, or else why it was `dropped`.

    `content_error` is the relative error of each type's RNA content, and `shares_of` says what the
    proportions will be shares of.
    """

    names: tuple[str, ...]
    labels: Ints
    reference: Reference
    table: pd.DataFrame
    min_correlation: float
    content_error: float
    shares_of: str
    warnings: list[str]


def type_cells(inputs: Inputs, options: MixtureOptions) -> Typed:
    cells, given = inputs.cells.panel, inputs.labels
    if given and options.types not in (None, len(given.types)):
        raise InputError(f"The labels have {len(given.types)} types. Drop --types or --labels.")
    threshold = options.min_correlation
    if threshold is None and options.cell_units == "ct":
        threshold = LINDSAY_CORRELATION
    values = compact(cells.values)
    try:
        found = find_types(
            values,
            sequenced=options.cell_units in SEQUENCED,
            given=given.of_cell if given else None,
            types=options.types,
            min_correlation=threshold,
            seed=options.seed,
        )
    except InputError as error:
        raise cells.source.error(str(error)) from None
    labels = found.labels
    names = given.types if given else tuple(f"type{k + 1}" for k in range(labels.max() + 1))
    sizes = np.bincount(labels[labels >= 0], minlength=len(names))
    if not sizes.all():
        raise cells.source.error(
            f"no cell of the type {names[sizes.argmin()]!r} has any expression. Remove its labels."
        )
    counted, warnings = options.cell_units == "counts", []
    if counted and totals_are_depths(depths := totals(values), len(cells.genes)):
        values, counted = at_one_depth(values, depths), False
        if options.rna_content.strip().lower() == "measured":
            warnings.append(
                f"The totals of {cells.source.label} show sequencing depth, not RNA per cell, so "
                "the proportions are shares of RNA. For shares of cells, give --rna-content."
            )
    reference = Reference.average(values, labels, given.donors if given else None)
    reference = _with_content(reference, names, labels, inputs.cells, options)

    rows = [(names[k], "") if k >= 0 else ("", _REASONS[k]) for k in labels]
    rows += [("", "housekeeping failed")] * len(inputs.cells.failed)
    index = pd.Index([*cells.samples, *inputs.cells.failed], name="cell")
    table = pd.DataFrame(rows, index, ["type", "dropped"])

    if (outliers := (labels == OUTLIER).sum()) > 0.2 * (outliers + sizes.sum()):
        warnings.append(
            f"{outliers} cells correlate with no other by {found.min_correlation:.2f}, leaving "
            f"{sizes.sum()}. To keep more, lower --min-correlation."
        )
    if spared := [names[k] for k in found.spared if sizes[k] > 1]:
        warnings.append(
            f"No cell of {listed(spared)} correlates with another by "
            f"{found.min_correlation:.2f}. They were kept, so that the type is not lost."
        )
    if found.separation is not None and found.separation < DISTINCT:
        warnings.append(
            f"The {len(names)} clusters are not all distinct, and may be parts of one type or of "
            "a continuum. Check cell_types.csv, or give --types or --labels."
        )
    if sizes.max() > 1 and (few := sizes < _FEW_CELLS).any():
        warnings.append(
            f"There are fewer than {_FEW_CELLS} cells of {listed(np.array(names)[few])}, too few "
            "to show how they vary, so intervals may be too narrow."
        )
    counted = counted and sizes.max() > 1
    choice = options.rna_content.strip().lower()
    shares_of = "housekeeping RNA" if options.cell_units == "ct" else "RNA"
    if choice != "equal" and (counted or choice != "measured"):
        shares_of = "cells"
    content_error = 0.0 if counted else ASSUMED_ERROR
    return Typed(
        names, labels, reference, table, found.min_correlation, content_error, shares_of, warnings
    )


def _with_content(
    reference: Reference,
    names: tuple[str, ...],
    labels: Ints,
    cells: Expression,
    options: MixtureOptions,
) -> Reference:
    choice = options.rna_content.strip().lower()
    if choice == "measured":
        return reference
    if choice == "housekeeping" and cells.housekeeping is not None:
        content = housekeeping_content(cells.housekeeping.dropna().to_numpy(), labels)
    else:
        content = np.ones(len(names)) if choice == "equal" else _stated(options.rna_content, names)
    return with_content(reference, content, totalled=options.cell_units != "ct")


def _stated(text: str, names: tuple[str, ...]) -> Floats:
    pairs = [part.rpartition("=") for part in text.split(",")]
    found = positions(names, [name.strip() for name, _, _ in pairs])
    amounts = pd.to_numeric([amount for _, _, amount in pairs], errors="coerce")
    if len(pairs) != len(names) or (found < 0).any() or not all(0 < a < np.inf for a in amounts):
        raise InputError(
            "--rna-content is measured, equal, housekeeping (for Ct), or an amount for every "
            f"type, as in {','.join(f'{name}=1' for name in names)!r}."
        )
    return amounts[found].astype(float)
