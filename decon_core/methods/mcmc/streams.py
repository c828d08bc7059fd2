"""Random numbers by the thousand, for use inside kernels, where NumPy's come one call at a time.

The generator is SplitMix64, whose n-th output is a hash of `seed + n γ`, so a loop over n
vectorises. A stream is an array of that counter and of the bits to flip in each output.
"""

import hashlib

import numpy as np

from decon_core.arrays import Floats, Ints
from decon_core.numerics.accelerate import subroutine
from decon_core.numerics.lanes import LANES, load, log, store

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SINE_TERMS = tuple(np.float32(1 / (power * (power - 1))) for power in range(13, 1, -2))


def stream_for(*key: str | int) -> Ints:
    digest = hashlib.sha256(repr(tuple(map(str, key))).encode()).digest()
    return np.array([int.from_bytes(digest[:8]), 0], np.uint64)


@subroutine
def mirror_of(stream: Ints) -> Ints:
    """A stream that gives `1 − u` for each u that this one is about to give."""
    mirror = np.empty(2, np.uint64)
    mirror[0], mirror[1] = stream[0], ~stream[1]
    return mirror


@subroutine
def uniforms(count: int, stream: Ints) -> Floats:
    """At least `count` draws from (0, 1], in single precision and in whole lanes."""
    values, counter, flip = np.empty(count + -count % LANES, np.float32), stream[0], stream[1]
    for index in range(len(values) // 2):  # an output has the bits for two draws
        bits = counter = counter + _GAMMA
        bits = (bits ^ bits >> np.uint64(30)) * _MULTIPLIERS[0]
        bits = (bits ^ bits >> np.uint64(27)) * _MULTIPLIERS[1]
        bits ^= bits >> np.uint64(31) ^ flip
        values[2 * index], values[2 * index + 1] = np.uint32(bits >> np.uint64(32)), np.uint32(bits)
    stream[0] = counter
    for lane in range(0, len(values), LANES):
        store(values, lane, (load(values, lane) + 0.5) * 2.0**-32)
    return values


@subroutine
def gammas(count: int, shape: float, stream: Ints) -> Floats:
    """The same from a gamma distribution of shape 1 or 1/2. Every draw is positive."""
    values = uniforms(count, stream)
    for lane in range(0, len(values), LANES):
        store(values, lane, 1e-8 - log(load(values, lane)))
    if shape != 1:  # Box and Muller's method: an exponential draw times a squared sine
        turns = uniforms(count, stream)
        for lane in range(0, len(values), LANES):
            angle = sine = load(turns, lane) * (np.pi / 2)
            for term in _SINE_TERMS:
                sine = angle - angle * angle * term * sine
            store(values, lane, load(values, lane) * sine * sine)
    return values
