"""What is expected of a gene before its data are seen."""

import numpy as np

from decon_core.anatomy import Anatomy
from decon_core.arrays import Floats


def prior_moments(anatomy: Anatomy, atlas: Floats | None) -> tuple[Floats, Floats]:
    """The prior's mean and covariance over cells, for a gene whose average level is 1."""
    cells = np.arange(len(anatomy))
    member = (anatomy.lineage_start[:, None] <= cells) & (cells < anatomy.lineage_stop[:, None])
    mean, covariance = (
        np.ones(len(cells)),
        0.5 * np.eye(len(cells)) + 0.2 * (1.0 * member.T @ member),
    )
    if atlas is not None and (atlas > 0).any():
        patterns = np.maximum(atlas[:, (atlas > 0).any(axis=0)], 0)
        patterns = patterns / np.sqrt((patterns**2).mean(axis=0))
        mean = patterns.mean(axis=1) / patterns.mean()
        covariance = covariance * np.sqrt(np.outer(mean, mean))
        covariance += 4 * patterns @ patterns.T / patterns.shape[1]
    return mean, covariance
