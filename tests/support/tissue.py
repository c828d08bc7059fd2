"""A made-up tissue: single cells of a few types, and mixtures of other cells of those types."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import decon


@dataclass
class Tissue:
    cells: pd.DataFrame  # cells × panel genes
    labels: pd.Series
    mixtures: pd.DataFrame  # genes × mixtures
    proportions: pd.DataFrame
    signatures: pd.DataFrame

    @classmethod
    def make(
        cls, types=3, genes=200, panel=60, cells=40, mixtures=24, content=1.0, seed=0, mix=None
    ):
        """Counts. A tenth of the genes mark each type, and `content` scales each type's RNA."""
        rng = np.random.default_rng(seed)
        names, kinds = [f"g{i}" for i in range(genes)], list("ABCDEFGHIJ"[:types])
        levels = np.exp(rng.normal(2.5, 1, (genes, 1)) + rng.normal(0, 0.3, (genes, types)))
        levels *= np.where(np.arange(genes)[:, None] % 10 == np.arange(types), 8, 1)
        levels *= np.where(
            (np.arange(genes) % 10 < types)[:, None]
            & (np.arange(genes)[:, None] % 10 != np.arange(types)),
            0.1,
            1,
        )
        levels *= np.asarray(content) * levels.sum(axis=0).mean() / levels.sum(axis=0)
        of_cell = np.repeat(np.arange(types), cells)
        single = rng.poisson(levels.T[of_cell, :panel] * rng.gamma(8, 1 / 8, (len(of_cell), panel)))
        shares = rng.dirichlet(np.ones(types), mixtures) if mix is None else np.asarray(mix)
        depths = rng.uniform(20, 60, len(shares))
        bulk = rng.poisson(levels @ shares.T * depths * rng.gamma(100, 0.01, (genes, len(shares))))
        cell_names = [f"c{i}" for i in range(len(of_cell))]
        mixture_names = [f"m{i}" for i in range(len(shares))]
        return cls(
            pd.DataFrame(single, cell_names, names[:panel]),
            pd.Series(np.array(kinds)[of_cell], cell_names, name="type"),
            pd.DataFrame(bulk, names, mixture_names),
            pd.DataFrame(shares, mixture_names, kinds),
            pd.DataFrame(levels, names, kinds),
        )

    def run(self, **changes):
        given = {"mixtures": self.mixtures, "single_cells": self.cells, "labels": self.labels}
        return decon.mixtures(**(given | {"units": "counts"} | changes))

    def error(self, result):
        return (result.proportions - self.proportions).abs().to_numpy().mean()

    def save(self, folder):
        """Write the inputs, and return the arguments of the command."""
        for name in ("mixtures", "cells", "labels"):
            getattr(self, name).to_csv(folder / f"{name}.csv")
        return [
            *("mixtures", str(folder / "mixtures.csv"), "--units", "counts"),
            *("--single-cells", str(folder / "cells.csv"), "--labels", str(folder / "labels.csv")),
            *("--out", str(folder / "out")),
        ]
