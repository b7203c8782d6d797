"""What power against time and frequency cannot show: the signal's phase, its envelope, and its finest lines.

BPSK and noise have like spectra, but BPSK squared is a tone. A slow sweep looks like a tone, but turns into another
when it is mixed with its own past. Every detail is about 0 for noise, and about 1 where it is plain.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

SQUARED_LINE = 3  # its place among the details
MOST_SAMPLES = 2**13
FAINTEST_LINE = 0.004  # as a share of the power: noise alone stays below it
NEIGHBOURS, LINE_HEIGHT = 64, 14  # A line has so many times the power that is usual among so many bins.
ENVELOPE_SAMPLES, PAUSE = 8, 0.2  # A pause is so many samples under that share of the mean power.


def details(iq: np.ndarray) -> np.ndarray:
    """(snapshots, DETAILS) from `iq` (snapshots, samples), which has no DC offset."""
    length = min(MOST_SAMPLES, iq.shape[1] // 256 * 256)
    x = _unit(iq[:, :length])
    envelope, squared = _power(x), x * x
    spectrum, beats = _spectrum(x), _spectrum(envelope - 1, real=True)
    drift = _spectrum(_unit(x[:, length // 4 :] * x[:, : -length // 4].conj()))
    turns = _unit(x * np.roll(x, 2, axis=1).conj())
    wobble = _spectrum(turns - turns.mean(axis=1, keepdims=True))

    pauses = envelope.reshape(len(x), -1, ENVELOPE_SAMPLES) @ np.ones(ENVELOPE_SAMPLES, np.float32)
    found = [
        _plainness(spectrum),
        np.vecdot(spectrum, _heights(spectrum) > LINE_HEIGHT),
        np.log(np.maximum(length / 2 * np.einsum("nf,nf->n", spectrum, spectrum), 1)) / 7,
        _plainness(_spectrum(_unit(squared))),
        _sharpness(_spectrum(squared * squared / (envelope + 0.1))),
        np.log(np.einsum("nt,nt->n", envelope, envelope) / length + 1e-3) / np.log(2) - 1,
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
    return np.log(np.maximum(_heights(spectrum).max(axis=1) / LINE_HEIGHT, 1)) / 3


def _heights(spectrum: np.ndarray) -> np.ndarray:
    blocks = spectrum.reshape(len(spectrum), -1, NEIGHBOURS)
    usual = np.square(np.sqrt(blocks) @ np.full((NEIGHBOURS, 1), 1 / NEIGHBOURS, np.float32))
    return (blocks / (usual + 1e-9)).reshape(spectrum.shape)


def _spectrum(series: np.ndarray, real: bool = False) -> np.ndarray:
    """It adds up to the mean power of `series`."""
    return _power((fft.rfft if real else fft.fft)(series * _window(series.shape[1]), overwrite_x=True))


@lru_cache(8)
def _window(length: int) -> np.ndarray:
    sine = np.sin(np.pi * (np.arange(length) + 0.5) / length)
    return (sine / np.sqrt(length * sine @ sine)).astype(np.float32)


def _unit(series: np.ndarray) -> np.ndarray:
    parts = np.ascontiguousarray(series).view(np.float32)
    return (parts / np.sqrt(np.vecdot(parts, parts)[:, None] / series.shape[1] + 1e-30)).view(np.complex64)


def _power(series: np.ndarray) -> np.ndarray:
    squares = np.square(series.view(np.float32))
    return squares[:, ::2] + squares[:, 1::2]
