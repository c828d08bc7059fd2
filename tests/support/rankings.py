"""A ranking saved from the report, against that of `decon top`."""

import numpy as np


def assert_same_ranking(shown, expected):
    shown = shown.assign(gene=shown.gene.str.removeprefix("'")).set_index("gene")
    expected = expected.set_index("gene")
    assert sorted(shown.index) == sorted(expected.index)
    is_tested = expected.q_value.notna().any()
    assert ("q_value" in shown) == is_tested
    aligned, scale = shown.loc[expected.index], expected["mean"].max()
    for column in ("mean", "low", "high", "other_mean"):
        np.testing.assert_allclose(aligned[column], expected[column], rtol=1e-3, atol=1e-4 * scale)
    if is_tested:
        np.testing.assert_array_equal(aligned.enriched, expected.enriched)
        for column in ("fold", "fold_low"):
            np.testing.assert_allclose(aligned[column], expected[column], rtol=5e-3, atol=1e-3)
        np.testing.assert_allclose(
            *(np.log(t.q_value + 1e-30) for t in (aligned, expected)), 0.02, 0.02
        )
        in_order = expected.loc[shown.index]
        np.testing.assert_allclose(in_order.fold_low, expected.fold_low, rtol=5e-3, atol=1e-3)
