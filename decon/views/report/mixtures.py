"""What the report says of a run on mixtures."""

from typing import Any

import numpy as np

from decon.views.figures.colours import PALETTE
from decon.views.report.page import Content
from decon.views.report.shards import View
from decon_core.analysis.enrichment import Z95, Comparison, compare
from decon_core.analysis.regions import Level
from decon_core.methods.base import Status
from decon_storage.store.estimate import Estimate
from decon_storage.store.runs import Run

_TOP_GENES = 10


def mixtures_content(run: Run, fdr: float) -> Content:
    ((method, estimate),) = run.estimates().items()
    summary, genes = run.summary, estimate.read("gene").tolist()
    types = [each["name"] for each in summary["types"]]
    markers = _markers(estimate, genes, fdr)
    leaders = [marker["genes"][0]["gene"] for marker in markers if marker["genes"]]
    counts = np.bincount(estimate.read("status"), minlength=len(Status)).tolist()
    text = {"summary": summary, "markers": markers, "fdr": fdr, "method": method, "counts": counts}
    data = {
        "ids": genes,
        "names": None,
        "firstGene": genes.index(leaders[0]) if leaders else 0,
        "z": Z95,
        "palette": PALETTE,
        "types": types,
        **{name: summary[name] for name in ("mixtures", "proportions", "lower", "upper")},
    }
    columns = dict.fromkeys(["signature_mean", "signature_variance"], np.arange(len(types)))
    return Content("mixtures.html", text, data, [View(method, estimate, columns, {})])


def _markers(estimate: Estimate, genes: list[str], fdr: float) -> list[dict[str, Any]]:
    """For each type, the genes that are higher in it than in the highest other type."""
    levels = Level(estimate.read("signature_mean"), np.sqrt(estimate.read("signature_variance")))
    testable, rows = estimate.read("status") == Status.OK, np.arange(len(genes))
    markers = []
    for kind in range(levels.mean.shape[1]):
        rivals = np.nan_to_num(levels.mean, nan=-1)
        rivals[:, kind] = -2
        sides = levels[:, kind], levels[rows, rivals.argmax(axis=1)]
        found = compare(Comparison(*sides, -np.ones(len(genes))), testable, False)
        count = int((found.q_value <= fdr).sum())
        leading = [
            {"gene": genes[at], "gene_name": genes[at]}
            | {name: float(getattr(found, name)[at]) for name in ("fold", "fold_low", "q_value")}
            for at in found.order(fdr, "higher")[: min(count, _TOP_GENES)]
        ]
        markers.append({"count": count, "genes": leading})
    return markers
