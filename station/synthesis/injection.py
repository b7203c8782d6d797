"""New examples from a station's own clean snapshots. Interference adds to the background, so we add some.

The jammers here are textbook waveforms. Real devices are left for the labels and the vote to train.
"""

import numpy as np
from scipy import fft, ndimage

from common.classes import NONE, UNKNOWN
from common.seeds import log_uniform
from common.signals import at_power, band_noise, from_db, oscillator, phasor, power
from station.spectrogram import frame_power
from station.synthesis.outliers import outlier

JNR_DB = (-13, -7, 35)  # lowest, commonest, highest
OUTLIER_JNR_DB = (-2, 6, 35)  # A fainter jammer could not show that it is odd.
WANDER_GRAINS = (0.01, 0.12)
FADING_GRAINS = (0.05, 3)  # the strength of a slow change, in units of the background's own speckle
FLASH_GAIN = 10  # What lasts one column must be this much stronger to be seen.
COMB_SHARE = 0.35  # A long FFT shows whatever repeats quickly as a comb.
NOMINAL_RATE_HZ = 62.5e6  # A spectrogram's columns may be any time apart, so its jammers are drawn as if at this rate.


def inject(
    background: np.ndarray,
    rate_hz: float | None,
    floor_db: np.ndarray,
    label: str,
    harmless: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """`background`, IQ or linear power, with a jammer of class `label` and perhaps harmless effects."""
    is_iq = background.ndim == 1
    bins = len(background)
    hop = max(bins // 2, 1)
    count = bins if is_iq else bins + hop * (background.shape[1] - 1)

    added = bursts(count, rng) if harmless and rng.random() < 0.8 else np.zeros(count, np.complex64)
    if label != NONE:
        jammer = ideal_jammer(label, count, rate_hz if is_iq and rate_hz else NOMINAL_RATE_HZ, rng)
        added += at_power(jammer, from_db(rng.triangular(*(OUTLIER_JNR_DB if label == UNKNOWN else JNR_DB))))
    gain = gain_steps(background.shape[-1], rng) if harmless and rng.random() < 0.4 else np.float32(1)

    passband = _passband(floor_db)
    if is_iq:
        scale = fft.ifftshift(_stretched(np.sqrt(passband * power(background - background.mean())), bins))
        return (background + fft.ifft(fft.fft(added) * scale)) * np.sqrt(gain)
    scale = _stretched(passband * background.mean(), bins)[:, None]
    return (background + frame_power(added[None], bins, hop)[0] * scale) * gain


def fading(background: np.ndarray, jammed: bool, rng: np.random.Generator) -> np.ndarray:
    """A long spectrogram with new speckle, a wandering gain and, if `jammed`, a pattern that stays or passes."""

    def outline(cells: int, smoothest: float) -> np.ndarray:
        walk = ndimage.gaussian_filter1d(rng.standard_normal(cells), log_uniform(rng, 0.1, max(smoothest, 1)))
        peaks = np.maximum(walk - np.quantile(walk, rng.uniform(0, 0.97)), 0)
        return peaks / (peaks.std() + 1e-9)

    rows, columns = background.shape
    grain = np.median(np.abs(np.diff(np.log(background + 1e-30))))
    change = outline(columns, columns / 10) * log_uniform(rng, *WANDER_GRAINS)
    if jammed:
        flashes = FLASH_GAIN * np.isin(np.arange(columns), rng.integers(columns, size=rng.integers(1, 5)))
        over_time = (np.ones(columns), outline(columns, columns / 10), flashes)[rng.integers(3)]
        teeth = np.cos(np.pi * (np.arange(rows) / log_uniform(rng, 3, max(rows / 8, 4)) + rng.random())) ** 8 * 3
        across = teeth if rng.random() < COMB_SHARE else outline(rows, rows / 20)
        change = change + across[:, None] * over_time * log_uniform(rng, *FADING_GRAINS)
    return (rng.permuted(background, axis=1) * (1 + grain * change)).astype(np.float32)


def _passband(floor_db: np.ndarray) -> np.ndarray:
    """The receiver's filter in power, with mean 1, read off its floor without the spurs."""
    smooth = 10 ** (ndimage.median_filter(floor_db, 7, mode="nearest") / 10)
    return smooth / smooth.mean()


def _stretched(rows: np.ndarray, bins: int) -> np.ndarray:
    return np.repeat(rows, np.diff(np.arange(len(rows) + 1) * bins // len(rows)))


def ideal_jammer(label: str, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Frequencies are in cycles per sample, so the sampled band runs from -0.5 to 0.5."""
    n = np.arange(count)
    centre = rng.uniform(-0.35, 0.35) * (rng.random() < 0.8)

    def cycles(shortest_s: float, longest_s: float) -> np.ndarray:
        period = np.clip(log_uniform(rng, shortest_s, longest_s) * rate_hz, 16, max(count / 5, 16))
        return rng.random() + n / period

    match label:
        case "chirp":
            phase = cycles(4e-6, 100e-6) % 1
            ramp = np.abs(2 * phase - 1) if rng.random() < 0.25 else phase
            sweep = rng.choice([-1, 1]) * log_uniform(rng, 0.15, np.clip(100e6 / rate_hz, 1.5, 10))
            frequency = centre * max(abs(sweep), 1) + sweep * (ramp - 0.5)
            return oscillator(frequency) * np.clip((0.5 - np.abs(frequency)) * 20, 0, 1).astype(np.float32)
        case "hopper":
            hop = cycles(4e-6, 80e-6).astype(int)
            return oscillator(centre / 4 + rng.uniform(0.05, 0.4) * rng.uniform(-1, 1, hop[-1] + 1)[hop])
        case "modulated":
            chip = (n * log_uniform(rng, 0.02, 0.33)).astype(int)
            return rng.choice(np.array([-1, 1], np.float32), chip[-1] + 1)[chip] * phasor(centre * n)
        case "multitone":
            return phasor(np.outer(rng.uniform(-0.42, 0.42, int(log_uniform(rng, 1, 10))), n)).sum(axis=0)
        case "pulsed":
            carrier = (
                phasor(centre * n) if rng.random() < 0.6 else band_noise(count, centre, rng.uniform(0.2, 1.5), rng)
            )
            return carrier * (cycles(10e-6, 250e-6) % 1 < rng.uniform(0.08, 0.55))
        case "noise":
            return band_noise(count, centre, rng.uniform(0.08, 0.65), rng)
        case "unknown":
            return outlier(cycles(8e-6, 200e-6), rng)
    raise ValueError(f"no ideal jammer of class {label}")


def bursts(count: int, rng: np.random.Generator) -> np.ndarray:
    """Noise that comes and goes without rhythm: a few clicks, a few bursts or one long block."""
    added = np.zeros(count, np.complex64)
    most, shortest, longest, loudest_db = ((5, 3e-4, 5e-3, 25), (3, 5e-3, 0.15, 16), (1, 0.15, 0.75, 8))[
        rng.integers(3)
    ]
    for _ in range(rng.integers(1, most + 1)):
        length = max(int(count * log_uniform(rng, shortest, longest)), min(8, count))
        start = rng.integers(count - length + 1)
        burst = band_noise(fft.next_fast_len(length), rng.uniform(-0.4, 0.4), log_uniform(rng, 0.04, 2), rng)[:length]
        added[start : start + length] += at_power(burst, from_db(loudest_db - rng.uniform(0, 20)))
    return added


def gain_steps(count: int, rng: np.random.Generator) -> np.ndarray:
    """Power gain over time, with up to three jumps."""
    gain = np.ones(count, np.float32)
    for start in rng.integers(count, size=rng.integers(1, 4)):
        gain[start:] *= from_db(rng.uniform(-5, 5))
    return gain
