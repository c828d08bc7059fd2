"""Small, degenerate and gappy problems give finite answers that fit their data."""

import numpy as np
import pytest

from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.tree import Node, Tree
from decon_core.methods.base import Status
from decon_core.methods.informed.method import Informed
from decon_core.methods.solver import Solver
from decon_core.problem import Design, Noise, Problem, TypeProfiles

PARENTS = {
    "star": lambda node, rng: 0,
    "chain": lambda node, rng: node - 1,
    "random": lambda node, rng: rng.integers(node),
}


def random_problem(rng):
    nodes, shape = rng.choice([1, 2, 5, 60]), rng.choice([*PARENTS, "none"])
    cells, tree = [f"c{node}" for node in range(nodes)], None
    if shape in PARENTS:
        parents = ["", *(cells[PARENTS[shape](node, rng)] for node in range(1, nodes))]
        tissues = rng.choice(["", "a", "b"][: rng.integers(1, 4)], nodes).tolist()
        tree = Tree.from_nodes(list(map(Node, cells, parents, tissues)))
        cells = [c for c in cells if rng.random() < 0.7] or cells
    anatomy, samples, genes = (
        Anatomy.of(cells, tree),
        rng.choice([1, 2, 3, 12]),
        rng.choice([1, 70]),
    )
    matrix = 1.0 * (rng.random((samples, len(anatomy))) < 0.5)
    matrix[0], matrix[:, 0] = 1, 1
    levels = rng.gamma(rng.choice([0.1, 3]), 10, (genes, len(anatomy))) + 1e-3
    totals, noise, reference = levels @ matrix.T, None, None
    if rng.random() < 0.7:
        replicate = np.unique(matrix, axis=0, return_inverse=True)[1]
        noise = Noise(0.04 * np.eye(samples), np.full(samples, rng.choice([0, 0.1])), replicate)
        totals *= rng.lognormal(0, 0.2, totals.shape)
    totals[:, 1:][rng.random((genes, samples - 1)) < rng.choice([0, 0.02])] = np.nan
    if rng.random() < 0.4:
        reads = 1.0 * rng.poisson(rng.choice([0.1, 30]), (genes, 3))
        types = np.append(0, rng.integers(-1, 3, len(anatomy) - 1))
        reference = TypeProfiles(tuple("xyz"), reads, reads.sum(axis=0) + 1, types)
    names = (tuple(map(str, range(count))) for count in (samples, genes))
    basis = rng.choice(["assumed", "replicates", "given"]) if noise else "given"
    given = {"noise_basis": basis, "reference": reference, "abundance_known": rng.random() < 0.5}
    return Problem(Design(matrix, anatomy, noise), *names, totals, np.ones(samples), **given)


@pytest.mark.parametrize("seed", [*range(40), 319])  # 319 has a root with 59 daughters
def test_every_gene_is_solved(seed):
    problem = random_problem(np.random.default_rng(seed))
    solver = Solver(Informed, {}, Informed.learn(problem, {}), problem.design, problem.per_unit)
    result = solver.solve(problem.genes[:12], problem.totals[:12])
    assert Status.FAILED not in result["status"]
    assert np.isfinite(result["cell_variance"]).all()
    assert np.isfinite(result["held_out_variance"][:, 0]).all()
    ratio = result["fitted"][:, 0] / problem.totals[:12, 0]
    assert np.median(abs(np.log(ratio))) < (0.5 if problem.design.noise else 1e-4)
