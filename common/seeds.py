"""Random generators that depend on what they are for, and on nothing else."""

from hashlib import sha256

import numpy as np


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """The generator for one purpose, such as `generator(seed, station, round, member)`."""
    return np.random.default_rng(int.from_bytes(sha256("\0".join(map(str, (seed, *purpose))).encode()).digest()))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sample(rows: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """At most `limit` of `rows`, in order. A limit of 0 is none."""
    return np.sort(rng.choice(rows, limit, replace=False)) if 0 < limit < len(rows) else rows
