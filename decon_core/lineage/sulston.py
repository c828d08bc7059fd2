"""The built-in C. elegans lineage, unfolded from its compact statement."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from decon_core.lineage.sulston_facts import DESCENT, DIVISION_MINUTES, FOUNDING, HOMOLOGUES
from decon_core.lineage.tissues import tissue_groups, tissue_of
from decon_core.lineage.tree import Node, Tree

_DAUGHTER_SUFFIXES = {"(": "ap", "[": "lr", "{": "dv"}
_TOKEN = re.compile(r"[(\[{]|[^\s()\[\]{}]+")


@cache
def sulston_tree() -> Tree:
    """All 1,341 cells of the embryo, from the zygote to hatching."""
    nodes = list(_unfold("P0", "", 0.0, iter(())))
    partners = _partners(nodes)
    return Tree.from_nodes([replace(node, partner=partners.get(node.name, "")) for node in nodes])


@cache
def worm_tissues() -> dict[str, frozenset[str]]:
    """The cells that each name of a tissue, or of a part of one, stands for."""
    tree = sulston_tree()
    alive = [(tree.names[at], tree.terminal_name[at]) for at in np.flatnonzero(~tree.dies)]
    return {
        group: frozenset(cell for cell, name in alive if name in names)
        for group, names in tissue_groups(name for _, name in alive).items()
    }


def _unfold(name: str, parent: str, birth: float, tokens: Iterator[str]) -> Iterator[Node]:
    if name in DESCENT:
        tokens = iter(_TOKEN.findall(DESCENT[name]))
    if name in FOUNDING:
        daughters = list(FOUNDING[name])
    elif (token := next(tokens, name)) in _DAUGHTER_SUFFIXES:
        daughters = [name + suffix for suffix in _DAUGHTER_SUFFIXES[token]]
    else:
        yield _terminal(name, parent, birth, token)
        return
    division = _division_minute(name)
    yield Node(name, parent, birth=birth, division=division)
    for daughter in daughters:
        yield from _unfold(daughter, name, division, tokens)


def _terminal(name: str, parent: str, birth: float, token: str) -> Node:
    dies, terminal_name = token.endswith("!"), token.rstrip("!")
    tissue = "" if dies else tissue_of(terminal_name)
    return Node(name, parent, tissue, terminal_name=terminal_name, dies=dies, birth=birth)


def _division_minute(name: str) -> float:
    founder = name.rstrip("aplrdv")
    minutes = DIVISION_MINUTES[founder]
    generation = len(name) - len(founder)
    if generation < len(minutes):
        return minutes[generation]
    return 2 * minutes[-1] - minutes[-2]  # too late to have been timed: one more equal cycle


def _partners(nodes: list[Node]) -> dict[str, str]:
    partners = {}
    for pair in HOMOLOGUES.split():
        left, right = pair.split("=")
        partners[left], partners[right] = right, left
    names = {node.name for node in nodes}
    for node in nodes:
        if node.name not in partners and node.parent in partners:
            mirrored = partners[node.parent] + node.name[-1]
            if mirrored in names:
                partners[node.name] = mirrored
    return partners
