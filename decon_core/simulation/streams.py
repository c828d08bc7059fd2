"""Random streams keyed by their purpose, so that changing one setting redraws nothing else."""

import zlib

import numpy as np


def stream(seed: int, *purpose: object) -> np.random.Generator:
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in purpose)])
