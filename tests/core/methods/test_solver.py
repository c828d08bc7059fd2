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
