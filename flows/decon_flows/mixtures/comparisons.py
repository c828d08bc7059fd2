"""Each group of mixtures against the control, as tables."""

import numpy as np
import pandas as pd

from decon_core.errors import listed
from decon_core.mixtures.differences import (
    Differences,
    compare_expression,
    compare_proportions,
    testable_types,
)
from decon_core.mixtures.separability import membership
from decon_flows.mixtures.proportions import Mixed
from decon_flows.mixtures.signatures import SignatureWork
from decon_storage.inputs.mixtures.groups import Groups


def compare_groups(
    groups: Groups, mixed: Mixed, work: SignatureWork, types: tuple[str, ...]
) -> tuple[pd.DataFrame | None, pd.DataFrame | None, list[str]]:
    """The tests of proportions, those of expression, and warnings.

    Types that cannot be told apart are tested together, under their joined names.
    """
    found = mixed.proportions
    members = membership(found.sets)
    names = np.array([" + ".join(np.array(types)[each > 0]) for each in members.T], object)
    shares, scatter = found.mean[found.usable] @ members, found.errors.scatter_of(members)
    design, of_mixture = work.shared["amounts"] @ members, groups.of_mixture[found.usable]
    control, of_proportions, of_expression, warnings = of_mixture == 0, [], [], []
    for number, name in enumerate(groups.names[1:], start=1):
        group, pair = of_mixture == number, {"group": name, "control": groups.names[0]}
        if min(group.sum(), control.sum()) < 2:
            warnings.append(f"{name!r} was not tested: it and the control need two mixtures each.")
            continue
        tests = compare_proportions(shares[control], shares[group])
        of_proportions.append(_table(tests, {**pair, "type": names}))

        present, testable = testable_types(shares, scatter, control, group)
        if not testable.all():
            warnings.append(
                f"Expression in {listed(names[~testable])} was not tested for {name!r}. It and the "
                f"control each need more than {present.sum()} mixtures, in which the type's "
                "proportion varies."
            )
        if testable.any():
            values, read_size = work.genes["values"], work.shared["read_size"]
            tests = compare_expression(design[:, present], read_size, values, control, group)
            genes = np.array(mixed.panel.genes, object)
            places = {
                "type": np.tile(names[present], len(genes)),
                "gene": genes.repeat(present.sum()),
            }
            table = _table(tests, {**pair, **places})
            table = table[table["type"].isin(names[testable]) & table["p_value"].notna()]
            of_expression.append(table.sort_values(["q_value", "p_value"], kind="stable"))
    proportions, expression = (pd.concat(t) if t else None for t in (of_proportions, of_expression))
    return proportions, expression, warnings


def _table(tests: Differences, labels: dict[str, object]) -> pd.DataFrame:
    numbers = {
        "group_mean": tests.group,
        "control_mean": tests.control,
        "difference": tests.group - tests.control,
        "standard_error": tests.standard_error,
        "p_value": tests.p,
        "q_value": tests.q,
    }
    return pd.DataFrame(labels | {k: v.ravel() for k, v in numbers.items()}).set_index("group")
