"""The columns that the page holds of one estimate on sorted fractions."""

from dataclasses import replace

import numpy as np

from decon.views.report.packing import Columns, Matrix
from decon.views.report.places import Places
from decon_core.arrays import Floats, Ints
from decon_core.methods.base import Status
from decon_storage.results.contrasts import contrasts_of
from decon_storage.results.published import Result

_MOST_SOLVED_AGAIN = 4000  # genes, at nearly a millisecond each
_GENES_AT_ONCE = 256  # whose values stay in the processor's cache
_MOST_WEIGHT, _SAMPLE_WEIGHT, _SD_WEIGHT = 48.0, 4.0, 0.5


class _ReadOnce:
    """Reads each variable of one block of genes once, for the tree and the rankings alike."""

    def __init__(self, result: Result) -> None:
        self._result, self.variances = result, result.variances
        self._values: dict[str, Floats] = {}

    def read(self, genes: Ints, variable: str, positions: Ints | slice = slice(None)) -> Floats:
        if variable not in self._values:
            self._values[variable] = self._result.read(genes, variable)
        values = self._values[variable]
        return values[:, positions] if isinstance(positions, slice) else values.take(positions, 1)


def has_intervals(result: Result) -> bool:
    """Judged by one gene, since the method itself is slow to import."""
    gene = np.argmax(result.status != Status.FAILED, keepdims=True)
    return bool(np.isfinite(result.read(gene, "cell_variance")).any())


def is_bounded(result: Result) -> bool:
    """Whether a set that is not stored gets a bound on its error, where `top` solves again."""
    return result.has_covariances and len(result.genes) > _MOST_SOLVED_AGAIN


def reference_departure(result: Result) -> Floats | None:
    """Each gene's typical log2 fold from a single-cell reference, if the method used one."""
    if "reference_departure" not in result.estimate.plan["variables"]:
        return None
    departure = result.estimate.read("reference_departure")
    return departure if np.isfinite(departure).any() else None


def matrix_of(result: Result, places: Places) -> Matrix:
    """Variances travel as standard deviations, and a correlation with 1 added."""
    stored = _stored_columns(result, places)
    sets = places.compared
    place = np.array([_last(places) if len(each.nodes) > 1 else each.nodes[0] for each in sets])
    prominent = np.array([each in places.prominent for each in sets], bool)
    weight = _weight(np.array([len(each.members) for each in sets]), prominent)
    own = np.flatnonzero([not places.is_stored(each) for each in sets])
    everyone = np.arange(len(sets))
    sides = {
        "here_mean": Columns(own, place[own], weight[own]),
        "there_mean": Columns(everyone, place, weight),
    }
    if has_intervals(result):
        sides |= {
            "here_sd": _for_sd(sides["here_mean"]),
            "there_sd": _for_sd(sides["there_mean"]),
            "correlation": replace(_for_sd(sides["there_mean"]), unitless=True),
        }
    whole = {"whole_mean": Columns(np.arange(1), _last(places), _MOST_WEIGHT)}
    seen = result.outline.seen
    pairs = [*((cells, ~cells) for cells in map(places.cells, sets)), (seen, seen)]
    exact = np.array([*(any(places.resolved[each]) for each in sets), False]) & (
        not is_bounded(result)
    )

    contrasts = contrasts_of(result, pairs, exact)

    def read(genes: Ints) -> list[Floats]:
        once = _ReadOnce(result)
        found = contrasts.compared(once, genes)
        values = {
            "here_mean": found.here.mean,
            "here_sd": found.here.sd,
            "there_mean": found.there.mean,
            "there_sd": found.there.sd,
            "correlation": found.correlation + 1,
        }
        return [
            *(_read(once, genes, name, at.positions) for name, at in stored.items()),
            *(values[name][:, at.positions] for name, at in sides.items()),
            found.here.mean[:, -1:],
        ]

    at_once = max(result.estimate.plan["chunk_size"], _GENES_AT_ONCE)
    return Matrix(len(result.genes), stored | sides | whole, read, at_once)


def _stored_columns(result: Result, places: Places) -> dict[str, Columns]:
    anatomy, dividing, last = result.anatomy, places.dividing, _last(places)
    prominent = np.isin(dividing, [each.nodes[0] for each in places.prominent])
    samples = Columns(np.arange(len(result.outline.samples)), last, _SAMPLE_WEIGHT)
    levels = {
        "cell": Columns(np.arange(len(anatomy)), places.node_of_cell),
        "lineage": Columns(dividing, dividing, _weight(anatomy.group_sizes[dividing], prominent)),
        "tissue": Columns(np.arange(len(anatomy.tissues)), last, _MOST_WEIGHT),
    }
    if "held_out_mean" in result.estimate.plan["variables"]:
        levels["held_out"] = samples
    columns = {}
    for level, at in levels.items():
        columns[f"{level}_mean"] = at
        if has_intervals(result):
            columns[f"{level}_sd"] = _for_sd(at)
    return columns | {"observed": samples, "fitted": samples}


def _for_sd(columns: Columns) -> Columns:
    return replace(columns, weight=_SD_WEIGHT * columns.weight)


def _read(result: _ReadOnce, genes: Ints, name: str, positions: Ints) -> Floats:
    if name.endswith("_sd"):
        return np.sqrt(result.read(genes, f"{name[:-2]}variance", positions))
    return result.read(genes, name, positions)


def _last(places: Places) -> int:
    """The place, after every node of the tree, of columns that belong to no one node."""
    return int(places.node_of_cell.max()) + 1


def _weight(cells: Floats, is_prominent: Floats) -> Floats:
    """An average over many cells is known better, so it is kept more precisely."""
    return np.where(is_prominent, _MOST_WEIGHT, np.ceil(np.sqrt(cells) / 3).clip(1, _MOST_WEIGHT))
