from dataclasses import replace

import numpy as np
import pytest

from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.measurement.atlas import on_off
from decon_core.methods.informed.method import Informed
from decon_core.methods.solver import Solver
from decon_core.problem import Design, Noise, Problem
from decon_core.simulation.embryo import Embryo, numbered


def lineage(name, terminal_only=False):
    tree = sulston_tree()
    nodes = np.arange(tree.position[name], tree.stop[tree.position[name]])
    nodes = nodes[tree.is_terminal[nodes]] if terminal_only else nodes
    return Anatomy.of([tree.names[node] for node in nodes], tree)


@pytest.fixture(params=["all cells", "terminal cells", "cells missing", "weighted", "no tree"])
def anatomy(request):
    """Lineage C, which has left-right partners and several tissues."""
    whole = lineage("C")
    return {
        "all cells": whole,
        "terminal cells": lineage("C", terminal_only=True),
        "cells missing": whole.subset(np.arange(20, len(whole), 2)),
        "weighted": replace(whole, weights=np.geomspace(0.1, 10, len(whole))),
        "no tree": Anatomy(whole.cells),
    }[request.param]


@pytest.fixture
def averaging(anatomy):
    """Targets × cells: every cell, then the average over every group."""
    identity = np.eye(len(anatomy))
    return np.vstack([identity, anatomy.group_means(identity).T])


class Lab:
    """An invented embryo on the lineage of ABp, sorted into `all` and 24 gates."""

    def __init__(self):
        self.anatomy = lineage("ABp")
        embryo = Embryo(self.anatomy, seed=1)
        self.atlas, self.genes = embryo.reporters(60), embryo.genes(32)
        self.matrix = np.vstack([np.ones(len(self.anatomy)), on_off(self.atlas.T[:24])])

    def totals(self, truth, noise=0):
        totals = truth @ self.matrix.T
        return totals * np.random.default_rng(0).lognormal(0, noise, totals.shape)

    def problem(self, totals, noise=0, atlas=None, matrix=None, anatomy=None, **fields):
        """`noise` is a Noise or a relative error."""
        matrix = self.matrix if matrix is None else matrix
        if not isinstance(noise, Noise):
            noise = Noise.independent(noise, len(matrix)) if noise else None
        names = numbered("sample", len(matrix)), numbered("gene", len(totals))
        design = Design(matrix, anatomy or self.anatomy, noise)
        return Problem(design, *names, totals, np.ones(len(matrix)), atlas=atlas, **fields)

    def solver(self, totals, **given):
        problem = self.problem(totals, **{"atlas": self.atlas, **given})
        learnt = Informed.learn(problem, {})
        return Solver(Informed, {}, learnt, problem.design, problem.per_unit), problem.genes

    def solve(self, totals, only=slice(None), **given):
        solver, genes = self.solver(totals, **given)
        return solver.solve(genes[only], totals[only]) | solver.learnt


@pytest.fixture(scope="session")
def lab():
    return Lab()
