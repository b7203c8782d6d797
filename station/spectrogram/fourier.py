"""Power spectra of many series at once, which is most of what a snapshot costs.

SciPy computes them. Long snapshots go to `vector_fft`, which is three times as fast, but needs Numba: a second to start
and 160 MB, so the light install has none.
"""

from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

LONG_SAMPLES = 2**15
LONGEST_BY_MATRIX = 64  # Up to this length, one matrix product beats SciPy's FFT.
LANES = 8  # complex series that `vector_fft` transforms together


def frame_power(iq: np.ndarray, length: int, hop: int) -> np.ndarray:
    """Short-time power of `iq` (snapshots, samples), in which white noise of unit variance has mean 1."""
    if iq.shape[1] >= length + LANES * hop and (vectors := _vector_fft(iq.shape[1] >= LONG_SAMPLES, length)):
        return vectors.frame_power(iq, _hann(length), hop)
    if length <= LONGEST_BY_MATRIX:
        frames = np.ascontiguousarray(sliding_window_view(iq.view(np.float32), 2 * length, axis=1)[:, :: 2 * hop])
        parts = _real_dft(length) @ frames.mT
        parts *= parts
        return parts[:, :length] + parts[:, length:]
    return _windowed_power(sliding_window_view(iq, length, axis=1)[:, ::hop], _hann(length)).mT


def row_power(series: np.ndarray, window: np.ndarray, long: bool) -> np.ndarray:
    """The power spectrum of each row: of a real one, its first half. `long` says that they are of long snapshots."""
    length = series.shape[1]
    if vectors := _vector_fft(long, length):
        rows = series if len(series) >= LANES else np.resize(series, (LANES, length))
        [power] = vectors.frame_power(rows.astype(np.complex64, copy=False).reshape(1, -1), window, length)
        return power.T[: len(series), : length if np.iscomplexobj(series) else length // 2 + 1].copy()
    return _windowed_power(series, window) if np.iscomplexobj(series) else power_of(fft.rfft(series * window))


def summed_power(series: np.ndarray, length: int, long: bool) -> np.ndarray:
    """Real `series` (n, bands, frames), padded to `length`, as the sum of the bands' power spectra."""
    if series.shape[1] == 2 * LANES and (vectors := _vector_fft(long, length)):
        return vectors.summed_power(series, length)
    lines = fft.rfft(series, length).view(np.float32)
    squares = np.einsum("nbf,nbf->nf", lines, lines)
    return squares[:, ::2] + squares[:, 1::2]


def power_of(series: np.ndarray) -> np.ndarray:
    power = np.abs(series)
    return np.square(power, out=power)


def _windowed_power(series: np.ndarray, window: np.ndarray) -> np.ndarray:
    return power_of(fft.fft(series * window.astype(np.complex64), overwrite_x=True))


@cache
def _vector_fft(long: bool, length: int) -> Any:
    if long and length.bit_count() == 1 and find_spec("numba"):
        from station.spectrogram import vector_fft

        return vector_fft
    return None


@lru_cache(16)
def _hann(length: int) -> np.ndarray:
    """With every other sign turned, which moves DC to the middle of the spectrum for free."""
    n = np.arange(length)
    hann = np.sin(np.pi * (n + 0.5) / length) ** 2
    return (hann * (-1) ** n / np.linalg.norm(hann)).astype(np.float32)


@cache
def _real_dft(length: int) -> np.ndarray:
    """The windowed DFT as a real matrix: interleaved I and Q in, all real parts and then all imaginary parts out."""
    conjugate = fft.fft(np.diag(_hann(length)), axis=0).conj()
    return np.vstack([conjugate, 1j * conjugate]).view(np.float32)
