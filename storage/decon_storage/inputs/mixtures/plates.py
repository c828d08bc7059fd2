"""qPCR instruments' exports with a row for each well, among the instrument's settings."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np

from decon_core.arrays import Bools
from decon_storage.inputs.headers import extent
from decon_storage.inputs.mixtures.wells import (
    WellList,
    failed_calls,
    is_control,
    is_ct,
    table_of,
    without_words,
)
from decon_storage.inputs.names import heading_key, one_spelling
from decon_storage.inputs.numbers import is_number
from decon_storage.inputs.rows import Row, read_rows
from decon_storage.inputs.sources import Source
from decon_storage.inputs.tables import Table, read_table, table_among

_CT = ("ct", "cq", "cp", "cт", "crt", "ct value", "cq value")
_GENE = ("gene", "gene name", "target name", "target", "assay", "assay name", "detector", "primer")
_SAMPLE = ("cell", "cell id", "cell name", "sample id", "sample name", "sample", "mixture", "well")
_ROLE = ("task", "content", "sample type", "well type", "type")
_YES, _NO = {"true", "yes", "y", "x", "1", "wahr", "vrai"}, {"false", "no", "0", "falsch", "faux"}
_SECTION = re.compile(r"\[[\w ]+\]")


def ct_table(source: Source, data: bytes | None) -> Table:
    """The table of Ct values, less the settings and the other sections around it."""
    if data is None:
        return read_table(source)
    found = read_rows(source, data, start=_heads_wells)
    rows = list(found)
    widest = max((extent(fields) for _, fields in rows), default=0)
    top = next((at for at, (_, fields) in enumerate(rows) if 2 * extent(fields) > widest), 0)
    top = 0 if rows and _heads_wells("\t".join(rows[0][1])) else top
    rows[top:] = takewhile(lambda row: not _SECTION.fullmatch(row[1][0].strip()), rows[top:])
    return table_among(source, replace(found, rest=iter(_without_footer(rows, widest))), _CT)


def _heads_wells(line: str) -> bool:
    keys = set(map(heading_key, re.split(r"[\t,;]", line)))
    return all(not keys.isdisjoint(map(heading_key, names)) for names in (_CT, _GENE))


def _without_footer(rows: list[Row], width: int) -> list[Row]:
    """Settings are pairs of a name and a value, after a blank line."""
    end = len(rows)
    for at in range(len(rows) - 1, 1, -1):
        if width < 4 or extent(rows[at][1]) > 2:
            break
        end = at if rows[at][0] > rows[at - 1][0] + 1 else end
    return rows[:end]


def plate_wells(table: Table) -> WellList | None:
    """The wells that hold samples, or None if the table does not have a row for each well."""
    ct = table.find(*_CT, "value")
    if ct is None:
        return None
    naming = [table.require(*_SAMPLE), table.require(*_GENE)]
    used = _in_use(table, *map(table.text, (*naming, ct)))
    table.check_whole(used)
    if not used.any():
        raise table.source.error("no well holds a sample. Export the table again.")
    texts = zip(*map(table.text, range(len(table.header))), strict=True)
    rows = [fields for fields, is_used in zip(texts, used, strict=True) if is_used]
    table = table_of(table.source, table.header, table.lines[used], rows)
    samples, genes = map(table.words, naming)
    table.refuse(np.transpose([samples, genes]) == "", naming, "is not a name. Fill it in.")
    call = table.find("call", "quality call")
    failed = np.zeros(len(table), bool) if call is None else failed_calls(table, [call])[:, 0]
    values = without_words(table, [ct]).numbers([ct])[:, 0]
    return WellList(samples, one_spelling(genes), values, failed)


def _in_use(table: Table, samples: list[str], genes: list[str], cts: list[str]) -> Bools:
    """Not the controls, the empty and omitted wells, or settings that follow the last well."""
    omitted = np.isin(np.char.lower(table.optional_text("omit", "omitted", "exclude")), [*_YES])
    omitted |= np.isin(np.char.lower(table.optional_text("include")), [*_NO])
    roles = [table.text(at) for at, name in enumerate(table.header) if name.lower() in _ROLE]
    controls = {name for names in (samples, *roles) for name in set(names) if is_control(name)}
    wells = zip(samples, genes, cts, *roles, strict=True)
    used = ~omitted & [
        bool((sample and gene) or is_number(ct)) and controls.isdisjoint([sample, *role])
        for sample, gene, ct, *role in wells
    ]
    uses_of_sample, uses_of_gene = Counter(samples), Counter(genes)
    for at in reversed(range(len(table))):
        is_known = uses_of_sample[samples[at]] > 1 and uses_of_gene[genes[at]] > 1
        if used[at] and (is_known or is_ct(cts[at])):
            break
        used[at] = False
    return used
