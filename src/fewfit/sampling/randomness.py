"""Random numbers keyed by seed, round and row, so that chunking and restarts change nothing."""

from collections.abc import Callable

import numpy as np

from fewfit.rows import Array

Toss = Callable[[Array], Array]  # one independent coin for each given probability


def uniforms(seed: int, round: int, start: int, count: int) -> Array:
    """The paper's u_i for the rows start, start + 1, ..."""
    return np.random.Generator(np.random.PCG64([seed, round, 0]).advance(int(start))).random(count)


def generator(seed: int, round: int) -> np.random.Generator:
    """The round's other randomness, independent of its rows' uniforms."""
    return np.random.default_rng([seed, round, 1])


def coins(rng: np.random.Generator) -> Toss:
    return lambda p: rng.random(len(p)) < p
