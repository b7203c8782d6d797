"""The transforms of `fourier`, for lengths that are powers of two, eight at a time in the processor's vectors."""

from functools import cache
from typing import Any

import numpy as np
from numba import njit

from station.spectrogram.fourier import LANES
from station.spectrogram.lanes import gather, load, store, store_power, times_i

compiled = njit(cache=True, nogil=True, error_model="numpy")


def frame_power(iq: np.ndarray, window: np.ndarray, hop: int) -> np.ndarray:
    power = np.empty((len(iq), len(window), (iq.shape[1] - len(window)) // hop + 1), np.float32)
    for samples, out in zip(iq, power, strict=True):
        _frame_power(np.ascontiguousarray(samples), window, hop, *_plan(len(window)), out)
    return power


def summed_power(series: np.ndarray, length: int) -> np.ndarray:
    power = np.empty((len(series), length // 2 + 1), np.float32)
    _summed_power(np.ascontiguousarray(series), *_plan(length), power)
    return power


@cache
def _plan(length: int) -> tuple[np.ndarray, np.ndarray]:
    """The roots of unity, and the row in which `_transform` leaves each frequency: its bits in reverse."""
    rows = np.arange(length).reshape([2] * (length.bit_length() - 1)).T.ravel()
    return np.exp(-2j * np.pi * np.arange(length) / length).astype(np.complex64), rows.astype(np.uint32)


@compiled
def _frame_power(
    samples: np.ndarray, window: np.ndarray, hop: int, roots: np.ndarray, rows: np.ndarray, power: np.ndarray
) -> None:
    length, frames = power.shape
    work = _aligned(length)
    for start in range(0, frames, LANES):
        first = min(start, frames - LANES)
        for n in range(length):
            store(work, n * LANES, gather(samples, first * hop + n, hop) * window[n])
        _transform(work, roots)
        for k in range(length):
            store_power(power, k * frames + first, load(work, rows[k] * LANES))


@compiled
def _summed_power(series: np.ndarray, roots: np.ndarray, rows: np.ndarray, power: np.ndarray) -> None:
    """Two real series share a lane, as its real and imaginary parts. Their powers at k add up to the mean of ±k."""
    length, frames = len(roots), series.shape[2]
    work = _aligned(length)
    parts = work.view(np.float32).reshape(length, 2 * LANES)
    squares = np.empty(2 * LANES, np.float32)
    for one in range(len(series)):
        for n in range(frames):
            for band in range(2 * LANES):
                parts[n, band] = series[one, band, n]
        parts[frames:] = 0
        _transform(work, roots)
        for k in range(length // 2 + 1):
            store_power(squares, 0, load(work, rows[k] * LANES))
            store_power(squares, LANES, load(work, rows[-k] * LANES))
            total = np.float32(0)
            for lane in range(2 * LANES):
                total += squares[lane]
            power[one, k] = total / 2


@compiled
def _aligned(length: int) -> np.ndarray:
    """Room for `length` vectors, none of which straddles two cache lines."""
    room = np.empty((length + 1) * LANES, np.complex64)
    return room[np.intp(-np.intp(room.ctypes.data) // 8 % LANES) :][: length * LANES]


@compiled
def _transform(work: np.ndarray, roots: np.ndarray) -> None:
    """In place, by decimation in frequency: two halvings at a time, and a last one if that is left."""
    size = length = len(roots)
    while size >= 4:
        quarter, turn = size // 4 * LANES, length // size
        for start in range(0, length * LANES, size * LANES):
            for n in range(size // 4):
                at = start + n * LANES
                a, b = load(work, at), load(work, at + quarter)
                c, d = load(work, at + 2 * quarter), load(work, at + 3 * quarter)
                even, odd, even_change, odd_change = a + c, b + d, a - c, times_i(b - d)
                k = np.uintp(n * turn)
                store(work, at, even + odd)
                store(work, at + quarter, _turned(even - odd, roots[k + k]))
                store(work, at + 2 * quarter, _turned(even_change - odd_change, roots[k]))
                store(work, at + 3 * quarter, _turned(even_change + odd_change, roots[k + k + k]))
        size //= 4
    for at in range(0, length * LANES * (size - 1), 2 * LANES):
        a, b = load(work, at), load(work, at + LANES)
        store(work, at, a + b)
        store(work, at + LANES, a - b)


@compiled
def _turned(vector: Any, root: complex) -> Any:
    return vector * root.real + times_i(vector) * root.imag
