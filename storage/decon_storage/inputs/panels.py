"""All the samples or cells of some expression files, which may lie either way round."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pandas import DataFrame

from decon_core.errors import InputError, listed
from decon_core.lineage.spelling import loosest
from decon_storage import limits
from decon_storage.files import shown
from decon_storage.inputs.columns import names_cells, names_genes
from decon_storage.inputs.datafiles import Part, data_sources, dense, joined, loaded, recognised
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.genes import date_notes, read_transcript_genes, summed_by_gene
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.names import heading_key, repeated
from decon_storage.inputs.numbers import FAILED_FORMULA
from decon_storage.inputs.sample_names import names_of_file
from decon_storage.inputs.scales import LOGARITHMS, check_scale, stored, unlogged
from decon_storage.inputs.sources import Source


@dataclass(frozen=True, eq=False)
class Panel:
    """`values` are samples × genes, if `settled`; until then the two may be the other way round.

    `corner` is the heading over the samples' names, or over the genes' once `turned`. `aliases`
    are further columns about the genes, and `observations` about the samples.
    """

    source: Source
    samples: tuple[str, ...]
    genes: tuple[str, ...]
    values: Any  # dense, or sparse by rows
    settled: bool = True
    corner: str = ""
    turned: bool = False
    warnings: tuple[str, ...] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    observations: Mapping[str, Sequence[Any]] | DataFrame = field(default_factory=dict)

    @classmethod
    def of(cls, matrix: Matrix, corner: str | None = None) -> "Panel":
        """Genes are the rows, unless `corner` says that this is a table that could be either."""
        source, rows, columns = matrix.source, matrix.rows, matrix.columns
        if corner is None:
            return cls(source, columns, rows, matrix.values.T, aliases=matrix.aliases)
        return cls(source, rows, columns, matrix.values, False, corner, observations=matrix.aliases)

    @property
    def matrix(self) -> Matrix:
        return Matrix(self.source, self.genes, self.samples, self.values.T)

    def readings(self) -> list["Panel"]:
        """Each way in which the table can be read."""
        if self.settled:
            return [self]
        upright = replace(self, settled=True)
        sideways = {"samples": self.genes, "genes": self.samples, "values": self.values.T}
        sideways |= {"aliases": self.observations, "observations": {}}
        return [upright, replace(upright, turned=True, **sideways)]

    def with_genes_in(self, place: str | None) -> "Panel":
        return self if self.settled or not place else self.readings()[place == "rows"]

    def settled_by(self, names: Sequence[str], axis: str) -> "Panel":
        """Settled, if more of these `genes` or `samples` are found one way than the other."""
        if self.settled:
            return self
        readings, known = self.readings(), set(map(loosest, names))
        found = [len(known.intersection(map(loosest, getattr(way, axis)))) for way in readings]
        return self if found[0] == found[1] else readings[found[1] > found[0]]

    @property
    def corner_agrees(self) -> bool:
        if self.turned:
            return names_genes(self.corner) and heading_key(self.corner) not in ("id", "name")
        return names_cells(self.corner)

    @cached_property
    def gene_keys(self) -> dict[str | None, set[str]]:
        """The genes' names at their loosest: the main ones under None, then each alias."""
        namings = [(None, self.genes), *self.aliases.items()]
        return {key: set(map(loosest, set(names) - {""})) for key, names in namings}

    def warned(self, text: str) -> "Panel":
        return replace(self, warnings=(*self.warnings, f"{self.source.label}: {text}"))


def read_panel(
    source: Source | Sequence[Source],
    units: str,
    strand: str | None = None,
    transcripts: Source | None = None,
) -> Panel:
    """Every sample, as it stands, of the files that paths, globs or folders name."""
    given = [source] if isinstance(source, Source) else source
    sources = [found for s in given for found in data_sources(s.given, s.name, s.hashes)]
    if not sources:
        raise InputError(f"No file matches {listed(shown(s.label) for s in given)}. Check it.")
    parts: list[Part] = []
    notes, offer = [], None
    for each in sources:
        file = DataFile(each, units, strand)
        offer = recognised(file)
        matrix, more = measurements(file, offer)
        parts.append(Part(matrix, bool(offer.units)).sharing_names(parts))
        notes += more
    assert offer is not None
    corner, observations = offer.corner, offer.observations
    del file, offer
    pa.default_memory_pool().release_unused()  # the tables' text
    matrix = joined(_named_apart(parts), notes)
    if transcripts:
        if units in LOGARITHMS:
            raise transcripts.error("logarithms cannot be summed by gene. Give counts or TPM.")
        matrix, more = summed_by_gene(
            dense(matrix), read_transcript_genes(transcripts), transcripts
        )
        notes += more
    if len(parts) > 1 or transcripts:
        return replace(Panel.of(matrix), warnings=tuple(notes))
    panel = replace(Panel.of(matrix, corner), warnings=tuple(notes))
    return panel if observations is None else replace(panel, observations=observations)


def measurements(file: DataFile, offer: Offer) -> tuple[Matrix, list[str]]:
    """Every column that does not describe the genes, and a note on those that do."""
    chosen = [at for at in range(len(offer.samples)) if at not in offer.annotations]
    matrix = loaded(file, offer, chosen)
    for at, name in zip(chosen, matrix.columns, strict=True):
        if not name or FAILED_FORMULA.fullmatch(name):
            raise file.source.error(
                f"column {at + 2} has no name{name and f', but {name}'}. Name it."
            )
    if offer.units and repeated(matrix.columns):  # BAM files of one name, in several folders
        matrix = replace(matrix, columns=tuple(max(offer.samples[at], key=len) for at in chosen))
    if not offer.annotations:
        return matrix, []
    described = listed((offer.samples[at][0] for at in sorted(offer.annotations)), 20)
    return matrix, [f"{file.source.label}: read as annotations, not as samples: {described}."]


def _named_apart(parts: list[Part]) -> list[Part]:
    """Files of one sample each that share a heading go by their names, or else their paths."""
    names = [name for part in parts for name in part.matrix.columns]
    if len(names) > len(parts) or not repeated(names):
        return parts
    paths = [part.matrix.source.label for part in parts]
    names = [(*names_of_file(path), path)[0] for path in paths]
    pairs = zip(parts, paths if repeated(names) else names, strict=True)
    return [replace(part, matrix=replace(part.matrix, columns=(name,))) for part, name in pairs]


def checked(panel: Panel, units: str, flag: str) -> Panel:
    """A settled panel with linear values, which has passed the checks of all expression data."""
    source = panel.source
    limits.GENES.check(len(panel.genes), source.label)
    notes = date_notes(source, panel.genes)
    if twice := repeated(panel.genes) or repeated(panel.samples):
        cure = "Give each a name of its own."
        raise source.error(" ".join([f"duplicate names: {listed(twice)}.", cure, *notes]))
    if units in LOGARITHMS:
        panel = replace(panel, values=unlogged(panel.matrix, units).T)
    elif units != "ct":
        notes += check_scale(panel.matrix, units, flag)
        if not np.fmax.reduce(stored(panel.values), None, initial=0):
            raise source.error("no value is above 0. Check the file and the units.")
    return replace(panel, warnings=(*panel.warnings, *notes))
