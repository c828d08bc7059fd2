import numpy as np
import pytest

from decon_core.lineage.anatomy import Anatomy
from decon_core.lineage.sulston import sulston_tree
from decon_core.methods import method_named
from decon_core.methods.solver import Solver
from decon_core.problem import Design, Noise, Problem
from decon_core.settings import MethodOptions


@pytest.fixture(scope="session")
def solve():
    """Learns from all genes and solves `only` some. `noise` is a Noise or a relative error."""

    def run(
        name, matrix, totals, *, anatomy=None, noise=0, atlas=None, only=slice(None), **options
    ):
        samples, cells = matrix.shape
        anatomy = anatomy or Anatomy(tuple(f"cell {cell}" for cell in range(cells)))
        if not isinstance(noise, Noise):
            noise = Noise.independent(noise, samples) if noise else None
        if atlas is None:
            atlas = np.random.default_rng(7).exponential(2000, (cells, 6))
        totals = np.array(totals, dtype=float, ndmin=2)
        genes = tuple(f"gene {gene}" for gene in range(len(totals)))
        design, per_unit = Design(matrix, anatomy, noise), np.ones(samples)
        names = tuple(f"sample {sample}" for sample in range(samples))
        problem = Problem(design, names, genes, totals, per_unit, atlas=atlas)
        method = method_named(name)
        settings = method.settings_from(MethodOptions(**options))
        method.check(problem, settings)
        learnt = method.learn(problem, settings)
        return Solver(method, settings, learnt, design, per_unit).solve(genes[only], totals[only])

    return run


@pytest.fixture(scope="session")
def small():
    """The 39 cells of lineage D, sorted into `all` and five soft gates, and six genes."""
    tree = sulston_tree()
    root = tree.position["D"]
    anatomy = Anatomy.of(tree.names[root : tree.stop[root]], tree)
    random = np.random.default_rng(0)
    gates = 1 / (1 + np.exp(-random.normal(-2, 6, (5, len(anatomy)))))
    matrix = np.vstack([np.ones(len(anatomy)), gates])
    return anatomy, matrix, random.gamma(0.7, 10, (6, len(anatomy)))


@pytest.fixture(scope="session")
def worm(worm_table):
    """The embryo's anatomy, its 101 × 1,341 sort matrix, its filled atlas and 62 patterns."""
    tree = sulston_tree()
    cells = list(tree.names)
    atlas = worm_table("atlas.tsv.gz").reindex(cells).to_numpy(copy=True)
    for cell in range(1, len(cells)):
        atlas[cell] = np.where(np.isnan(atlas[cell]), atlas[tree.parent[cell]], atlas[cell])
    return (
        Anatomy.of(cells, tree),
        worm_table("sort_matrix_100.tsv.gz")[cells].to_numpy(),
        np.nan_to_num(atlas),
        worm_table("patterns.tsv.gz")[cells].to_numpy(),
    )
