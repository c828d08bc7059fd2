"""What `top`, `plot` and `export` ask of a run on mixtures, whose parts are cell types."""

from functools import partial
from typing import Any

import numpy as np
from pandas import DataFrame

from decon.views.options import ExportOptions, TopOptions
from decon.views.rankings import Question
from decon_core.analysis.enrichment import compare
from decon_core.arrays import Ints
from decon_core.errors import InputError, listed
from decon_core.mixtures.specificity import against_rivals
from decon_core.settings import Options
from decon_storage.results.mixtures import MixtureRun
from decon_storage.store.runs import Run

_FOR_TYPES = {"run", "out", "type", "cell", "lineage", "tissue", "gene", "gene_list", "against"}
_FOR_TYPES |= {"direction", "fdr", "min_fold", "limit", "wide", "log", "by_mixture"}
_RIVALS = {"higher": "the highest", "lower": "the lowest", "both": "the nearest"}


def mixture_run(run: Run, chosen: Options) -> MixtureRun | None:
    """The run, if it is on mixtures. Options for the other kind of run are refused."""
    given = set(chosen.model_dump(exclude_defaults=True))
    is_mixtures = run.plan["kind"] == "mixtures"
    if foreign := given - _FOR_TYPES if is_mixtures else given & {"type", "by_mixture"}:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in sorted(foreign))
        message = f"Run {run.number} is a {run.plan['kind']} run. Leave out {flags}, or give --run."
        if "versus" in foreign:
            message += " Groups of mixtures are compared in expression_tests.csv."
        raise InputError(message)
    return MixtureRun.open(run) if is_mixtures else None


def types_named(result: MixtureRun, chosen: TopOptions | ExportOptions) -> Ints:
    """A type may also be given as a cell, lineage or tissue."""
    return _positions(result, (*chosen.type, *chosen.cell, *chosen.lineage, *chosen.tissue))


def rank(result: MixtureRun, chosen: TopOptions) -> tuple[DataFrame, dict[str, Any]]:
    """Every gene for the chosen types, or every type for the chosen gene."""
    here, everyone = types_named(result, chosen), np.arange(len(result.types))
    if bool(len(here)) == (chosen.gene is not None):
        raise InputError(f"Give either --gene, or --type with one of {listed(result.types, 20)}.")
    rivals = _positions(result, chosen.against) if chosen.against else everyone
    if not len(rivals := np.setdiff1d(rivals, here)):
        raise InputError("No type is left to compare with. Name others with --against.")
    how = "higher or lower" if chosen.direction == "both" else chosen.direction
    names = np.array(result.types, object)
    others = f"{_RIVALS[chosen.direction]} other type"
    if chosen.against:
        others = f"{_RIVALS[chosen.direction]} of " * (len(rivals) > 1) + ", ".join(names[rivals])

    multiplicative = result.basis != "least-squares"
    versus = partial(against_rivals, direction=chosen.direction, multiplicative=multiplicative)
    if chosen.gene is None:
        levels, testable = result.overall(), result.testable
        if np.isnan(levels.mean[:, here]).all(axis=0).any():
            raise InputError(
                f"{listed(names[here])} is too rare in these mixtures for a signature."
            )
        sides = versus(levels, here, rivals)
        labels = {"gene": result.genes, "gene_name": result.gene_names}
        question = f"Genes {how} in {' + '.join(names[here])} than in {others}"
    else:
        gene = result.row_of(chosen.gene)
        levels = result.overall(np.array([gene]))
        each = [versus(levels, everyone[[at]], np.setdiff1d(rivals, at)) for at in everyone]
        sides, testable = each[0].joined(each), np.full(len(each), result.testable[gene])
        labels = {"type": result.types}
        question = f"Types in which {result.gene_names[gene]} is {how} than in {others}"
    higher, lower = (testable & (chosen.direction != way) for way in ("lower", "higher"))
    found = compare(sides, higher, lower, chosen.min_fold)
    table = DataFrame(labels | Question(result, chosen.fdr, chosen.min_fold).columns(sides, found))
    table = table.take(found.order(chosen.fdr, chosen.direction)).reset_index(drop=True)
    return table, {"question": question, "method": result.basis}


def _positions(result: MixtureRun, names: tuple[str, ...]) -> Ints:
    return np.array(list(dict.fromkeys(map(result.type_index.one, names))), int)
