"""What `decon mixtures` found, as tables and as a run's summary."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from decon_core.arrays import Arrays, Floats
from decon_core.mixtures.evaluation import Trial
from decon_core.mixtures.expression import VARIABLES as EXPRESSION
from decon_flows.mixtures.cell_types import Typed
from decon_flows.mixtures.options import MixtureOptions
from decon_flows.mixtures.proportions import Mixed
from decon_storage.exports.spreadsheets import csv_bytes
from decon_storage.inputs.mixtures.groups import Groups
from decon_storage.store.folder import Document
from decon_storage.store.layout import Layout
from decon_storage.store.runs import Run

if TYPE_CHECKING:
    from xarray import Dataset

_SETTINGS = {
    "units",
    "housekeeping",
    "undetected",
    "proportions",
    "signatures",
    "rna_content",
    "seed",
    "types",
    "min_correlation",
}


@dataclass(eq=False)
class MixtureResult:
    """Each table is also written as a CSV file of its name. One that does not apply is None."""

    cell_types: pd.DataFrame
    cell_signatures: pd.DataFrame
    dct: pd.DataFrame | None = None
    mixtures_dct: pd.DataFrame | None = None
    proportions: pd.DataFrame | None = None
    proportion_intervals: pd.DataFrame | None = None
    fit: pd.DataFrame | None = None
    signatures: pd.DataFrame | None = None
    signature_variances: pd.DataFrame | None = None
    proportion_tests: pd.DataFrame | None = None
    expression_tests: pd.DataFrame | None = None
    evaluation: pd.DataFrame | None = None
    shares_of: str = ""
    trials: list[Trial] = field(default_factory=list, repr=False)
    warnings: list[str] = field(default_factory=list)
    run: Run | None = None
    in_memory: tuple[Layout, Arrays] | None = field(default=None, repr=False)

    @cached_property
    def expression(self) -> "Dataset | None":
        """`expression_mean` and `expression_variance`, as gene × mixture × type."""
        from decon_storage.results.datasets import in_memory, open_run  # xarray is slow to import

        if self.run:
            dataset = open_run(self.run)
        elif self.in_memory:
            dataset = in_memory(*self.in_memory)
        else:
            return None
        return dataset[list(EXPRESSION)] if EXPRESSION.keys() <= set(dataset) else None

    def files(self) -> dict[str, bytes]:
        tables = {name: t for name, t in vars(self).items() if isinstance(t, pd.DataFrame)}
        files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
        if self.warnings:
            files["warnings.txt"] = "".join(f"{line}\n" for line in self.warnings).encode()
        return files

    def add_proportions(self, mixed: Mixed, types: tuple[str, ...]) -> None:
        found, index = mixed.proportions, pd.Index(mixed.panel.samples, name="mixture")
        self.proportions = pd.DataFrame(found.mean, index, list(types))
        lower, upper = (end.ravel() for end in found.interval)
        self.proportion_intervals = pd.DataFrame(
            {
                "type": [*types] * len(index),
                "proportion": found.mean.ravel(),
                "lower": lower,
                "upper": upper,
            },
            index.repeat(len(types)),
        )
        markers = np.array(mixed.markers, object)
        checks = {"fit": found.fit, "poor_fit": mixed.poor_fit, "unknown_rna": found.unknown}
        checks |= {"converged": found.converged}
        outliers = [" ".join(markers[row]) for row in found.outliers]
        self.fit = pd.DataFrame(checks | {"outliers": outliers}, index)

    def add_trials(self, trials: list[Trial]) -> None:
        self.trials = trials
        rows = [
            {"estimator": t.estimator, "mixtures": len(t.proportions), "repeat": t.repeat + 1}
            | t.scores()
            for t in trials
        ]
        self.evaluation = pd.DataFrame(rows).set_index("estimator")


def by_gene(values: Floats, genes: tuple[str, ...], types: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(values, pd.Index(genes, name="gene"), list(types))


def summary_of(
    typed: Typed,
    mixed: Mixed,
    groups: Groups | None,
    result: MixtureResult,
    options: MixtureOptions,
) -> Document:
    """Everything that a report shows but the signatures, as JSON values."""
    found, table, tests = mixed.proportions, typed.table, result.proportion_tests
    lower, upper = found.interval
    settings = {"single_cell_units": options.cell_units, "platforms": mixed.platforms}
    return {
        "settings": options.model_dump(include=_SETTINGS) | settings,
        "types": [
            {"name": name, "cells": int(cells), "has_signature": bool(solved)}
            for name, cells, solved in zip(
                typed.names, typed.reference.sizes, mixed.has_signature, strict=True
            )
        ],
        "dropped_cells": {
            reason: list(cells.index) for reason, cells in table.groupby("dropped") if reason
        },
        "min_correlation": round(typed.min_correlation, 4),
        "genes": len(mixed.panel.genes),
        "shared_genes": mixed.shared_genes,
        "markers": len(found.markers),
        "mixtures": list(mixed.panel.samples),
        "proportions": _plain(found.mean),
        "lower": _plain(lower),
        "upper": _plain(upper),
        "fit": _plain(found.fit),
        "poor_fit": mixed.poor_fit.tolist(),
        "unknown_rna": _plain(found.unknown),
        "converged": found.converged.tolist(),
        "inseparable": mixed.inseparable(typed.names),
        "groups": groups
        and {"names": list(groups.names), "of_mixture": groups.of_mixture.tolist()},
        "proportion_tests": tests
        if tests is None
        else json.loads(tests.reset_index().to_json(orient="records", double_precision=15)),
        "shares_of": typed.shares_of,
        "warnings": list(result.warnings),
    }


def _plain(values: Floats) -> list:
    return np.where(np.isnan(values), np.array(None), values.round(4)).tolist()
