"""`decon similar`."""

from typing import Annotated

import decon
from decon.commands.flags import FLAGS, given
from decon.views.options import SimilarOptions
from decon.views.terminal import print_table

_ROWS = 20


def command(
    results: str, gene: str, /, *, options: Annotated[SimilarOptions | None, FLAGS] = None
) -> None:
    """Rank the genes that were measured most like this one across the gates.

    Parameters
    ----------
    results
        A run's output folder or URL.
    gene
        A name or id, in any letter case.
    """
    chosen = options or SimilarOptions()
    table = decon.similar(results, gene, **given(options))
    facts, table.attrs = table.attrs, {}
    units = f" (level in {facts['units']})" if facts["units"] else ""
    print(f"Genes measured most like {facts['gene']}{units}", *facts["cautions"], "", sep="\n")
    if table["gene_name"].equals(table["gene"]):
        table = table.drop(columns="gene_name")
    header = [name.replace("_", " ") for name in table.columns]
    print_table(header, table.iloc[: chosen.limit or _ROWS].itertuples(index=False))
    for path in filter(None, [chosen.out, chosen.heatmap]):
        print(f"Wrote {path}")
