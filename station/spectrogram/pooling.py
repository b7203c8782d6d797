"""Power at another resolution: each new cell is the mean over the stretch of old cells that it covers."""

from functools import lru_cache

import numpy as np

OLD_AT_ONCE = 32  # cells. One product with the whole pooling matrix would mostly multiply zeros.


def resized(power: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """`power` is (n, frequencies, frames)."""
    return _with_rows(_with_rows(power.mT, columns).mT, rows)


def _with_rows(power: np.ndarray, rows: int) -> np.ndarray:
    if power.shape[1] == rows:
        return power
    pooled = np.empty_like(power, shape=(len(power), rows, power.shape[2]))
    for new, old, weights in _bands(power.shape[1], rows):
        np.matmul(weights, power[:, old], out=pooled[:, new])
    return pooled


@lru_cache(64)
def _bands(length: int, size: int) -> list[tuple[slice, slice, np.ndarray]]:
    """The pooling matrix (size, length), as the blocks along its diagonal."""
    new, old = np.arange(size)[:, None], np.arange(length) * size / length
    matrix = np.maximum(np.minimum(new + 1, old + size / length) - np.maximum(new, old), 0).astype(np.float32)
    step, bands = max(OLD_AT_ONCE * size // length, 8), []
    for start in range(0, size, step):
        covered = np.flatnonzero(matrix[start : start + step].any(axis=0))
        block = slice(start, start + step), slice(covered[0], covered[-1] + 1)
        bands.append((*block, matrix[block].copy()))
    return bands
