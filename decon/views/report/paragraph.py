"""A run's methods, as a paragraph that a paper can quote."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decon.views.report.checks import self_check_of
from decon.views.report.values import has_intervals, reference_departure
from decon_core.lineage.sulston import sulston_tree
from decon_core.methods import method_named
from decon_storage.results.published import Result

_REFERENCES = {
    "Burdick and Murray 2013": "Burdick JT, Murray JI (2013). Deconvolution of gene expression "
    "from cell populations across the C. elegans lineage. BMC Bioinformatics 14:204.",
    "Sulston et al. 1983": "Sulston JE, Schierenberg E, White JG, Thomson JN (1983). The embryonic "
    "cell lineage of the nematode Caenorhabditis elegans. Developmental Biology 100:64–119.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate. Journal of the Royal Statistical Society B 57:289–300.",
    "Lindsay et al.": "Lindsay J, Jakuba C, Mandoiu I, Nelson C. Gene expression deconvolution "
    "with single-cell data (slides). University of Connecticut.",
}
_ESTIMATED_DESIGN = "Those weights were estimated from the samples and a single-cell reference."
_NOISE_SOURCE = {"replicates": "estimated from replicates", "assumed": "assumed", "given": "stated"}
_MIXTURE_WORDS = {
    "qp": "non-negative least squares on all shared genes (Lindsay et al.)",
    "weighted": "robust, weighted non-negative least squares on {markers:,} marker genes",
    "least-squares": "non-negative least squares (Lindsay et al.)",
    "multiplicative": "a shrinkage fit with errors proportional to expression",
}


def references_of(paragraph: str) -> list[str]:
    return [reference for cited, reference in _REFERENCES.items() if cited in paragraph]


def fractions_paragraph(results: Sequence[Sequence[Result]], fdr: float) -> str:
    """`results` has every method, the best first, of every condition."""
    firsts = [methods[0] for methods in results]
    first, anatomy = firsts[0], firsts[0].anatomy
    qualities = [first.run.summary["quality"][each.condition] for each in firsts]
    rows = [row for quality in qualities for row in quality["samples"]]
    cells = f"{first.outline.seen.sum():,} cells"
    if anatomy.tree is not None and set(anatomy.cells) <= sulston_tree().position.keys():
        cells += " of the C. elegans embryonic lineage (Sulston et al. 1983)"
    conditions = f" in {len(firsts)} conditions" * (len(firsts) > 1)
    groups = [len(np.unique(each.groups.of_cell[each.groups.seen])) for each in firsts]
    sentences = [
        f"The expression of {len(first.genes):,} genes in {cells} was estimated from {len(rows)} "
        f"samples of {len({row['gate'] for row in rows})} sorting gates{conditions}, using "
        f"{_software(first.estimate.attributes)}, which follows the approach of Burdick and Murray "
        "2013.",
        "Each sample was modelled as the sum of its cells' expression, weighted by each cell's "
        "probability of being sorted into it"
        + (f", and results are given in {first.units}." if first.units else "."),
        *[_ESTIMATED_DESIGN] * all(row["share"] is None for row in rows),
        _noise([quality["noise"] for quality in qualities]),
        *map(_method, results[0]),
        f"The gates divided the cells into {_span(groups, ',')} groups; differences among the "
        "cells of one group are not determined by the data.",
    ]
    if any(map(has_intervals, results[0])):
        sentences.append(
            "Intervals are the mean ± 1.96 posterior standard deviations. Genes were tested for a "
            "difference between a set of cells and all other cells only where the gates resolve "
            f"that set, by a one-sided normal test on the square-root scale, at a false discovery "
            f"rate of {fdr:g} (Benjamini and Hochberg 1995)."
        )
    if flagged := sum(bool(row["flag"]) for row in rows):
        sentences.append(f"The quality check flagged {flagged} of the samples, which were kept.")
    return " ".join(sentences)


def _software(attributes: dict[str, Any]) -> str:
    return f"lineage-decon {attributes['package_versions']['lineage-decon']}"


def _span(values: Sequence[float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(value, form) for value in (min(values), max(values))))


def _noise(noises: list[dict[str, Any]]) -> str:
    if not any(noise["variation"] for noise in noises):
        return "Measurements were treated as exact."
    sources = dict.fromkeys(_NOISE_SOURCE.get(noise["basis"], "estimated") for noise in noises)
    variation = _span([noise["variation"] for noise in noises], ".2f")
    return f"Measurements had a coefficient of variation of {variation} ({' or '.join(sources)})."


def _method(result: Result) -> str:
    attributes = result.estimate.attributes
    sources = {
        "the lineage": result.anatomy.tree is not None,
        "an atlas of imaged reporters": result.run.summary.get("has_atlas"),
        "a single-cell reference": reference_departure(result) is not None,
    }
    used = [source for source, is_used in sources.items() if is_used]
    prior = (
        f"built on {', '.join(used[:-1])}{' and ' * (len(used) > 1)}{used[-1]}"
        if used
        else "that treats the cells alike"
    )
    if check := self_check_of(result):
        prior += ", with its variances learnt from the experiment's genes (empirical Bayes)"
        if result.run.summary["quality"][result.condition]["noise"]["basis"] == "assumed":
            prior += ", which could also revise the assumed noise"
    # The method is slow to import, so a run keeps its description. Older runs lack it.
    description = attributes.get("description") or method_named(result.method).description
    words = description.format(prior=prior, **attributes["settings"])
    words += "; the conditions were estimated together" * ("together" in attributes)
    sentence = f"The method “{result.method}” used {words}."
    if check:
        where = f" in {result.condition}" if result.condition else ""
        sentence += (
            f" When each gate was predicted from the others{where}, "
            f"{check.covered.sum() / check.genes.sum():.0%} of measurements lay within two "
            "standard deviations of their prediction."
        )
    return sentence


def mixtures_paragraph(summary: dict[str, Any], attributes: dict[str, Any], fdr: float) -> str:
    settings, types = summary["settings"], summary["types"]
    proportions, signatures = (
        _MIXTURE_WORDS[settings[step]].format(**summary) for step in ("proportions", "signatures")
    )
    paragraph = (
        f"The proportions of {len(types)} cell types in {len(summary['mixtures']):,} mixtures were "
        f"estimated using {_software(attributes)}, from {sum(each['cells'] for each in types):,} "
        f"reference profiles that shared {summary['shared_genes']:,} genes with the mixtures, by "
        f"{proportions}."
    )
    if any(each["has_signature"] for each in types):
        paragraph += (
            f" The expression of {summary['genes']:,} genes in each type was then estimated from "
            f"the mixtures and their proportions, by {signatures}. Each type was compared with "
            f"the highest other type at a false discovery rate of {fdr:g} (Benjamini and Hochberg "
            "1995)."
        )
    return paragraph
