"""Jammers stay or repeat, while harmless signals come and go. Folding keeps only what stays or repeats.

Averaging all periods lifts a jammer out of the noise, and makes fast and slow ones look alike.
"""

import numpy as np
from scipy import fft, ndimage

from common.model.front_end import COLUMNS
from station.spectrogram.fourier import summed_power

FEWEST_PERIODS = 4
CLEAR = 3.5  # times its neighbours' strength: noise alone seldom gets there
HIGHEST_HARMONIC = 12
PHASE_BINS = 128
STRETCHES = 8
HARMONICS = fft.fft(np.eye(PHASE_BINS, dtype=np.float32))[:, : COLUMNS // 2].copy().view(np.float32)  # of each phase


def fold(power: np.ndarray, long: bool = False) -> np.ndarray:
    """`power` (n, bands, frames) as (n, bands, COLUMNS): its steady level, times one period of any repetition."""
    steady = _steady(power)
    change = _limited(power, steady)
    rate, prominence = repetition(change, long)
    trust = np.clip(prominence / CLEAR - 0.9, 0, 0.5).astype(np.float32)[:, None, None] * 2
    folded = np.repeat(steady, COLUMNS, axis=2)
    if len(rows := np.flatnonzero(trust)):
        folded[rows] *= np.maximum(1 + _mean_period(change[rows], rate[rows]), 1e-3) ** (2 * trust[rows])
    return folded


def _steady(power: np.ndarray) -> np.ndarray:
    """Each band's mean over the quietest quarter of the snapshot."""
    length = power.shape[2] // STRETCHES
    stretches = _mean(power[..., : length * STRETCHES].reshape(*power.shape[:2], STRETCHES, length))
    return np.sort(stretches, axis=2)[..., : STRETCHES // 4].mean(axis=2, keepdims=True)


def _limited(power: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """Each band's relative change about its mean, softly limited so that no one burst can outweigh a rhythm."""
    limited = power + (2 * steady + 1e-20)
    np.divide(power, limited, out=limited)
    limited *= 1 / (_mean(limited)[..., None] + 1e-20)
    limited -= 1
    return limited


def _mean(values: np.ndarray) -> np.ndarray:
    """Over the last axis. BLAS adds several times faster than NumPy does."""
    return values @ np.full(values.shape[-1], 1 / values.shape[-1], np.float32)


def repetition(change: np.ndarray, long: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The fundamental of the strongest rhythm in cycles per frame, and how far it stands above its neighbours."""
    length = fft.next_fast_len(2 * change.shape[2], real=True)
    strength = summed_power(change, length, long) + 1e-20
    strength[:, 0] = strength[:, 1]  # The mean was taken out, which would leave a hole.
    log_strength = np.log(strength)
    # One burst is strong at every low rate. Only a repetition stands clear of its neighbours.
    prominence = strength / np.exp(ndimage.uniform_filter1d(log_strength, 25))
    prominence[:, : 2 * FEWEST_PERIODS] = prominence[:, -1] = 0
    highest = prominence.max(axis=1)
    clear = strength * (prominence >= np.minimum(highest, np.maximum(CLEAR, highest / 4))[:, None])
    peak = np.maximum(clear.argmax(axis=1), 1)[:, None]

    left, middle, right = np.split(np.take_along_axis(log_strength, peak + np.array([-1, 0, 1]), axis=1), 3, axis=1)
    line = peak + np.clip((left - right) / np.minimum(2 * (left - 2 * middle + right), -1e-9), -0.5, 0.5)
    harmonics = np.arange(1, HIGHEST_HARMONIC + 1)
    below = np.take_along_axis(strength * (prominence > CLEAR), np.rint(line / harmonics).astype(int), axis=1)
    return line[:, 0] / (harmonics * (below > np.exp(middle) / 4)).max(axis=1, initial=1) / length, highest


def _mean_period(change: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """One period with its loudest phase in the middle. Fejér's taper fills the phases that no frame fell on."""
    frames = change.shape[2]
    bins = np.outer(rate * PHASE_BINS, np.arange(frames)).astype(np.int32) & (PHASE_BINS - 1)
    harmonics = (change @ HARMONICS.take(bins, axis=0)).view(np.complex64)
    kept = np.clip(1 // rate, 2, COLUMNS // 2)[:, None, None]
    taper = np.maximum(1 - np.arange(COLUMNS // 2) / kept, 0).astype(np.float32)
    period = fft.irfft(harmonics * taper, COLUMNS) * (COLUMNS / frames)
    phases = (period.sum(axis=1).argmax(axis=1)[:, None] + np.arange(COLUMNS) - COLUMNS // 2) % COLUMNS
    return np.take_along_axis(period, phases[:, None], axis=2)
