"""`decon.similar`: the genes that were measured most like one gene."""

from typing import Any

import numpy as np
from pandas import DataFrame

from decon.api.arguments import Results
from decon.api.keywords import takes
from decon.views.likeness import caution, comparable_profiles, draw_heatmap
from decon.views.options import FIGURE_FORMATS, SimilarOptions
from decon_core.errors import InputError
from decon_flows.options import validated
from decon_storage.exports.gene_lists import GENE_LIST, write_gene_list
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table
from decon_storage.results.held import run_of
from decon_storage.results.published import Result

_LISTED, _DRAWN, _MOST_DRAWN = 100, 30, 100
_FLAT = 0.01  # a p-value above which the gene is said not to vary


@takes(SimilarOptions)
def similar(results: Results, gene: str, **options: Any) -> DataFrame:
    """Rank every other detected gene by how like `gene` it was measured across the gates.

    `similarity` is a correlation, shrunk towards 0 for genes that vary little more than noise and
    for designs with few gates. No estimate enters it. The table's `attrs` hold the number of
    independent `comparisons` that the gates make, and any `cautions`.

    Parameters
    ----------
    gene
        A name or id, in any letter case.
    """
    chosen = validated(SimilarOptions, options)
    outputs = Outputs(chosen, results=results)
    out = outputs.file(chosen.out, (*TABLE_FORMATS, GENE_LIST))
    heatmap = outputs.file(chosen.heatmap, FIGURE_FORMATS)
    result = Result.of(run_of(results, chosen.run), chosen.condition, chosen.method)
    row, profiles = result.row_of(gene), comparable_profiles(result)
    name = result.gene_names[row]
    if not profiles.level[row] > 0:
        raise InputError(f"{name} was not detected in any sample, so no gene is like it.")
    similarity = profiles.vectors @ profiles.vectors[row]
    others = np.flatnonzero((profiles.level > 0) & (np.arange(len(similarity)) != row))
    order = others[np.argsort(-similarity[others], kind="stable")][: chosen.limit]
    genes = {"gene": result.genes, "gene_name": result.gene_names}
    table = DataFrame(genes | {"similarity": similarity, "level": profiles.level})
    table = table.take(order).reset_index(drop=True)
    if out and out.kind == GENE_LIST:
        write_gene_list(table["gene"][: chosen.limit or _LISTED], out)
    elif out:
        write_table(table, out)
    if heatmap:
        drawn = np.append(row, order[: min(chosen.limit or _DRAWN, _MOST_DRAWN)])
        labels = np.zeros(len(similarity), dtype=int)
        labels[drawn] = 1 + np.arange(len(drawn))
        columns = [result.gene_names[at] for at in drawn]
        draw_heatmap(result, profiles, labels, columns, f"Genes like {name}", heatmap)
    cautions = [caution(profiles)]
    if not profiles.flat_p_values[row] < _FLAT:
        cautions.append(
            f"{name} varies between gates no more than noise, so matches are by chance."
        )
    table.attrs = {
        "gene": name,
        "units": result.units,
        "comparisons": profiles.comparisons,
        "cautions": list(filter(None, cautions)),
    }
    return table
