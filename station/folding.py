"""Most jammers repeat. Averaging all periods lifts them out of the noise, and makes fast and slow ones look alike."""

import numpy as np
from scipy import fft, ndimage, sparse

from common.front_end import COLUMNS

FEWEST_PERIODS = 3
CLEAR = 4  # times its neighbours' strength: noise alone seldom gets there
HIGHEST_HARMONIC = 12
PHASE_BINS = 128


def repetition_rate(power: np.ndarray) -> np.ndarray:
    """The fundamental of the strongest periodic change in `power` (n, bands, frames), in cycles per frame, (n,)."""
    length = fft.next_fast_len(2 * power.shape[2], real=True)
    change = np.zeros((*power.shape[:2], length), np.float32)
    change[..., : power.shape[2]] = power * (1 / (power.mean(axis=2, keepdims=True) + 1e-20)) - 1
    lines = fft.rfft(change, overwrite_x=True).view(np.float32)
    squares = np.einsum("nbf,nbf->nf", lines, lines)
    strength = squares[:, ::2] + squares[:, 1::2] + 1e-20
    log_strength = np.log(strength)
    # One burst is strong at every low rate. Only a repetition stands clear of its neighbours.
    prominence = strength / np.exp(ndimage.uniform_filter1d(log_strength, 49))
    prominence[:, : 2 * FEWEST_PERIODS] = prominence[:, -1] = 0
    clear = strength * (prominence > CLEAR)
    peak = np.where(clear.any(axis=1), clear.argmax(axis=1), prominence.argmax(axis=1))[:, None]

    left, middle, right = np.split(np.take_along_axis(log_strength, peak + np.array([-1, 0, 1]), axis=1), 3, axis=1)
    line = peak + np.clip((left - right) / np.minimum(2 * (left - 2 * middle + right), -1e-9), -0.5, 0.5)
    harmonics = np.arange(1, HIGHEST_HARMONIC + 1)
    below = np.take_along_axis(clear, np.rint(line / harmonics).astype(int), axis=1)
    return line[:, 0] / (harmonics * (below > np.exp(middle) / 4)).max(axis=1, initial=1) / length


def fold(power: np.ndarray) -> np.ndarray:
    """The mean period of `power` (n, bands, frames) as (n, bands, COLUMNS), with its loudest phase in the middle.

    The period is summed from its harmonics under Fejér's taper, which fills phases that no frame fell on.
    """
    count, bands, frames = power.shape
    rate, mean = repetition_rate(power)[:, None], power.mean(axis=2, keepdims=True)
    bins = (rate * PHASE_BINS * np.arange(frames)).astype(int) % PHASE_BINS + PHASE_BINS * np.arange(count)[:, None]
    adding = sparse.csc_array(
        (np.ones(bins.size, np.float32), bins.ravel(), np.arange(bins.size + 1)), (count * PHASE_BINS, bins.size)
    )
    sums = (adding @ (power - mean).mT.reshape(-1, bands)).reshape(count, PHASE_BINS, bands).mT
    taper = np.maximum(1 - np.arange(COLUMNS // 2) / np.clip(1 // rate, 2, COLUMNS // 2), 0).astype(np.float32)
    period = mean + fft.irfft(fft.rfft(sums)[..., : COLUMNS // 2] * taper[:, None], COLUMNS) * (COLUMNS / frames)
    phases = (period.sum(axis=1).argmax(axis=1)[:, None] + np.arange(COLUMNS) - COLUMNS // 2) % COLUMNS
    return np.take_along_axis(period, phases[:, None], axis=2)
