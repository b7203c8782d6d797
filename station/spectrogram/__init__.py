"""One snapshot as three small spectrograms, each at its own resolution in time.

No single FFT length shows every jammer: a 9 us sweep is a ramp at length 16 and a comb of tones at 512.

    FOLD   length 16, averaged over all periods of the strongest repetition: sweeps and pulses, also below the noise
    ZOOM   length 64, 32 frames around the loudest moment: hops and bursts
    WHOLE  length 512, the whole snapshot: tones, bands and slow changes

Power is always (snapshots, frequencies, frames), lowest frequency first.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from common.model.front_end import COLUMNS, DETAILS, FFT_LENGTHS, ROWS, SHAPE
from station.spectrogram.details import details
from station.spectrogram.folding import fold

FOLD, ZOOM, WHOLE = range(3)
FOLD_SAMPLES = 2**15  # Real sweeps drift, so folding more than this adds little but blur.
BLOCK = 16  # snapshots that one thread should be given at a time
SAMPLES_AT_ONCE = 2**19  # Enough to hide the interpreter, and little enough to stay in the processor's cache.
LONGEST_BY_MATRIX = 64  # Up to this length, one matrix product beats the FFT.


def spectrogram(snapshot: np.ndarray) -> np.ndarray:
    """IQ (samples,) or linear power (frequencies, times) as (3, ROWS, COLUMNS) in dB."""
    return spectrograms([snapshot])[0]


def spectrograms(snapshots: Sequence[np.ndarray]) -> np.ndarray:
    """The same for many snapshots, of any sizes."""
    return analyse(snapshots, np.float32)["views"]


def analyse(snapshots: Sequence[np.ndarray], precision: type = np.float16, dc: complex | None = None) -> np.ndarray:
    """One `record` for each snapshot. Many receivers have a DC offset: unless `dc` states it, it is the mean."""
    records = np.zeros(len(snapshots), record(precision))
    for shape in {snapshot.shape for snapshot in snapshots}:
        alike = [index for index, snapshot in enumerate(snapshots) if snapshot.shape == shape]
        at_once = max(SAMPLES_AT_ONCE // snapshots[alike[0]].size, 1)
        for start in range(0, len(alike), at_once):
            rows = alike[start : start + at_once]
            block = np.array([snapshots[i] for i in rows])
            if len(shape) == 1:
                records["mean"][rows], records["level_db"][rows] = _centre_and_scale(block, dc)
                records["details"][rows] = details(block)
            else:
                records["level_db"][rows] = 10 * np.log10(block.mean(axis=(1, 2), dtype=float))
            records["views"][rows] = _in_db(*(_from_iq if len(shape) == 1 else _from_power)(block))
    return records


def record(precision: type = np.float16) -> np.dtype:
    """All that is kept of a snapshot. Its views are relative to its level, which leaves the DC offset out."""
    return np.dtype([("views", precision, SHAPE), ("details", "f4", DETAILS), ("level_db", "f4"), ("mean", "c8")])


def _centre_and_scale(iq: np.ndarray, dc: complex | None) -> tuple[np.ndarray, np.ndarray]:
    """In place, since squares of floats could leave float32's range. Returns each snapshot's mean and level in dB."""
    count, parts = iq.shape[1], iq.view(np.float32)
    means = iq @ np.full(count, 1 / count, np.complex64)
    iq -= means[:, None] if dc is None else dc
    peaks = np.maximum(np.maximum(parts.max(axis=1), -parts.min(axis=1)), 1e-30)
    parts *= 1 / peaks[:, None]
    return means, 10 * np.log10(np.vecdot(parts, parts) / count + 1e-9) + 20 * np.log10(peaks)


def _in_db(folded: np.ndarray, close: np.ndarray, whole: np.ndarray) -> np.ndarray:
    views = np.stack([_resized(power, ROWS, COLUMNS) for power in (folded, close, _keeping_lines(whole))], axis=1)
    views /= views[:, WHOLE].mean(axis=(1, 2))[:, None, None, None] + 1e-30
    return np.log(np.maximum(views, 1e-9)) * np.float32(10 / np.log(10))


def _from_iq(iq: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (short, medium, long), count = FFT_LENGTHS, iq.shape[1]
    whole = frame_power(iq, long, hop=min(long, (count - long) // (COLUMNS - 1)))
    hop = min(medium * 3 // 4, (count - medium) // (COLUMNS - 1))
    close = frame_power(_around_loudest(iq, whole, medium + hop * (COLUMNS - 1)), medium, hop)
    return fold(frame_power(iq[:, :FOLD_SAMPLES], short, short // 2)), close, whole


def _from_power(power: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    whole = _resized(power / power.max(axis=(1, 2), keepdims=True), power.shape[1], max(power.shape[2], COLUMNS))
    rhythm = fold(_resized(whole, FFT_LENGTHS[FOLD], whole.shape[2])) + 1e-30
    # Columns far apart hide a fast sweep's rhythm. It shows as a faint comb instead, and only in the mean of them all.
    folded = _resized(rhythm / rhythm.mean(axis=2, keepdims=True), ROWS, COLUMNS) * _resized(whole, ROWS, 1)
    return folded, _around_loudest(whole, whole, COLUMNS), whole


def frame_power(iq: np.ndarray, length: int, hop: int) -> np.ndarray:
    """Short-time power of `iq` (snapshots, samples), in which white noise of unit variance has mean 1."""
    if length <= LONGEST_BY_MATRIX:
        frames = np.ascontiguousarray(sliding_window_view(iq.view(np.float32), 2 * length, axis=1)[:, :: 2 * hop])
        parts = _real_dft(length) @ frames.mT
        parts *= parts
        return parts[:, :length] + parts[:, length:]
    spectra = fft.fft(sliding_window_view(iq, length, axis=1)[:, ::hop] * _window(length), overwrite_x=True)
    parts = spectra.view(np.float32)
    parts *= parts
    return (parts[..., ::2] + parts[..., 1::2]).mT


@cache
def _window(length: int) -> np.ndarray:
    """Hann, with every other sign turned, which moves DC to the middle of the spectrum for free."""
    n = np.arange(length)
    hann = np.sin(np.pi * (n + 0.5) / length) ** 2
    return (hann * (-1) ** n / np.linalg.norm(hann)).astype(np.complex64)


@cache
def _real_dft(length: int) -> np.ndarray:
    """The windowed DFT as a real matrix: interleaved I and Q in, all real parts and then all imaginary parts out."""
    conjugate = fft.fft(np.diag(_window(length)), axis=0).conj()
    return np.vstack([conjugate, 1j * conjugate]).view(np.float32)


def _around_loudest(series: np.ndarray, power: np.ndarray, length: int) -> np.ndarray:
    """`length` cells of the last axis of `series`, around the loudest frame of `power`, which is as long in time."""
    middles = (power.sum(axis=1).argmax(axis=1) + 0.5) / power.shape[2] * series.shape[-1]
    starts = np.clip(middles.astype(int) - length // 2, 0, series.shape[-1] - length)
    return np.array([one[..., start : start + length] for one, start in zip(series, starts, strict=True)])


def _keeping_lines(power: np.ndarray) -> np.ndarray:
    """Pool frequencies with more weight on the loud ones. A plain mean would dilute a tone with its neighbours."""
    power = _resized(power, power.shape[1], COLUMNS)
    level = power.mean(axis=2, keepdims=True)
    weight = (level / (level.max(axis=1, keepdims=True) + 1e-30) + 1e-9) ** 2
    return _resized(power * weight, ROWS, COLUMNS) / _resized(weight, ROWS, 1)


def _resized(power: np.ndarray, rows: int, columns: int) -> np.ndarray:
    if power.shape[2] != columns:
        power = power @ _pooling(power.shape[2], columns).T
    return power if power.shape[1] == rows else _pooling(power.shape[1], rows) @ power


@lru_cache(64)
def _pooling(length: int, size: int) -> np.ndarray:
    """(size, length): each new cell is the mean over the stretch of old cells that it covers."""
    new, old = np.arange(size)[:, None], np.arange(length) * size / length
    return np.maximum(np.minimum(new + 1, old + size / length) - np.maximum(new, old), 0).astype(np.float32)
