"""New examples from a station's own clean snapshots. Interference adds to the background, so we add some."""

import numpy as np
from scipy import fft, ndimage

from common.classes import CLASSES, NONE, UNKNOWN
from common.seeds import log_uniform
from common.signals import at_power, from_db, power
from station.spectrogram import frame_power
from station.synthesis.clutter import bursts, converted, gain_steps
from station.synthesis.jammers import ideal_jammer

JNR_DB = (-13, -7, 35)  # lowest, commonest, highest
OUTLIER_JNR_DB = (-2, 6, 35)  # A fainter jammer could not show that it is odd.
WANDER_GRAINS = (0.01, 0.12)
FADING_GRAINS = (0.05, 3)  # the strength of a slow change, in units of the background's own speckle
FLASH_GAIN = 10  # What lasts one column must be this much stronger to be seen.
COMB_SHARE = 0.35  # A long FFT shows whatever repeats quickly as a comb.
LOUD_SHARE, LOUD_JNR_DB = 0.3, (5, 45)
USUAL_SAMPLES = 20_000  # A shorter snapshot cannot show as faint a jammer.
SECOND_SHARE, SECOND_DB = 0.18, (-9, 0)  # of jammers have a weaker one of another class beside them
SECONDS = (*CLASSES[1:], *["chirp", "multitone"] * 3)
CONVERTED_SHARE, CONVERTED_JNR_DB = 0.4, 5  # of the jammers above that JNR meet a coarse or overdriven converter


def inject(
    background: np.ndarray,
    floor_db: np.ndarray,
    label: str,
    harmless: bool,
    rng: np.random.Generator,
    jnr_db: float | None = None,
) -> np.ndarray:
    """`background`, IQ or linear power, with a jammer of class `label` and perhaps harmless effects."""
    is_iq = background.ndim == 1
    bins = len(background)
    hop = max(bins // 2, 1)
    count = bins if is_iq else max(bins + hop * (background.shape[1] - 1), 256)

    added = bursts(count, rng) if harmless and rng.random() < 0.8 else np.zeros(count, np.complex64)
    if jnr_db is None:
        jnr_db = -np.inf if label == NONE else _jnr_db(label, count, rng)
    if label != NONE:
        added += at_power(ideal_jammer(label, count, rng), from_db(jnr_db))
    if label not in (NONE, UNKNOWN) and rng.random() < SECOND_SHARE:
        second = ideal_jammer(str(rng.choice([name for name in SECONDS if name != label])), count, rng)
        added += at_power(second, from_db(jnr_db + rng.uniform(*SECOND_DB)))
    gain = gain_steps(background.shape[-1], rng) if harmless and rng.random() < 0.4 else np.float32(1)

    passband = _passband(floor_db)
    if not is_iq:
        scale = _stretched(passband * background.mean(), bins)[:, None]
        return (background + frame_power(added[None], bins, hop)[0, :, : background.shape[1]] * scale) * gain
    background = background - background.mean()
    scale = fft.ifftshift(_stretched(np.sqrt(passband * power(background)), bins))
    iq = (background + fft.ifft(fft.fft(added) * scale)) * np.sqrt(gain)
    return converted(iq, rng) if jnr_db > CONVERTED_JNR_DB and rng.random() < CONVERTED_SHARE else iq


def _jnr_db(label: str, count: int, rng: np.random.Generator) -> float:
    lowest, commonest, highest = OUTLIER_JNR_DB if label == UNKNOWN else JNR_DB
    handicap = max(5 * np.log10(USUAL_SAMPLES / count), 0)
    loud = rng.random() < LOUD_SHARE / (3 if label == UNKNOWN else 1)
    return rng.uniform(*LOUD_JNR_DB) if loud else rng.triangular(lowest, commonest, highest) + handicap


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
