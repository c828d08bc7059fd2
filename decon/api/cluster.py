"""`decon.cluster`: genes sorted into clusters by their measured profiles."""

from typing import Any

import numpy as np
from pandas import DataFrame

from decon.api.arguments import Results
from decon.api.keywords import takes
from decon.views.likeness import (
    caution,
    cluster_descriptions,
    cluster_means,
    comparable_profiles,
    draw_heatmap,
)
from decon.views.options import FIGURE_FORMATS, ClusterGenesOptions
from decon_core.analysis.clusters import cluster_genes
from decon_core.errors import InputError
from decon_flows.options import validated
from decon_storage.exports.gene_lists import GENE_SETS, gene_list, write_gene_sets
from decon_storage.exports.outputs import Outputs
from decon_storage.exports.tables import TABLE_FORMATS, write_table
from decon_storage.results.held import run_of
from decon_storage.results.published import Result

_FLAT = "varies no more than noise"
_EXAMPLES = 5


@takes(ClusterGenesOptions)
def cluster(results: Results, /, **options: Any) -> DataFrame:
    """Sort the detected genes into clusters by how they were measured across the gates.

    Clusters are numbered from 1, the largest first. Cluster 0 holds the genes that vary no more
    than noise. Within a cluster, genes come in order of `similarity` to its centre. The table's
    `attrs` hold a row for each of the `clusters`, and any `cautions`.
    """
    chosen = validated(ClusterGenesOptions, options)
    outputs = Outputs(chosen, results=results)
    out = outputs.file(chosen.out, (*TABLE_FORMATS, GENE_SETS, *FIGURE_FORMATS))
    figures = [outputs.file(chosen.heatmap, FIGURE_FORMATS)]
    figures += [out] if out and out.kind in FIGURE_FORMATS else []
    folder = None if chosen.lists_out is None else outputs.folder(chosen.lists_out, "cluster")
    result = Result.of(run_of(results, chosen.run), chosen.condition, chosen.method)
    profiles = comparable_profiles(result)
    labels = cluster_genes(profiles, chosen.clusters)
    if any(figures) and not labels.any():
        raise InputError("No gene varies between gates more than noise, so there is no heatmap.")

    centres = np.nan_to_num(cluster_means(profiles.vectors, labels, labels.max()))
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-300
    centres = np.vstack([np.full(centres.shape[1], np.nan), centres])
    descriptions = [_FLAT, *cluster_descriptions(result, profiles, labels)]
    similarity = np.vecdot(profiles.vectors, centres[labels])
    table = DataFrame(
        {"gene": result.genes, "gene_name": result.gene_names, "cluster": labels}
        | {"description": np.array(descriptions, dtype=object)[labels]}
        | {"similarity": similarity, "level": profiles.level}
    )
    order = np.lexsort((-similarity, labels, labels == 0))
    table = table.take(order[profiles.level[order] > 0]).reset_index(drop=True)
    members = {int(label): rows for label, rows in table.groupby("cluster", sort=False)}
    sets = {
        f"cluster-{label:02}": (descriptions[label] or "no simple description", rows["gene"])
        for label, rows in members.items()
        if label
    }

    if folder:
        lists = {name: genes for name, (_, genes) in sets.items()} | {"background": table["gene"]}
        folder.write({f"{name}.txt": gene_list(genes) for name, genes in lists.items()})
    if out and out.kind == GENE_SETS:
        write_gene_sets(sets, out)
    elif out and out.kind in TABLE_FORMATS:
        write_table(table, out)
    for figure in filter(None, figures):
        columns = [f"{label} ({len(rows):,})" for label, rows in members.items() if label]
        title = "Clusters, with their numbers of genes"
        draw_heatmap(result, profiles, labels, columns, title, figure)
    table.attrs = {
        "clusters": [
            {"cluster": label, "genes": len(rows), "description": descriptions[label]}
            | {"examples": rows["gene_name"][: _EXAMPLES if label else 0].tolist()}
            for label, rows in members.items()
        ],
        "cautions": list(filter(None, [caution(profiles)])),
    }
    return table
