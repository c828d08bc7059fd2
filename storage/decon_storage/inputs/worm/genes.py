"""WormBase's gene ids, public names and sequence names, any of which finds a gene."""

import lzma
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from decon_core.arrays import Ints
from decon_core.lineage.names import folded
from decon_storage.inputs.names import positions


class WormGene(NamedTuple):
    id: str
    name: str
    sequence_name: str


@cache
def _lines() -> dict[str, str]:
    """Each gene's line of the list, by every folded name."""
    text = lzma.decompress(files(__package__).joinpath("genes.txt.xz").read_bytes()).decode()
    lines = {}
    for line in text.splitlines()[1:]:
        number, *names = line.lower().split()
        lines["wbgene" + number.zfill(8)] = lines[names[-1]] = lines[names[0]] = line
    return lines


def _parsed(line: str) -> WormGene:
    number, *names = line.split()
    return WormGene("WBGene" + number.zfill(8), names[-1], names[0])


def _found(genes: Iterable[str]) -> list[str | None]:
    lines = _lines()
    return [lines.get(name.removeprefix("gene:")) for name in map(folded, genes)]


def worm_gene(name: str) -> WormGene | None:
    """The gene that has this name or id, which may bear the `Gene:` of an annotation file."""
    (line,) = _found([name])
    return _parsed(line) if line else None


def public_names(genes: Sequence[str]) -> dict[str, str]:
    """The public name of each gene that is listed under its id or sequence name."""
    known = zip(genes, _found(genes), strict=True)
    return {gene: name for gene, line in known if line and (name := line.split()[-1]) != gene}


def other_names(genes: Sequence[str]) -> list[tuple[str, ...]]:
    """The genes' ids, their public names and their sequence names; blank for unknown genes."""
    return list(zip(*(worm_gene(gene) or ("", "", "") for gene in genes), strict=True))


def gene_positions(wanted: Sequence[str], among: Sequence[str]) -> Ints:
    """Where each gene is, or -1, though one list uses ids and the other names."""
    found = positions(wanted, among)
    if (found < 0).any():
        taken = set(found.tolist())
        free = {line: at for at, line in enumerate(_found(among)) if at not in taken}
        free.pop(None, None)
        lost = np.flatnonzero(found < 0).tolist()
        found[lost] = [free.pop(line, -1) for line in _found(wanted[at] for at in lost)]
    return found
