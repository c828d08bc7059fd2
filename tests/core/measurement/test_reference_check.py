"""The quality check compares the stated gates with what the reference makes of the samples."""

import numpy as np
import pandas as pd
import pytest

from decon_core.measurement.advice import MISPLACED_TYPES, UNRELATED_REFERENCE
from tests.support.typed_sorts import TypedSorts


def findings(sorts, **changes):
    """The samples that the reference flags, and every warning."""
    quality = sorts.experiment(**{"sort_matrix": sorts.sort_matrix} | changes).quality("")
    flagged = {row["sample"] for row in quality["samples"] if "By the reference" in row["advice"]}
    return flagged, [text for text in quality["warnings"] if "reference" in text]


@pytest.mark.parametrize("seed", range(6))
def test_right_gates_pass_whatever_their_cells_weigh(seed):
    sorts = TypedSorts.make(seed, types=(6, 30)[seed % 2], abundance=1.5)
    assert findings(sorts, sort_matrix=1.0 * (sorts.shares > 0)) == (set(), [])


def test_real_gates_pass_and_wrong_ones_are_named(neuron_sorts):
    right = neuron_sorts.sort_matrix
    assert neuron_sorts.experiment(sort_matrix=right).quality("")["warnings"] == []
    assert findings(neuron_sorts, sort_matrix=1.0 * (right > 0.02)) == (set(), [])
    wrong = right.copy()
    wrong.iloc[[0, 5]] = right.iloc[[5, 0]].to_numpy()
    assert findings(neuron_sorts, sort_matrix=wrong)[0] == set(right.index[[0, 5]])


def test_a_gate_with_the_wrong_sign_is_named():
    sorts = TypedSorts.make()
    wrong = sorts.sort_matrix
    wrong.loc["s2"] = 1.0 * (wrong.loc["s2"] == 0)
    flagged, (warning,) = findings(sorts, sort_matrix=wrong)
    assert flagged == {"s2"}
    assert repr(sorts.shares.loc["s2"].idxmax()) in warning


def test_shuffled_genes_are_reported_and_no_gate_is_blamed():
    sorts = TypedSorts.make()
    assert findings(sorts, reference=sorts.shuffled) == (set(), [UNRELATED_REFERENCE])


def test_shuffled_types_are_reported():
    sorts = TypedSorts.make(types=40, sorts=12, genes=1000)
    renamed = sorts.reference.set_axis(np.roll(sorts.reference.columns, 7), axis=1)
    assert findings(sorts, reference=renamed) == (set(), [MISPLACED_TYPES])


@pytest.mark.parametrize(("signs", "count"), [("+-", 0), ("-+", 6)])
def test_another_labs_founders_judge_a_real_gut_sort(worm_table, signs, count):
    counts = worm_table("intestine_facs_counts.tsv.gz").filter(regex="embryo_(GFP|cells)")
    gates = {"GFPplus": f"elt-2{signs[0]}", "GFPminus": f"elt-2{signs[1]}", "cells": "all"}
    sheet = pd.DataFrame(
        {"sample": counts.columns, "gate": [gates[s.split("_")[1]] for s in counts]}
    )
    founders = worm_table("founder_cpm.tsv.gz").T
    founders = founders.groupby(founders.index.str.split("@").str[0]).mean().T
    sorts = TypedSorts(None, pd.DataFrame([[1]]), counts, founders)
    flagged, warnings = findings(sorts, sort_matrix=None, samples=sheet, reference_units="cpm")
    assert (len(flagged), len(warnings)) == (count, count // 3)
