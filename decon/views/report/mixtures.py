"""What the report says of a run on mixtures."""

import re
from collections.abc import Iterator

import numpy as np

from decon.views.report.packing import Columns, Matrix, Packer, strips
from decon.views.report.page import Content, View
from decon.views.report.paragraph import mixtures_paragraph, references_of
from decon_core.arrays import Floats, Ints
from decon_core.methods.base import Status
from decon_storage.inputs.mixtures.options import SEQUENCED
from decon_storage.store.runs import Run

_PER_MIXTURE = ("mixtures", "proportions", "lower", "upper", "fit", "poor_fit")
_IF_STORED = ("unknown_rna", "converged", "groups", "proportion_tests")
_FILE_MENTION = re.compile(r" \([^()]*\.csv\)| Check \w+\.csv.*")  # the reader has no files


def mixtures_content(run: Run, fdr: float) -> Content:
    ((method, estimate),) = run.estimates().items()
    summary, genes, status = run.summary, estimate.read("gene").tolist(), estimate.read("status")
    mean, variance = (estimate.read(f"signature_{moment}") for moment in ("mean", "variance"))

    def read(chosen: Ints) -> Iterator[list[Floats]]:
        return ([mean[rows], np.sqrt(variance[rows])] for rows in strips(chosen))

    types = Columns(np.arange(mean.shape[1]))
    packer = Packer(Matrix(len(genes), {"signature_mean": types, "signature_sd": types}, read))
    view = View(packer, {"label": method, "status": "".join(map(str, status.tolist()))})
    has_signatures = any(each["has_signature"] for each in summary["types"])
    known = np.nan_to_num(mean)
    data = {
        "ids": genes,
        "names": None,
        "firstGene": int((known.max(axis=1) - 10 * np.median(known, axis=1)).argmax()),
        "units": "CPM" if estimate.attributes["units"] in SEQUENCED else "",
        "fdr": fdr,
        "types": summary["types"],
        "sharesOf": summary.get("shares_of"),
        "hasSignatures": has_signatures,
        **{name: summary[name] for name in _PER_MIXTURE},
        **{name: summary.get(name) for name in _IF_STORED},
    }
    paragraph = mixtures_paragraph(summary, estimate.attributes, fdr)
    warnings = [_FILE_MENTION.sub("", line) for line in summary["warnings"]]
    text = {
        "summary": summary,
        "warnings": warnings,
        "counts": np.bincount(status, minlength=len(Status)).tolist(),
        "paragraph": paragraph,
        "references": references_of(paragraph),
        "attributes": estimate.attributes,
    }
    return Content("mixtures.html", ("mixtures",), text, data, {"views": [view] * has_signatures})
