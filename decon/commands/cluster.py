"""`decon cluster`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import ClusterGenesOptions
from decon.views.terminal import print_table


def command(
    results: str, /, *, options: Annotated[ClusterGenesOptions | None, FLAGS] = None
) -> None:
    """Sort genes into clusters by how they were measured across the gates.

    Parameters
    ----------
    results
        A run's output folder or URL.
    """
    chosen = options or ClusterGenesOptions()
    facts = decon.cluster(results, **given(options)).attrs
    clusters = facts["clusters"]
    found = [row["genes"] for row in clusters if row["cluster"]]
    print(f"{sum(found):,} genes are in {len(found)} cluster{'s' * (len(found) != 1)}.")
    print(*facts["cautions"], "", sep="\n")
    print_table(
        ["cluster", "genes", "description", "most typical"],
        (
            [row["cluster"], row["genes"], row["description"], ", ".join(row["examples"])]
            for row in clusters
        ),
    )
    for path in filter(None, [chosen.out, chosen.heatmap, chosen.lists_out]):
        print(f"Wrote {path}")
