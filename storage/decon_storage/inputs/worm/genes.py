"""WormBase's gene ids, public names and sequence names, any of which finds a gene."""

import lzma
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from decon_core.arrays import Ints
from decon_core.lineage.names import folded
from decon_storage.inputs.names import positions


class WormGene(NamedTuple):
    id: str
    name: str
    sequence_name: str


@cache
def _genes() -> dict[str, WormGene]:
    """By every folded name."""
    text = lzma.decompress(files(__package__).joinpath("genes.txt.xz").read_bytes()).decode()
    genes = {}
    for line in text.splitlines()[1:]:
        number, *names = line.split()
        gene = WormGene(f"WBGene{number:0>8}", names[-1], names[0])
        for name in gene:
            genes[name.lower()] = gene
    return genes


def worm_gene(name: str) -> WormGene | None:
    """The gene that has this name or id, which may bear the `Gene:` of an annotation file."""
    return _genes().get(folded(name).removeprefix("gene:"))


def public_names(genes: Sequence[str]) -> dict[str, str]:
    """The public name of each gene that is listed under its id or sequence name."""
    known = ((gene, worm_gene(gene)) for gene in genes)
    return {gene: found.name for gene, found in known if found and found.name != gene}


def other_names(genes: Sequence[str]) -> list[tuple[str, ...]]:
    """The genes' ids, their public names and their sequence names; blank for unknown genes."""
    return list(zip(*(worm_gene(gene) or ("", "", "") for gene in genes), strict=True))


def gene_positions(wanted: Sequence[str], among: Sequence[str]) -> Ints:
    """Where each gene is, or -1, though one list uses ids and the other names."""
    found = positions(wanted, among)
    if (found < 0).any():
        taken = set(found.tolist())
        free = {worm_gene(gene): at for at, gene in enumerate(among) if at not in taken}
        free.pop(None, None)
        for lost, gene in enumerate(wanted):
            if found[lost] < 0:
                found[lost] = free.pop(worm_gene(gene), -1)
    return found
