"""Lineages from tables and Newick files, and the choice of one for a list of cells."""

import re
from collections.abc import Sequence

from pandas import DataFrame

from decon_core.errors import InputError
from decon_core.lineage.sulston import sulston_tree
from decon_core.lineage.tree import Node, Tree
from decon_storage import limits
from decon_storage.inputs.names import folded, positions
from decon_storage.inputs.sources import Source, source_of
from decon_storage.inputs.tables import Table, read_table

_CELL = ("cell", "name", "child", "node", "cell_name", "cell_id", "id")
_PARENT = ("parent", "mother", "parent_name", "parent_id", "parent_cell")
_YES, _NO = {"1", "true", "yes", "y", "t", "x"}, {"", "0", "false", "no", "n", "f"}
_NO_TISSUE = ("death", "unknown")
_NEWICK_START = re.compile(r"\s*(\[[^]]*]\s*)*\(")
_NEWICK_TOKEN = re.compile(r"\[[^]]*]|'(?:[^']|'')*'|[(),;:]|[^\s(),;:[][^(),;:[]*|\S")


def read_lineage(source: Source | str | DataFrame) -> Tree:
    """A table of cells and their parents, or a Newick tree."""
    source = source_of(source)
    data = source.read() if isinstance(source.given, str) else None
    if data and not data.startswith(b"PK") and _NEWICK_START.match(source.text(data).read(4096)):
        limits.NEWICK_BYTES.check(len(data), source.label)
        nodes = _newick_nodes(source, source.text(data).read())
    else:
        nodes = _table_nodes(read_table(source, _PARENT, data))
    try:
        tree = Tree.from_nodes(nodes)
    except InputError as error:
        raise source.error(str(error)) from None
    limits.TREE_DEPTH.check(tree.depth.max(), source.label)
    return tree


def lineage_for(cells: Sequence[str], source: Source | str | DataFrame | None) -> Tree | None:
    """The given lineage; else the built-in one if it has most of these cells; else none."""
    if source is not None:
        return None if is_none(source_of(source)) else read_lineage(source)
    return sulston_tree() if is_worm(cells) else None


def is_none(source: Source) -> bool:
    """Whether the word none stands in place of a file. A decon.toml puts its folder before it."""
    return source.label.lower().rpartition("/")[2] == "none"


def is_worm(cells: Sequence[str]) -> bool:
    known = positions(cells, sulston_tree().names) >= 0
    # Cells called A, B, C, D and E are not a worm.
    distinctive = any(len(cell) > 1 for cell, found in zip(cells, known, strict=True) if found)
    return bool(distinctive and known.mean() > 0.5)


def _table_nodes(table: Table) -> list[Node]:
    limits.TREE_NODES.check(len(table), table.source.label)
    parent_column = table.require(*_PARENT)
    if len(table.header) < 2:
        raise table.source.error("there is one column. Give two: cell and parent.")
    cell_column = table.find(*_CELL)
    cell_column = int(parent_column == 0) if cell_column is None else cell_column
    names = table.names(cell_column)
    parents = _respelt(table.optional_text(*_PARENT), names)
    partners = _respelt(table.optional_text("partner", "lr_partner", "left_right_partner"), names)
    birth = table.optional_numbers("birth", "birth_min", "birth_time")
    division = table.optional_numbers("division", "division_min", "division_time")
    table.refuse(division < birth, [cell_column], "divides before its birth. Correct the times.")
    dies = [value.lower() for value in table.optional_text("dies")]
    if unclear := [row for row, value in enumerate(dies) if value not in _YES | _NO]:
        raise table.error_at(unclear[0], table.require("dies"), "should be 1 or 0. Correct it.")
    tissues, terminal_names = table.optional_text("tissue"), table.optional_text("terminal_name")
    first_spelling = {folded(tissue): tissue for tissue in reversed(tissues)}
    first_spelling |= dict.fromkeys(_NO_TISSUE, "")
    nodes = [
        Node(
            name,
            "" if parents[row] in (name, "-") else parents[row],
            first_spelling[folded(tissues[row])],
            partners[row],
            terminal_names[row],
            dies[row] in _YES,
            birth[row],
            division[row],
        )
        for row, name in enumerate(names)
    ]
    unlisted = {node.parent for node in nodes} - set(names)
    if len(unlisted) == 1 and "" not in unlisted:  # a list of edges has no row for the root
        nodes.append(Node(unlisted.pop()))
    return nodes


def _respelt(given: list[str], names: list[str]) -> list[str]:
    spelling = {folded(name): name for name in names} | {name: name for name in names}
    return [spelling.get(name) or spelling.get(folded(name), name) for name in given]


def _newick_nodes(source: Source, text: str) -> list[Node]:
    """Branch lengths and comments are passed over; unnamed ancestors are numbered.

    The `newick` package would refuse names with spaces, such as CD4 T, and deep trees.
    """
    names, parents = [""], [-1]
    current, previous = 0, ""
    for match in _NEWICK_TOKEN.finditer(text):
        token = match.group().strip()
        if token.startswith("[") and token.endswith("]"):
            continue
        outside = token in ",)" and parents[current] < 0
        second_name = token not in "(),;:" and previous != ":" and names[current]
        if previous == ";" or outside or second_name or (token == "(" and previous not in "(,"):
            raise source.error(
                f"unexpected {token!r:.40} at character {match.start() + 1}. Give one Newick tree."
            )
        if token in "(,":
            parents.append(current if token == "(" else parents[current])
            current = len(names)
            names.append("")
            limits.TREE_NODES.check(len(names), source.label)
        elif token == ")":
            current = parents[current]
        elif token not in ";:" and previous != ":":
            names[current] = token[1:-1].replace("''", "'") if token[0] == "'" else token
        previous = token
    if current != 0:
        raise source.error("a bracket is never closed. Check that the Newick tree is whole.")
    ancestors = set(parents)
    inner = [names[node] for node in ancestors - {-1}]
    if len(set(inner)) < len(inner) and all(re.fullmatch(r"[\d./]*", name) for name in inner):
        names = ["" if node in ancestors else name for node, name in enumerate(names)]  # supports
    names = [name or f"node{node}" for node, name in enumerate(names)]
    return [
        Node(name, names[at] if at >= 0 else "") for name, at in zip(names, parents, strict=True)
    ]
