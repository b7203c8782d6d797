"""The few pieces of signal arithmetic that every waveform is made from."""

import numpy as np
from scipy import fft


def phasor(cycles: np.ndarray) -> np.ndarray:
    """exp(2 pi j cycles) as complex64. Whole turns go first, so that single precision is enough."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    wave = np.empty(angle.shape, np.complex64)
    wave.real, wave.imag = np.cos(angle), np.sin(angle)
    return wave


def oscillator(cycles_per_sample: np.ndarray) -> np.ndarray:
    """A unit carrier that follows the given frequency. Phase is the integral of frequency."""
    return phasor(np.cumsum(cycles_per_sample))


def white_noise(count: int, rng: np.random.Generator) -> np.ndarray:
    """Circular Gaussian noise of unit power."""
    return rng.standard_normal(2 * count, np.float32).view(np.complex64) * np.float32(0.5**0.5)


def band_noise(count: int, centre: float, width: float, rng: np.random.Generator) -> np.ndarray:
    """What an ideal band-pass leaves of white noise. Frequencies are in cycles per sample."""
    return fft.ifft(white_noise(count, rng) * (np.abs(fft.fftfreq(count) - centre) < width / 2), norm="ortho")


def power(iq: np.ndarray) -> float:
    return float(np.mean(iq.real**2 + iq.imag**2))


def at_power(iq: np.ndarray, wanted: float) -> np.ndarray:
    """`iq` scaled to a mean power. Silence stays silence."""
    return iq * np.float32(np.sqrt(wanted / (power(iq) or 1)))


def from_db(decibels: float) -> float:
    return float(10 ** (decibels / 10))
