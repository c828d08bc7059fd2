"""The measurements of the samples that a design names, gathered from any number of files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from decon_core.errors import InputError, listed, suggestion
from decon_storage import limits
from decon_storage.inputs.datafiles import Part, dense, joined, loaded, recognised
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.genes import date_notes, read_transcript_genes, summed_by_gene
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.names import positions, repeated
from decon_storage.inputs.options import InputOptions
from decon_storage.inputs.sample_names import is_in_folder, names_within
from decon_storage.inputs.scales import check_scale
from decon_storage.inputs.sheets import Sheet
from decon_storage.inputs.sort_matrices import TRANSPOSED
from decon_storage.inputs.sources import Source


class MissingSamples(InputError):
    """The design names samples that the data lack, as when files have yet to arrive."""


def read_expression(
    sources: list[Source],
    sheet: Sheet,
    cells: Sequence[str],
    options: InputOptions,
    transcripts: Source | None,
) -> tuple[Matrix, list[str]]:
    """Genes × the sheet's samples, and notes. Files that give no sample leave no hash."""
    notes: list[str] = []
    failures: list[InputError] = []
    found: list[Part] = []
    unused = []
    row_limit = limits.ROWS if transcripts else limits.GENES
    for source in sources:
        file = DataFile(source, options.units or "", options.strand, sheet.samples, row_limit)
        try:
            offer = recognised(file)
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
            found.append(_load(offer, chosen, file, notes).sharing_names(found))
        else:
            source.hashes.pop(source.label, None)
        if others and chosen:
            notes.append(f"{source.label}: unused columns: {listed(others, 50)}.")
        elif others:
            notes.append(f"{source.label}: unused, as no sample is called {listed(others)}.")
        del offer, file
    if not found and unused and (positions(unused, cells) >= 0).mean() > 0.5:
        raise sheet.source.error(TRANSPOSED)
    _check_complete(found, unused, failures, sources, sheet)
    matrix = joined(found, notes)
    del found
    if matrix.columns != sheet.samples:
        order = positions(sheet.samples, matrix.columns)
        matrix = replace(matrix, columns=sheet.samples, values=matrix.values.take(order, axis=1))
    if transcripts:
        matrix, more = summed_by_gene(matrix, read_transcript_genes(transcripts), transcripts)
        notes += more
    pa.default_memory_pool().release_unused()  # the tables' text, which can be most of a gigabyte
    limits.GENES.check(len(matrix.rows), matrix.source.label)
    return matrix, notes


def _match(offer: Offer, sheet: Sheet, source: Source) -> dict[str, int]:
    """The position in the offer of each sample that it has. An exact name wins."""
    wanted = {name: name for name in sheet.samples}
    within = [(short, name) for name in sheet.samples for short in names_within(name)]
    twice = set(repeated([short for short, _ in within]))
    wanted |= {short: name for short, name in within if short not in twice and short not in wanted}
    offered = list(dict.fromkeys(name for names in offer.samples for name in names))
    meant = [*wanted.values(), None]
    loose = {
        name: meant[at] for name, at in zip(offered, positions(offered, [*wanted]), strict=True)
    }
    claims: dict[str, list[tuple[bool, int]]] = defaultdict(list)
    for position, names in enumerate(offer.samples):
        if name := next((name for name in names if wanted.get(name) == name), None):
            claims[name].append((False, position))
        elif name := next(filter(None, map(loose.get, names)), None):
            is_other_path = is_in_folder(name) and any(map(is_in_folder, names))
            if not is_other_path or positions([name], names)[0] >= 0:
                claims[name].append((True, position))
    for name, claimants in claims.items():
        claimants.sort()
        if len(claimants) > 1 and claimants[0][0] == claimants[1][0]:
            raise source.error(f"duplicate columns for {name!r}. Give each a name of its own.")
    if not claims and (positions(sheet.samples, offer.genes()) >= 0).mean() > 0.5:
        layout = "a column for each sample" if offer.observations is None else "samples as obs"
        raise source.error(f"it looks transposed. Give {layout}, and genes along the other side.")
    return {name: claimants[0][1] for name, claimants in claims.items()}


def _load(offer: Offer, chosen: dict[str, int], file: DataFile, notes: list[str]) -> Part:
    source, units = file.source, file.units
    matrix = replace(dense(loaded(file, offer, list(chosen.values()))), columns=tuple(chosen))
    notes += date_notes(source, matrix.rows) + check_scale(matrix, units)
    empty = ~(matrix.values > 0 if units != "totals" else matrix.values >= 0).any(axis=0)
    if empty.any():
        raise source.error(
            f"nothing was measured in {listed(np.array(list(chosen))[empty])}. Remove such "
            "samples from the sheet or sort matrix."
        )
    return Part(matrix, bool(offer.units))


def _check_complete(
    found: list[Part],
    unused: list[str],
    failures: list[InputError],
    sources: list[Source],
    sheet: Sheet,
) -> None:
    origin = {name for part in found for name in part.matrix.columns}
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
