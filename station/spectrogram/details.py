"""What power against time and frequency cannot show: the signal's phase, its envelope, and its finest lines.

BPSK and noise have like spectra, but BPSK squared is a tone. A slow sweep looks like a tone, but turns into another
when it is mixed with its own past. Every detail is about 0 for noise, and about 1 where it is plain.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from station.spectrogram.fourier import LONG_SAMPLES, power_of, row_power

SQUARED_LINE = 3  # its place among the details
MOST_SAMPLES = 2**13
FAINTEST_LINE = 0.004  # as a share of the power: noise alone stays below it
NEIGHBOURS, LINE_HEIGHT = 64, 14  # A line has so many times the power that is usual among so many bins.
ENVELOPE_SAMPLES, PAUSE = 8, 0.2  # A pause is so many samples under that share of the mean power.


def details(iq: np.ndarray) -> np.ndarray:
    """(snapshots, DETAILS) from `iq` (snapshots, samples), which has no DC offset."""
    length = min(MOST_SAMPLES, iq.shape[1] // 256 * 256)

    def spectrum_of(series: np.ndarray) -> np.ndarray:
        """It adds up to the mean power of `series`."""
        return row_power(series, _window(series.shape[1]), iq.shape[1] >= LONG_SAMPLES)

    x = _unit(iq[:, :length].copy())
    envelope, squared, back = power_of(x), x * x, x.conj()
    spectrum, beats = spectrum_of(x), spectrum_of(envelope - 1)
    fourth = spectrum_of(squared * squared * (1 / (envelope + 0.1)))
    drift = spectrum_of(_unit(x[:, length // 4 :] * back[:, : -length // 4]))
    turns = _unit(x * np.roll(back, 2, axis=1))
    turns -= turns.mean(axis=1, keepdims=True)
    wobble = spectrum_of(turns)

    pauses = envelope.reshape(len(x), -1, ENVELOPE_SAMPLES) @ np.ones(ENVELOPE_SAMPLES, np.float32)
    lines = spectrum.reshape(len(x), -1, NEIGHBOURS) > LINE_HEIGHT * _usual(spectrum)[..., None]
    found = [
        _plainness(spectrum),
        np.vecdot(spectrum, lines.reshape(spectrum.shape)),
        np.log(np.maximum(length / 2 * np.vecdot(spectrum, spectrum), 1)) / 7,
        _plainness(spectrum_of(_unit(squared))),
        _sharpness(fourth),
        np.log(np.vecdot(envelope, envelope) / length + 1e-3) / np.log(2) - 1,
        _plainness(beats),
        (pauses < PAUSE * ENVELOPE_SAMPLES).mean(axis=1) * 2,
        _plainness(drift[:, :1]),
        _plainness(drift[:, 2:-1]),
        _plainness(wobble),
        _sharpness(wobble),
        _sharpness(beats[:, 1:]),
        _plainness(wobble) * np.abs(fft.fftfreq(length)[wobble.argmax(axis=1)]) ** 0.25,
    ]
    return np.clip(np.stack(found, axis=1), -1, 2)


def _plainness(spectrum: np.ndarray) -> np.ndarray:
    """The strongest line's share of the power, on a log scale from 0 to 1."""
    return np.log(np.maximum(spectrum.max(axis=1) / FAINTEST_LINE, 1)) / -np.log(FAINTEST_LINE)


def _sharpness(spectrum: np.ndarray) -> np.ndarray:
    """How far the sharpest line stands above its neighbours, however faint it is."""
    highest = np.maximum.reduceat(spectrum, np.arange(0, spectrum.shape[1], NEIGHBOURS), axis=1)
    return np.log(np.maximum((highest / _usual(spectrum)).max(axis=1) / LINE_HEIGHT, 1)) / 3


def _usual(spectrum: np.ndarray) -> np.ndarray:
    """The power in each block of NEIGHBOURS, which one line in it hardly raises."""
    blocks = np.sqrt(spectrum).reshape(len(spectrum), -1, NEIGHBOURS)
    return np.square(blocks @ np.full(NEIGHBOURS, 1 / NEIGHBOURS, np.float32)) + 1e-9


@lru_cache(8)
def _window(length: int) -> np.ndarray:
    sine = np.sin(np.pi * (np.arange(length) + 0.5) / length)
    return (sine / np.sqrt(length * sine @ sine)).astype(np.float32)


def _unit(series: np.ndarray) -> np.ndarray:
    """Scaled in place to a mean power of 1."""
    parts = series.view(np.float32)
    parts *= 1 / np.sqrt(np.vecdot(parts, parts)[:, None] / series.shape[1] + 1e-30)
    return series
