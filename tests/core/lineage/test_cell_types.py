"""The names of single-cell atlases find their cells."""

import pytest

from decon_core.lineage.cell_types import are_worm_names, name_of_cell
from decon_core.lineage.sulston import sulston_tree

WORM = sulston_tree()


def typed(*names):
    found = name_of_cell(names, WORM.names, WORM)
    return {cell: names[at] for cell, at in zip(WORM.names, found, strict=True) if at >= 0}


def test_the_published_table_is_reproduced(worm_table):
    published = worm_table("single_cell_types.tsv")["type"]
    assert typed(*sorted(set(published))) == published.to_dict()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ABpxpa", "ABplpa ABprpa"),
        ("abpxpa", "ABplpa ABprpa"),
        ("ABalaaaal/ABalaapaa", "ABalaaaal ABalaapaa"),
        ("ABalaaaal.ABalaapaa", "ABalaaaal ABalaapaa"),
        ("ADF", "ABalpppppaa ABpraaappaa"),
        ("Intestine anterior", "Ealaad Ealaav Earaad Earaav"),
        ("Da", "Da"),
        ("ABalaaaal/nonsense", ""),
    ],
)
def test_a_name_finds_its_cells(name, cells):
    assert set(typed(name)) == set(cells.split())


@pytest.mark.parametrize(
    ("name", "count"), [("DA", 9), ("RMD", 6), ("RMD_DV", 4), ("M3", 2), ("intestine", 20)]
)
def test_a_class_has_its_size(name, count):
    assert len(typed(name)) == count


def test_the_narrowest_name_wins():
    found = typed("neuron", "ADFL", "ADF")
    assert (found["ABalpppppaa"], found["ABpraaappaa"]) == ("ADFL", "ADF")


def test_founders_stand_for_their_sublineages():
    found = typed("AB", "EMS", "MS", "E", "C")
    assert [found[cell] for cell in ("ABalaaaal", "Ealaad", "EMS")] == ["AB", "E", "EMS"]
    assert "Da" not in found
    assert typed("E", "MSa") == {"E": "E", "MSa": "MSa"}


def test_letters_and_neuron_classes_bring_no_tree():
    assert are_worm_names(["ABpxpa", "Exx", "ASE"], WORM)
    assert not are_worm_names(["C", "D", "E"], WORM)
    assert not are_worm_names(["ASE", "ADF", "DA"], WORM)
