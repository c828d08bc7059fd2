"""Which way round two tables lie, and by which of their columns they name genes alike."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

from decon_core.errors import InputError, listed
from decon_storage.inputs.panels import Panel
from decon_storage.inputs.worm.genes import other_names

_TRANSCRIPTOME = 1000  # so many shared names, and far more than the other way round, are genes
_MAIN_NAMES_FAVOURED = 0.8


@dataclass(frozen=True, eq=False)
class _Way:
    """Two settled panels, the alias of each that is to name its genes, and how many they share."""

    panels: tuple[Panel, Panel]
    aliases: tuple[str | None, str | None]
    shared: int

    @property
    def is_poor(self) -> bool:
        return 2 * self.shared < min(len(panel.genes) for panel in self.panels)

    @property
    def merit(self) -> float:
        """An alias must earn its use: a few Entrez ids can equal any numbers by chance."""
        switches = sum(alias is not None for alias in self.aliases)
        fewest = min(len(panel.genes) for panel in self.panels)
        if switches and self.shared < fewest / 10:
            return 0
        return self.shared * _MAIN_NAMES_FAVOURED**switches


def settled_together(first: Panel, second: Panel) -> tuple[Panel, Panel]:
    """Both tables the way round, and under the names, in which they share their genes."""
    firsts = first.readings()
    found = _ways(firsts, second.readings())
    if not found or found[0].is_poor:
        found = _ways(firsts, [_with_wormbase_names(way) for way in second.readings()])
    labels = f"{first.source.label} and {second.source.label}"
    if not found:
        raise InputError(
            f"{labels} share no gene: the first has {_names(first)}, the second {_names(second)}. "
            "Name the genes alike in both, or add a column with the other names to one."
        )
    if len(found) > 1 and found[0].shared < max(_TRANSCRIPTOME, 3 * found[1].shared):
        found = [way for way in found if any(panel.corner_agrees for panel in way.panels)]
        if len(found) != 1:
            raise InputError(
                f"{labels} share names along both rows and columns, so either could be the genes. "
                "Say where the first has its genes: --genes-in rows or --genes-in columns."
            )
    way = found[0]
    first, second = map(_named_by, way.panels, way.aliases)
    if way.is_poor:
        second = second.warned(
            f"only {way.shared:,} of its {len(second.genes):,} genes are among the "
            f"{len(first.genes):,} of {first.source.label}. Check that both name genes alike, and "
            "are of one species."
        )
    return first, second


def settled_alone(cells: Panel) -> Panel:
    ways = [way for way in cells.readings() if cells.settled or way.corner_agrees]
    if not ways:
        raise cells.source.error(
            "its genes could be the rows or the columns. Add --genes-in rows or --genes-in columns."
        )
    return ways[0]


def _ways(firsts: list[Panel], seconds: list[Panel]) -> list[_Way]:
    ways = (_best_naming(*pair) for pair in product(firsts, seconds))
    return sorted((way for way in ways if way.merit), key=lambda way: -way.merit)


def _with_wormbase_names(panel: Panel) -> Panel:
    names = {f"WormBase {kind}": names for kind, names in enumerate(other_names(panel.genes))}
    return replace(panel, aliases={**panel.aliases, **names})


def _best_naming(first: Panel, second: Panel) -> _Way:
    ways = (
        _Way((first, second), (one, other), len(first.gene_keys[one] & second.gene_keys[other]))
        for one, other in product(first.gene_keys, second.gene_keys)
    )
    return max(ways, key=lambda way: way.merit)


def _named_by(panel: Panel, alias: str | None) -> Panel:
    """A gene keeps its main name if the alias is blank, or is shared with another gene."""
    if alias is None:
        return panel
    names = panel.aliases[alias]
    uses = Counter([*names, *(g for g, name in zip(panel.genes, names, strict=True) if g != name)])
    genes = [n if n and uses[n] == 1 else gene for gene, n in zip(panel.genes, names, strict=True)]
    return replace(panel, genes=tuple(genes))


def _names(panel: Panel) -> str:
    return " and ".join(listed(way.genes, 2) for way in panel.readings())
