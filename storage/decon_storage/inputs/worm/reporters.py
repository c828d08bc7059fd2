"""The built-in atlas, unfolded from its calls in reporters.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from decon_core.arrays import Bools, Floats
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.atlas import fill_from_ancestors

_PROBABILITIES = {"off": 0.0, "borderline": 0.5, "on": 1.0}

# The atlas keeps the names under which its reporters were published.
RENAMED = {"pros-1": "ceh-26", "eef-1A.1": "eft-3"}


class Calls(NamedTuple):
    """Cells of the built-in lineage × reporters. `on` is 0, ½ for borderline, or 1."""

    reporters: tuple[str, ...]
    on: Floats
    traced: Bools


@cache
def worm_calls() -> Calls:
    tree = sulston_tree()
    facts = tomllib.loads(files(__package__).joinpath("reporters.toml").read_text("utf-8"))
    on, untraced_depth = np.full((2, len(tree), len(facts)), np.nan)
    for column, stated in enumerate(facts.values()):
        for call, probability in _PROBABILITIES.items():
            on[[tree.position[cell] for cell in stated.get(call, "").split()], column] = probability
        for cell, generations in (entry.split(":") for entry in stated["traced"].split()):
            node = tree.position[cell]
            untraced_depth[node, column] = tree.depth[node] + int(generations)
    traced = tree.depth[:, None] < fill_from_ancestors(untraced_depth, tree)
    return Calls(tuple(facts), fill_from_ancestors(on, tree), traced)
