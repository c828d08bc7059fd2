"""Designs among a reference's marker genes, and simulated references."""

import numpy as np
import pandas as pd
import pytest

import decon
from decon_flows.fractions.read import read
from decon_flows.service.config import load_options
from tests.support.typed_sorts import drawn


@pytest.fixture(scope="module")
def reference():
    """Eight types. Three markers spell each type's number in binary; others mark one type."""
    rng, types = np.random.default_rng(0), np.arange(8)
    rows = {f"bit{bit}": 2 + 200 * (types >> bit & 1) for bit in range(3)}
    rows |= {f"only{kind}": 2 + 300 * (types == kind) for kind in types}
    rows |= {"dim": 1.0 * (types == 0)}
    rows |= {f"broad{n}": rng.uniform(60, 140, 8) for n in range(300)}
    return drawn(pd.DataFrame(rows, [f"type{kind}" for kind in types]).T, rng)


def chosen(reference, **options):
    return decon.design(reference=reference, reference_units="counts", **options)


def test_gates_are_the_markers_and_resolve_the_types(reference):
    design = chosen(reference, fractions=7)
    gates = design.sort_matrix.drop(index="all")
    assert list(gates.columns) == list(reference.columns)
    assert (gates.round() == (reference.loc[gates.index] > 50)).all(axis=None)
    assert not gates.index.str.match("broad|dim").any()
    assert np.linalg.matrix_rank(design.sort_matrix.round()) == 8


def test_markers_can_be_excluded_and_join_an_atlas(reference):
    atlas = pd.DataFrame({"gfp": [9000, 0, 0, 9000, 0, 9000, 9000, 0]}, reference.columns)
    names = set(chosen(reference, fractions=11, atlas=atlas, exclude="bit0").sort_matrix.index)
    assert names == {"all", "gfp", "bit1", "bit2", *(f"only{kind}" for kind in range(8))}


def test_a_reference_with_no_markers_is_refused(reference):
    with pytest.raises(decon.InputError, match="no marker"):
        chosen(reference.filter(like="broad", axis=0))


@pytest.mark.parametrize(("options", "types"), [({}, 10), ({"cells": 10}, 10), ({"cells": 40}, 6)])
def test_a_simulated_reference_follows_the_truth(tmp_path, options, types):
    decon.simulate(
        tmp_path, genes=200, fractions=3, units="counts", reference_types=types, **options
    )
    problem = read(load_options(tmp_path / "decon.toml")).experiment.problems[""]
    profiles = problem.reference
    assert len(profiles.types) == types
    truth = pd.read_parquet(tmp_path / "truth.parquet").set_index("gene")
    by_type = truth[list(problem.design.anatomy.cells)].T.groupby(profiles.type_of_cell).mean().T
    found = pd.DataFrame(profiles.reads / profiles.depth, by_type.index)
    assert found.corrwith(by_type[found.columns], axis=1).median() > 0.7
