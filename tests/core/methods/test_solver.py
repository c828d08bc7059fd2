import weakref

import numpy as np
import pytest

from decon_core.lineage.anatomy import Anatomy
from decon_core.methods import method_named
from decon_core.methods.base import Status
from decon_core.methods.solver import Solver
from decon_core.problem import Design


@pytest.mark.parametrize("error", [RuntimeError, ValueError])
def test_an_error_in_scipys_nnls_fails_one_gene_alone(monkeypatch, error):
    def nnls(*arguments, **keywords):
        raise error("Maximum number of iterations reached.")

    monkeypatch.setattr("scipy.optimize.nnls", nnls)
    design = Design(np.array([[1.0, 1.0], [1.0, 0.0]]), Anatomy(("a", "b")))
    solver = Solver(method_named("constrained"), {}, {}, design, np.ones(2))
    found = solver.solve(["feasible", "infeasible"], np.array([[3.0, 1.0], [1.0, 3.0]]))
    assert found["status"].tolist() == [Status.OK, Status.FAILED]


def test_an_error_in_one_genes_contrast_spares_the_others(monkeypatch):
    method = method_named("ep")
    design = Design(np.array([[1.0, 1.0, 1.0], [1.0, 1.0, 0.0]]), Anatomy(("a", "b", "c")))
    solver = Solver(method, method.defaults, {}, design, np.ones(2))
    genes, totals = ["w", "x", "y", "z"], np.array([[3.0, 1], [4, 2], [5, 1], [9, 2]])
    given = genes, totals, solver.solve(genes, totals), np.array([[1.0, -1.0, 0.0]])
    expected, intact = solver.contrast_variances(*given), method.contrast_variances

    def breaks(self, block, *arguments):
        if "y" in block.genes:
            raise ArithmeticError
        return intact(self, block, *arguments)

    monkeypatch.setattr(method, "contrast_variances", breaks)
    assert (expected > 0).all()
    expected[2] = np.nan
    np.testing.assert_allclose(solver.contrast_variances(*given), expected)


def test_a_dropped_solver_is_freed_without_the_garbage_collector():
    design = Design(np.array([[1.0, 1.0], [1.0, 0.0]]), Anatomy(("a", "b")))
    solver = Solver(method_named("pinv"), {}, {}, design, np.ones(2))
    solver.solve(["gene"], np.array([[3.0, 1.0]]))
    left = weakref.ref(solver)
    del solver
    assert left() is None
