"""One snapshot as three small spectrograms, each at its own resolution in time.

No single FFT length shows every jammer: a 9 us sweep is a ramp at length 16 and a comb of tones at 512.

    FOLD   length 16, averaged over all periods of the strongest repetition: sweeps and pulses, also below the noise
    ZOOM   length 64, 32 frames around the loudest moment: hops and bursts
    WHOLE  length 512, the whole snapshot: tones, bands and slow changes

Power is always (snapshots, frequencies, frames), lowest frequency first.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from common.model.front_end import COLUMNS, DETAILS, FFT_LENGTHS, ROWS, SHAPE
from station.spectrogram.details import details
from station.spectrogram.folding import fold
from station.spectrogram.fourier import LONG_SAMPLES, frame_power
from station.spectrogram.pooling import resized

FOLD, ZOOM, WHOLE = range(3)
FOLD_SAMPLES = 2**15  # Real sweeps drift, so folding more than this adds little but blur.
BLOCK = 16  # snapshots that one thread should be given at a time
SHORT_SAMPLES = 2**12  # For such snapshots, the interpreter costs as much as the arithmetic.
SAMPLES_AT_ONCE = 2**19  # Enough to hide the interpreter, and little enough to stay in the processor's cache.
SAFE_POWER = 1e-6, 1e6  # Outside it, squares of squares could leave float32's range.


def spectrogram(snapshot: np.ndarray) -> np.ndarray:
    """IQ (samples,) or linear power (frequencies, times) as (3, ROWS, COLUMNS) in dB."""
    return spectrograms([snapshot])[0]


def spectrograms(snapshots: Sequence[np.ndarray]) -> np.ndarray:
    """The same for many snapshots, of any sizes."""
    views = np.empty((len(snapshots), *SHAPE), np.float32)
    for rows, block, *_ in _blocks(snapshots, None):
        views[rows] = _views(block)
    return views


def analyse(snapshots: Sequence[np.ndarray], precision: type = np.float16, dc: complex | None = None) -> np.ndarray:
    """One `record` for each snapshot. Many receivers have a DC offset: unless `dc` states it, it is the mean."""
    records = np.zeros(len(snapshots), record(precision))
    for rows, block, level_db, mean in _blocks(snapshots, dc):
        records["views"][rows], records["level_db"][rows], records["mean"][rows] = _views(block), level_db, mean
        if block.ndim == 2:
            records["details"][rows] = details(block)
    return records


def block_size(samples: float) -> int:
    """The snapshots of so many samples that one thread should be given at a time."""
    return 2 * BLOCK if 0 < samples <= SHORT_SAMPLES else BLOCK


def record(precision: type = np.float16) -> np.dtype:
    """All that is kept of a snapshot. Its views are relative to its level, which leaves the DC offset out."""
    return np.dtype([("views", precision, SHAPE), ("details", "f4", DETAILS), ("level_db", "f4"), ("mean", "c8")])


def _blocks(
    snapshots: Sequence[np.ndarray], dc: complex | None
) -> Iterator[tuple[list[int], np.ndarray, np.ndarray, np.ndarray]]:
    """Snapshots of one shape, stacked: their places, their values, their levels in dB and their means."""
    for shape in {snapshot.shape for snapshot in snapshots}:
        alike = [index for index, snapshot in enumerate(snapshots) if snapshot.shape == shape]
        at_once = max(SAMPLES_AT_ONCE // snapshots[alike[0]].size, 1)
        for start in range(0, len(alike), at_once):
            rows = alike[start : start + at_once]
            block = np.array([snapshots[row] for row in rows])
            if len(shape) == 1:
                yield rows, block, *_centre(block, dc)
            else:
                yield rows, block, 10 * np.log10(block.mean(axis=(1, 2), dtype=float)), np.zeros(len(rows))


def _centre(iq: np.ndarray, dc: complex | None) -> tuple[np.ndarray, np.ndarray]:
    """In place, and scaled where it is very loud or faint. Returns each snapshot's level in dB, and its mean."""
    count, parts = iq.shape[1], iq.view(np.float32)
    means = iq @ _mean_weights(count)
    iq -= means[:, None] if dc is None else dc
    power, peaks = np.vecdot(parts, parts) / count, np.ones(len(iq), np.float32)
    for row in np.flatnonzero(power != np.clip(power, *SAFE_POWER)):
        peaks[row] = max(np.abs(parts[row]).max(), 1e-30)
        parts[row] /= peaks[row]
        power[row] = parts[row] @ parts[row] / count + 1e-9
    return 10 * np.log10(power) + 20 * np.log10(peaks), means


@lru_cache(4)
def _mean_weights(count: int) -> np.ndarray:
    return np.full(count, 1 / count, np.complex64)


def _views(block: np.ndarray) -> np.ndarray:
    folded, close, whole = (_from_iq if block.ndim == 2 else _from_power)(block)
    views = np.stack([resized(folded, ROWS, COLUMNS), resized(close, ROWS, COLUMNS), _keeping_lines(whole)], axis=1)
    views *= 1 / (views[:, WHOLE].mean(axis=(1, 2))[:, None, None, None] + 1e-30)
    np.log(np.maximum(views, 1e-9, out=views), out=views)
    views *= np.float32(10 / np.log(10))
    return views


def _from_iq(iq: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (short, medium, long), count = FFT_LENGTHS, iq.shape[1]
    whole = frame_power(iq, long, hop=min(long, (count - long) // (COLUMNS - 1)))
    hop = min(medium * 3 // 4, (count - medium) // (COLUMNS - 1))
    close = frame_power(_around_loudest(iq, whole, medium + hop * (COLUMNS - 1)), medium, hop)
    return fold(frame_power(iq[:, :FOLD_SAMPLES], short, short // 2), count >= LONG_SAMPLES), close, whole


def _from_power(power: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    whole = resized(power / power.max(axis=(1, 2), keepdims=True), power.shape[1], max(power.shape[2], COLUMNS))
    rhythm = fold(resized(whole, FFT_LENGTHS[FOLD], whole.shape[2])) + 1e-30
    # Columns far apart hide a fast sweep's rhythm. It shows as a faint comb instead, and only in the mean of them all.
    folded = resized(rhythm / rhythm.mean(axis=2, keepdims=True), ROWS, COLUMNS) * resized(whole, ROWS, 1)
    return folded, _around_loudest(whole, whole, COLUMNS), whole


def _around_loudest(series: np.ndarray, power: np.ndarray, length: int) -> np.ndarray:
    """`length` cells of the last axis of `series`, around the loudest frame of `power`, which is as long in time."""
    loudest = (np.ones(power.shape[1], np.float32) @ power).argmax(axis=1)
    middles = (loudest + 0.5) / power.shape[2] * series.shape[-1]
    starts = np.clip(middles.astype(int) - length // 2, 0, series.shape[-1] - length).tolist()
    return np.array([one[..., start : start + length] for one, start in zip(series, starts, strict=True)])


def _keeping_lines(power: np.ndarray) -> np.ndarray:
    """Pool frequencies with more weight on the loud ones. A plain mean would dilute a tone with its neighbours."""
    power = resized(power, power.shape[1], COLUMNS)
    level = resized(power, power.shape[1], 1)
    weight = (level / (level.max(axis=1, keepdims=True) + 1e-30) + 1e-9) ** 2
    return resized(power * weight, ROWS, COLUMNS) / resized(weight, ROWS, 1)
