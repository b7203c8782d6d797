"""A jammer's power, band and sweep period, from one snapshot.

Gain control hides how loud a snapshot is, so the noise is found inside it: a jammer that sweeps, hops or pulses leaves
every frequency free for some of the time, and a steady one leaves some frequencies free.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from common.model.front_end import ROWS
from common.signals import from_db
from common.signals import power as mean_power
from station.events.profile import GAIN_DB
from station.floor import plausible_floor
from station.spectrogram import ZOOM, frame_power
from station.spectrogram.folding import CLEAR, repetition

MOST_SAMPLES = 2**16
SHORT, FINE = 16, 512  # FFT lengths, beside ROWS
QUIET_SHARE = 0.2  # of the time, in which a frequency is taken to be free
FREE = 1.5  # times the quietest frequencies' level
OCCUPIED = 0.98  # of the jammer's power lies within its band
SKIRTS = 0.1  # Below this share of its typical level lies what a coarse converter makes of it.
SIGMAS = 6
MOST_PULLED = 1e4


@dataclass(frozen=True, slots=True)
class Measurement:
    jnr_db: float | None
    band: tuple[float, float] | None  # edges, as shares of the sampled band from its centre
    period_samples: float | None


def measure(
    snapshot: np.ndarray, floor_db: np.ndarray | None, level_db: float | None = None, dc: complex | None = None
) -> Measurement:
    """`snapshot` is IQ or linear power (frequencies, times). The rest is what is known of the receiver without it."""
    if snapshot.ndim == 1:
        iq = snapshot[:MOST_SAMPLES] - (snapshot.mean() if dc is None else dc)
        level = mean_power(iq)
        iq /= np.abs(iq).max() + 1e-30
        power, period = frame_power(iq[None], FINE, FINE // 2)[0], _period(iq)
        quiet = [_quiet(iq, length) for length in (ROWS, SHORT)]
    else:
        power, period, level = snapshot / snapshot.max(), None, float(snapshot.mean())
        quiet = [_resampled(power.mean(axis=1), ROWS)]
    shape = _own_shape(quiet[0]) if floor_db is None else 10 ** (floor_db / 10)
    spectrum = power.mean(axis=1)
    noise = _resampled(shape, len(spectrum)) * min(_level(each, _resampled(shape, len(each))) for each in quiet)
    # A level that has risen shows a fixed gain. Unless the jammer has clearly pulled that down, it gives the noise.
    if level_db is not None and (rise := level / from_db(level_db)) > from_db(GAIN_DB):
        by_level = spectrum.sum() / rise / noise.sum()
        noise *= 1 if 1.5 < by_level < MOST_PULLED and dc is None else by_level
    jnr = spectrum.sum() / noise.sum() - 1
    return Measurement(float(10 * np.log10(jnr)) if jnr > 0 else None, _band(spectrum, noise, power.shape[1]), period)


def _quiet(iq: np.ndarray, length: int) -> np.ndarray:
    """The noise at each frequency. Its power is exponential, with the quantile q at -ln(1 - q) times the mean."""
    power = frame_power(iq[None], length, length // 2)[0]
    return np.quantile(power, QUIET_SHARE, axis=1) / -np.log1p(-QUIET_SHARE) + 1e-20


def _own_shape(quiet: np.ndarray) -> np.ndarray:
    """For an unknown receiver: what stands too high to be its own is put down to the passband around it."""
    quiet_db = 10 * np.log10(quiet + 1e-20)
    plausible_db = plausible_floor(quiet_db)[ZOOM]
    too_high = ndimage.binary_dilation(plausible_db < quiet_db)
    passband_db = np.interp(np.arange(ROWS), np.flatnonzero(~too_high), quiet_db[~too_high])
    return 10 ** (np.minimum(passband_db, np.where(too_high, plausible_db, np.inf)) / 10)


def _level(quiet: np.ndarray, shape: np.ndarray) -> float:
    """The gain by which `shape` fits the free frequencies of the passband."""
    gains = (quiet / shape)[shape >= np.quantile(shape, 0.75) / 4]
    return float(gains[gains <= FREE * np.quantile(gains, 0.2)].mean())


def _band(spectrum: np.ndarray, noise: np.ndarray, frames: int) -> tuple[float, float] | None:
    """The occupied band of all that stands clear of the noise, as a line or as a hump."""
    ratio, deviation = spectrum / noise - 1, frames**-0.5
    clear = (ratio > SIGMAS * deviation) | (ndimage.uniform_filter1d(ratio, 15) > SIGMAS * deviation / 2.5)
    excess = np.maximum(spectrum - noise, 0) * clear
    if not excess.any():
        return None
    typical = np.quantile(excess, 0.5, weights=excess, method="inverted_cdf")
    running = np.cumsum([0, *excess * (excess > SKIRTS * typical)])
    edges = np.interp([(1 - OCCUPIED) / 2, (1 + OCCUPIED) / 2], running / running[-1], np.arange(len(running)) - 0.5)
    low, high = edges / len(spectrum) - 0.5
    return float(low), float(high)


def _period(iq: np.ndarray) -> float | None:
    hop = max(len(iq) // 8192, 2)
    amplitude = np.sqrt(frame_power(iq[None], SHORT, hop))
    rate, prominence = repetition(amplitude - amplitude.mean(axis=2, keepdims=True))
    return float(hop / rate[0]) if prominence[0] > 2 * CLEAR else None


def _resampled(spectrum: np.ndarray, length: int) -> np.ndarray:
    """Both have DC at half their length."""
    smooth = ndimage.uniform_filter1d(spectrum, len(spectrum) // length | 1, mode="wrap")
    return np.interp(np.arange(length) / length, np.arange(len(spectrum)) / len(spectrum), smooth, period=1)
