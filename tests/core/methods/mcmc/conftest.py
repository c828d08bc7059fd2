import numpy as np
import pytest

from decon_core.lineage.anatomy import Anatomy
from decon_core.methods.mcmc.method import Sampler
from decon_core.methods.solver import Solver
from decon_core.problem import Design, Noise
from decon_core.settings import MethodOptions


@pytest.fixture(scope="session")
def sample():
    """Samples one gene and returns its variables. `noise` is a Noise or a relative error."""

    def run(matrix, totals, *, anatomy=None, noise=0, **options):
        matrix = np.array(matrix, dtype=float)
        samples, cells = matrix.shape
        anatomy = anatomy or Anatomy(tuple(f"cell {cell}" for cell in range(cells)))
        if not isinstance(noise, Noise):
            noise = Noise.independent(noise, samples) if noise else None
        settings = Sampler.settings_from(MethodOptions(**options))
        solver = Solver(Sampler, settings, {}, Design(matrix, anatomy, noise), np.ones(samples))
        found = solver.solve(["gene"], np.array([totals], dtype=float))
        return {name: values[0] for name, values in found.items()}

    return run
