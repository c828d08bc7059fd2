"""The sample sheet."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.errors import InputError, listed, suggestion
from decon_core.measurement.gates import Gate
from decon_storage import limits
from decon_storage.files import is_url
from decon_storage.inputs.markers import Markers
from decon_storage.inputs.names import folded, positions, repeated
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, read_table

_SAMPLE = ("sample", "samples", "sample_name", "sample_id")
_GATE = ("gate", "gates")
_OPTIONAL = ("purity", "share", "batch", "condition", "stage_from", "stage_to", "atlas")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A row for each sample. `stages` are minutes (from, to); NaN is not stated."""

    source: Source
    samples: tuple[str, ...]
    gates: tuple[Gate, ...]
    purity: Floats
    share: Floats
    batch: Ints
    condition: tuple[str, ...]
    stages: Floats
    notes: list[str]

    @classmethod
    def plain(cls, source: Source, gates: Mapping[str, Gate]) -> "Sheet":
        """Samples of which only the gates are known."""
        count, fractions = len(gates), tuple(gates)
        blank, none = np.full((count, 2), np.nan), np.full(count, -1)
        return cls(
            source,
            fractions,
            tuple(gates.values()),
            np.ones(count),
            blank[:, 0],
            none,
            ("",) * count,
            blank,
            [],
        )


def read_sheet(
    source: Source,
    markers_of: Callable[[str, Source | None], Markers | None],
    needs_gates: bool = True,
) -> Sheet:
    """`markers_of` a condition, and of its own atlas if it has one, are what its gates may name.

    With no markers a gate is any text, and a sample with no gate is a gate of its own.
    """
    table = read_table(source, _SAMPLE + _GATE)
    limits.SAMPLES.check(len(table), source.label)
    gate = table.require(*_GATE) if needs_gates else table.find(*_GATE)
    row_names = not table.header[0] and table.find(*_SAMPLE) is None
    sample = 0 if row_names else table.require(*_SAMPLE)
    if not len(table):
        raise source.error("there are no samples. Add a row for each, with its gate.")
    known = {sample, gate, *map(table.find, _OPTIONAL)}
    notes = [
        f"{source.label}: the column {name!r} is not used.{suggestion(name, _absent(table))}"
        for column, name in enumerate(table.header)
        if name and column not in known
    ]
    condition = table.optional_text("condition")
    if any(condition):
        blank = np.array(condition) == ""
        table.refuse(blank, [table.require("condition")], "names no condition. Fill it in.")
    if alike := repeated([folded(name) for name in set(condition)]):
        notes.append(
            f"{source.label}: {listed(alike)} are spelt differently, so are separate conditions."
        )
    batches = [folded(name) for name in table.optional_text("batch")]
    batch = positions(batches, sorted(set(batches) - {""}))
    markers = {name: markers_of(name, own) for name, own in _atlases(table, condition).items()}
    gates = _gates(table, sample, [markers[name] for name in condition])
    return Sheet(
        source,
        tuple(table.names(sample)),
        gates,
        np.nan_to_num(_proportions(table, "purity"), nan=1),
        _proportions(table, "share"),
        batch,
        tuple(condition),
        _stages(table),
        notes,
    )


def _absent(table: Table) -> Collection[str]:
    return [name for name in _OPTIONAL if table.find(name) is None]


def _atlases(table: Table, conditions: list[str]) -> dict[str, Source | None]:
    """Each condition's own atlas, which one of its rows is enough to name."""
    named = dict.fromkeys(conditions, "")
    for row, path in enumerate(table.optional_text("atlas")):
        if path and named[conditions[row]] not in ("", path):
            fault = "is a second atlas for one condition. Give each condition one."
            raise table.error_at(row, table.require("atlas"), fault)
        named[conditions[row]] = path or named[conditions[row]]
    sheet = table.source
    folder = os.path.dirname(sheet.given) if isinstance(sheet.given, str) else ""
    atlases: dict[str, Source | None] = dict.fromkeys(named)
    for name, path in named.items():
        if path:
            beside = path if is_url(path) or path.startswith("~") else os.path.join(folder, path)
            atlases[name] = Source(beside, "atlas", sheet.hashes)
    return atlases


def _gates(table: Table, sample: int, markers: list[Markers | None]) -> tuple[Gate, ...]:
    gates = []
    rows = zip(table.optional_text(*_GATE), table.text(sample), markers, strict=True)
    for row, (text, name, known) in enumerate(rows):
        try:
            gates.append(known.gate(text) if known else Gate.of(text or name))
        except InputError as error:
            raise table.error_at(row, table.require(*_GATE), str(error)) from None
    return tuple(gates)


def _proportions(table: Table, heading: str) -> Floats:
    values, column = table.optional_numbers(heading), table.find(heading)
    if column is None:
        return values
    bare = not any("%" in text for text in table.text(column))
    if bare and ("%" in table.header[column] or not (values < 10).any()):
        values = values / 100
    fault = f"is not a {heading}. Give a number above 0 and up to 1, as 0.85 or 85%."
    table.refuse((values <= 0) | (values > 1), [column], fault)
    return values


def _stages(table: Table) -> Floats:
    start, stop = table.optional_numbers("stage_from"), table.optional_numbers("stage_to")
    if (column := table.find("stage_to")) is not None:
        table.refuse(stop <= start, [column], "is not after stage_from. Give both in minutes.")
    stages = np.stack([start, stop], axis=1)
    return np.where(np.isinf(stages), np.nan, stages)
