"""What the report says of a run on mixtures."""

import re

import numpy as np

from decon.views.cell_types import rank
from decon.views.options import TopOptions
from decon.views.report.packing import Columns, Matrix, Packer
from decon.views.report.page import Content, View
from decon.views.report.paragraph import mixtures_paragraph, references_of
from decon_core.analysis.regions import Level
from decon_core.arrays import Floats, Ints
from decon_core.methods.base import Status
from decon_storage.results.mixtures import MixtureRun
from decon_storage.store.runs import Run

_PER_MIXTURE = ("mixtures", "proportions", "lower", "upper", "fit", "poor_fit")
_IF_STORED = ("unknown_rna", "converged", "groups", "proportion_tests")
_FILE_MENTION = re.compile(r" \([^()]*\.csv\)| Check \w+\.csv.*")  # the reader has no files


def mixtures_content(run: Run, fdr: float) -> Content:
    result, summary = MixtureRun.open(run), run.summary
    levels = result.overall() if result.has_signatures or result.has_expression else None
    data = {
        "ids": result.genes,
        "names": None,
        "units": result.units,
        "fdr": fdr,
        "types": summary["types"],
        "sharesOf": summary.get("shares_of"),
        **{name: summary[name] for name in _PER_MIXTURE},
        **{name: summary.get(name) for name in _IF_STORED},
    }
    paragraph = mixtures_paragraph(summary, result.estimate.attributes, fdr)
    text = {
        "summary": summary,
        "warnings": [_FILE_MENTION.sub("", line) for line in summary["warnings"]],
        "has_signatures": result.has_signatures,
        "counts": np.bincount(result.status, minlength=len(Status)).tolist(),
        "paragraph": paragraph,
        "references": references_of(paragraph),
        "attributes": result.estimate.attributes,
    }
    views = [] if levels is None else [_view(result, levels)]
    return Content("mixtures.html", ("proportions", "mixtures"), text, data, {"views": views})


def _view(result: MixtureRun, levels: Level) -> View:
    """Each type's level, and its comparison with the highest other type."""
    types, is_known = np.arange(len(result.types)), np.isfinite(levels.mean).any(axis=0)
    tests = np.full((4, *levels.mean.shape), np.nan)
    for at in types[is_known] if len(types) > 1 else ():
        table, _ = rank(result, TopOptions(type=(result.types[at],)))
        table = table.set_index("gene").loc[result.genes]
        surprise = -np.log(table["q_value"].clip(lower=1e-300))
        tests[..., at] = table["other_mean"], table["fold_low"], 1 / table["fold_high"], surprise

    def read(genes: Ints) -> list[Floats]:
        return [levels.mean[genes], levels.sd[genes], *tests[:, genes]]

    columns = dict.fromkeys(["signature_mean", "signature_sd", "other_mean"], Columns(types))
    columns |= dict.fromkeys(
        ["fold_low", "inverse_fold_high", "minus_log_q"], Columns(types, unitless=True)
    )
    known = np.nan_to_num(levels.mean)
    details = {
        "types": result.types,
        "isKnown": is_known.tolist(),
        "status": "".join(map(str, result.status.tolist())),
        "firstGene": int((known.max(axis=1) - 10 * np.median(known, axis=1)).argmax()),
    }
    return View(Packer(Matrix(len(result.genes), columns, read)), details)
