"""The one way into expression data: find the files, recognise each, load it, and join them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from decon_core.errors import InputError, listed
from decon_storage import limits
from decon_storage.files import exists, expand, is_url
from decon_storage.inputs.formats import FORMATS
from decon_storage.inputs.formats.base import DataFile, Offer
from decon_storage.inputs.genes import date_notes
from decon_storage.inputs.matrices import Matrix
from decon_storage.inputs.names import positions
from decon_storage.inputs.scales import as_array
from decon_storage.inputs.sources import Given, Source, is_table

_IN_FOLDER = [name for module in FORMATS for name in getattr(module, "IN_FOLDER", ())]


def data_sources(given: Given | Sequence[str], name: str, hashes: dict[str, str]) -> list[Source]:
    """A table in memory, or the files that paths, globs and tools' folders stand for."""
    if is_table(given):
        return [Source(given, name, hashes)]
    patterns = [given] if isinstance(given, str) else list(given)
    return [Source(file_within(location), name, hashes) for location in expand(patterns)]


def file_within(location: str) -> str:
    """The file to read in a tool's folder. Any other location stands for itself."""
    if not (
        location.endswith("/") if is_url(location) else os.path.isdir(os.path.expanduser(location))
    ):
        return location
    folder = os.path.expanduser(location).rstrip("/")
    files = (f"{folder}/{name}{ending}" for name in _IN_FOLDER for ending in ("", ".gz"))
    return next(filter(exists, files), location)


def recognised(file: DataFile) -> Offer:
    given = file.source.given
    if isinstance(given, str) and os.path.isdir(given):
        raise file.source.error(
            "this folder is not one of 10x, salmon or kallisto. Name the files in it, as in "
            f"'{given.rstrip('/')}/*.tsv'."
        )
    return next(offer for module in FORMATS if (offer := module.read(file)))


def loaded(file: DataFile, offer: Offer, chosen: list[int]) -> Matrix:
    """Genes × the chosen samples."""
    if offer.units and file.units not in offer.units:
        offered = " or ".join(units for units in offer.units if units != "linear")
        raise file.source.error(f"this format holds no {file.units}. Give its units as {offered}.")
    try:
        return offer.load(chosen)
    except InputError as error:  # dates are a common cause of duplicate names
        raise InputError(" ".join([str(error), *date_notes(file.source, offer.genes())])) from None


def dense(matrix: Matrix) -> Matrix:
    limits.MEASUREMENTS.check(len(matrix.rows) * len(matrix.columns), matrix.source.label)
    return replace(matrix, values=as_array(matrix.values))


@dataclass(frozen=True, eq=False)
class Part:
    """One file's samples. A `strict` format lists every gene that was counted."""

    matrix: Matrix
    strict: bool

    def sharing_names(self, others: list["Part"]) -> "Part":
        """With the last part's names of genes if they are equal, so that one copy is kept."""
        matrix, last = self.matrix, others[-1].matrix if others else None
        if last is None or matrix.rows != last.rows:
            return self
        aliases = last.aliases if matrix.aliases == last.aliases else matrix.aliases
        return replace(self, matrix=replace(matrix, rows=last.rows, aliases=aliases))


def joined(parts: list[Part], notes: list[str]) -> Matrix:
    """Match genes by name. Where a wide table lacks a gene, its values are missing."""
    origin: dict[str, Source] = {}
    for matrix in (part.matrix for part in parts):
        for name in matrix.columns:
            if origin.setdefault(name, matrix.source) is not matrix.source:
                raise matrix.source.error(
                    f"{name!r} is also in {origin[name].label}. Give each sample once, under a "
                    "name of its own."
                )
    first = parts[0].matrix
    if len(parts) == 1:
        return first
    genes, rows = list(first.rows), []
    in_order = np.arange(len(genes))
    for part in parts:
        if part.matrix.rows == first.rows:
            rows.append(in_order)
            continue
        found = positions(part.matrix.rows, genes)
        new = np.flatnonzero(found < 0)
        found[new] = len(genes) + np.arange(len(new))
        genes += [part.matrix.rows[row] for row in new]
        rows.append(found)
    samples = tuple(name for part in parts for name in part.matrix.columns)
    limits.MEASUREMENTS.check(len(genes) * len(samples), first.source.label)
    values, start = np.full((len(genes), len(samples)), np.nan), 0
    for part, found in zip(parts, rows, strict=True):
        matrix = dense(part.matrix)
        if len(found) < len(genes):
            absent = np.setdiff1d(np.arange(len(genes)), found)
            lacks = f"it lacks {listed(genes[row] for row in absent)}, which other files have."
            if part.strict or len(matrix.columns) == 1 or 2 * len(found) <= len(genes):
                raise matrix.source.error(
                    f"{lacks} Count every sample against one annotation, and copy files in full."
                )
            notes.append(f"{matrix.source.label}: {lacks} Those values are taken as missing.")
        values[found, start : start + len(matrix.columns)] = matrix.values
        start += len(matrix.columns)
    blanks = ("",) * (len(genes) - len(first.rows))
    aliases = {heading: names + blanks for heading, names in first.aliases.items()}
    return Matrix(first.source, tuple(genes), samples, values, aliases)
