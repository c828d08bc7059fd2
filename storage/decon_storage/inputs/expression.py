"""The measurements of the samples that a design names, gathered from any number of files."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from decon_core.arrays import Floats
from decon_core.errors import InputError, listed, suggestion
from decon_storage import limits
from decon_storage.inputs.formats import READERS
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.genes import (
    date_notes,
    read_transcript_genes,
    summed_by_gene,
    without_summaries,
)
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.names import folded, positions
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.plans import SortPlan
from decon_storage.inputs.sheets import Sheet
from decon_storage.inputs.sort_matrices import TRANSPOSED
from decon_storage.inputs.sources import Source

_LOG_CEILING = 25  # log2 of more reads than one gene ever has


class MissingSamples(InputError):
    """The design names samples that the data lack, as when files have yet to arrive."""


@dataclass(frozen=True, eq=False)
class _Found:
    """One file's wanted samples, under the design's names. `strict` files list every gene."""

    matrix: Matrix
    strict: bool


def read_expression(
    sources: list[Source], plan: SortPlan, options: InputOptions, transcripts: Source | None
) -> tuple[Matrix, list[str]]:
    """Genes × the sheet's samples, and notes. Files that give no sample leave no hash."""
    sheet = plan.sheet
    notes: list[str] = []
    failures: list[InputError] = []
    found, unused = [], []
    row_limit = limits.ROWS if transcripts else limits.GENES
    for source in sources:
        file = DataFile(source, options, sheet.samples, row_limit)
        try:
            offer = next(offer for read in READERS if (offer := read(file)))
        except InputError as error:
            named = (positions(file.own_names, sheet.samples) >= 0).any()
            if named or len(sources) == 1 or source.label not in source.hashes:
                raise
            failures.append(error)  # it may be a half-copied file that nothing needs
            notes.append(f"{source.label}: unused, as it names no sample and cannot be read.")
            del source.hashes[source.label]
            continue
        chosen = _match(offer, sheet, source)
        others = [names[0] for at, names in enumerate(offer.samples) if at not in chosen.values()]
        unused += others
        if chosen:
            found.append(_load(offer, chosen, file, notes))
        else:
            source.hashes.pop(source.label, None)
        if others and chosen:
            notes.append(f"{source.label}: unused columns: {listed(others, 50)}.")
        elif others:
            notes.append(f"{source.label}: unused, as no sample is called {listed(others)}.")
        del offer, file
    if not found and unused and (positions(unused, plan.anatomy.cells) >= 0).mean() > 0.5:
        raise sheet.source.error(TRANSPOSED)
    _check_complete(found, unused, failures, sources, sheet)
    matrix = _joined(found, sheet.samples, notes)
    if transcripts:
        matrix, more = summed_by_gene(matrix, read_transcript_genes(transcripts), transcripts)
        notes += more
    pa.default_memory_pool().release_unused()  # the tables' text, which can be most of a gigabyte
    limits.GENES.check(len(matrix.rows), matrix.source.label)
    return matrix, notes


def _match(offer: Offer, sheet: Sheet, source: Source) -> dict[str, int]:
    """The position in the offer of each sample that it has."""
    wanted = {folded(name): name for name in sheet.samples}
    exact = set(sheet.samples)
    claims: dict[str, list[tuple[bool, int]]] = defaultdict(list)
    for position, names in enumerate(offer.samples):
        if name := next((name for name in names if name in exact), None):
            claims[name].append((False, position))
        elif name := next(filter(None, map(wanted.get, map(folded, names))), None):
            claims[name].append((True, position))
    for name, claimants in claims.items():
        claimants.sort()
        if len(claimants) > 1 and claimants[0][0] == claimants[1][0]:
            raise source.error(f"duplicate columns for {name!r}. Give each a name of its own.")
    if not claims and (positions(sheet.samples, offer.genes()) >= 0).mean() > 0.5:
        layout = "samples as obs" if source.has_suffix(".h5ad") else "a column for each sample"
        raise source.error(f"it looks transposed. Give {layout}, and genes along the other side.")
    return {name: claimants[0][1] for name, claimants in claims.items()}


def _load(offer: Offer, chosen: dict[str, int], file: DataFile, notes: list[str]) -> _Found:
    source, units = file.source, file.options.units
    if offer.units and units not in offer.units:
        raise source.error(
            f"this format holds no {units}. Give --units {' or '.join(offer.units)}."
        )
    dates = date_notes(source, offer.genes())
    try:
        matrix = without_summaries(offer.load(list(chosen.values())))
    except InputError as error:  # dates are a common cause of duplicate names
        raise InputError(" ".join([str(error), *dates])) from None
    matrix.refuse(
        matrix.values < 0,
        "is negative. Give values on a linear scale, not logarithms or differences.",
    )
    empty = ~(matrix.values > 0 if units != "totals" else matrix.values >= 0).any(axis=0)
    if empty.any():
        raise source.error(
            f"nothing was measured in {listed(np.array(list(chosen))[empty])}. Remove such "
            "samples from the sheet or sort matrix."
        )
    notes += dates + _scale_notes(matrix, units)
    return _Found(replace(matrix, columns=tuple(chosen)), bool(offer.units))


def _scale_notes(matrix: Matrix, units: str | None) -> list[str]:
    """Refuse what can only be logarithms, and remark on what may be in other units."""
    values, label = matrix.values, matrix.source.label
    top = np.nanmax(values)
    if 3 < top < _LOG_CEILING and len(values) >= 20 and (values % 1 > 0).any():
        message = (
            f"{label}: the values look log-scaled, as none is above {top:.3g}. Give them on a "
            "linear scale."
        )
        if units == "counts" or (units != "totals" and len(values) >= 1000):
            raise InputError(message)
        if np.median(values[values > 0]) > top / 4:
            return [message]
    if units == "counts" and top < 1000 and _has_thousands_points(values):
        raise InputError(
            f"{label}: counts such as {values[values % 1 > 0][0]:.3f} look like thousands written "
            "with a point. Save them with no thousands separator."
        )
    if units in ("counts", "totals") and np.allclose(np.nansum(values, axis=0), 1e6, rtol=1e-4):
        whole = units == "counts" and not (values % 1 > 0).any()
        return [] if whole else [f"{label}: each sample sums to a million. Is it cpm or tpm?"]
    return []


def _has_thousands_points(values: Floats) -> bool:
    broken = values[values % 1 > 0]
    has_decimals = [(np.round(broken, places) != broken).any() for places in (2, 3)]
    return has_decimals == [True, False] and broken.min() > 1


def _check_complete(
    found: list[_Found],
    unused: list[str],
    failures: list[InputError],
    sources: list[Source],
    sheet: Sheet,
) -> None:
    origin: dict[str, Source] = {}
    for part in found:
        for name in part.matrix.columns:
            if origin.setdefault(name, part.matrix.source) is not part.matrix.source:
                raise part.matrix.source.error(
                    f"{name!r} is also in {origin[name].label}. Give each sample once."
                )
    missing = [name for name in sheet.samples if name not in origin]
    if not missing:
        return
    if failures and not any(len(part.matrix.columns) == 1 for part in found):
        raise failures[0]  # these are not files of one sample each, so it may hold the rest
    where = sources[0].label if len(sources) == 1 else f"the {len(sources)} data files"
    hint = suggestion(missing[0], unused) or (f" Unused there: {listed(unused)}." if unused else "")
    raise MissingSamples(
        f"{sheet.source.label} names {listed(missing)}, not found in {where}. Use the same names "
        f"in both, or add the data.{hint}" + "".join(f" {error}" for error in failures[:1])
    )


def _joined(found: list[_Found], samples: tuple[str, ...], notes: list[str]) -> Matrix:
    """Match genes by name. Where a plain table lacks a gene, its values are missing."""
    first = found[0].matrix
    if len(found) == 1:
        order = positions(samples, first.columns)
        return replace(first, columns=samples, values=first.values.take(order, axis=1))
    genes = tuple(dict.fromkeys(gene for part in found for gene in part.matrix.rows))
    limits.MEASUREMENTS.check(len(genes) * len(samples), first.source.label)
    row_of = {gene: row for row, gene in enumerate(genes)}
    values = np.full((len(genes), len(samples)), np.nan)
    for part in found:
        matrix = part.matrix
        if len(matrix.rows) < len(genes):
            own = set(matrix.rows)
            lacks = f"it lacks {listed(gene for gene in genes if gene not in own)} of other files."
            if part.strict or len(matrix.columns) == 1 or 2 * len(own) <= len(genes):
                raise matrix.source.error(
                    f"{lacks} Count every sample against one annotation, and copy files in full."
                )
            notes.append(f"{matrix.source.label}: {lacks} Those values are taken as missing.")
        rows = np.array([row_of[gene] for gene in matrix.rows])
        values[np.ix_(rows, positions(matrix.columns, samples))] = matrix.values
    return Matrix(first.source, genes, samples, values)
