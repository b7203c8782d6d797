"""Textbook jammers, over all that a snapshot can tell apart. Real devices are left for the labels to teach.

Time is counted in samples and frequency in cycles per sample, so the band runs from -0.5 to 0.5 at any sample rate.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from common.seeds import log_uniform
from common.signals import oscillator, phasor, white_noise
from station.synthesis.outliers import outlier

Rng = np.random.Generator
FEWEST_PULSES = 3  # Fewer pulses of noise are like harmless bursts, unless they are loud.
BRIEF_PERIOD = 1000


def ideal_jammer(label: str, count: int, rng: Rng) -> np.ndarray:
    waveforms = {"chirp": _sweep, "hopper": _hops, "modulated": _keyed, "multitone": _tones, "pulsed": _pulses}
    return (waveforms | {"noise": _noise, "unknown": _outlier})[label](count, rng)


def _sweep(count: int, rng: Rng) -> np.ndarray:
    period, span = _sweep_size(count, rng)
    centre = _centre(rng) * max(span, 1 - 0.8 * span)
    span, ramp = span * rng.choice([-1, 1]), _ramp(rng)

    if period > BRIEF_PERIOD:  # It is heard while it lies in the band, as it does at some sample.
        phases = rng.random(64)
        heard = phases[np.argmin(np.maximum(np.abs(centre + span * ramp(phases)), 0.3))]
        frequency = centre + span * ramp((heard + (np.arange(count) - rng.integers(count)) / period) % 1)
        return oscillator(frequency) * np.clip((0.5 - np.abs(frequency)) * 20, 0, 1).astype(np.float32)
    # A quick sweep rings in the filter, so some whole periods are sampled fast, cut to the band, and repeated.
    periods, factor = int(BRIEF_PERIOD // period), int(2 * abs(centre) + abs(span)) + 2
    length = fft.next_fast_len(round(periods * period))
    frequency = centre + span * ramp((rng.random() + np.arange(length * factor) * (periods / length / factor)) % 1)
    frequency += np.rint(frequency.mean() * length) / length - frequency.mean()
    return np.resize(_decimated(oscillator(frequency / factor), length), count)


def _sweep_size(count: int, rng: Rng) -> tuple[float, float]:
    """Period and span. Most sweeps cross much of the band many times. The others are slow, narrow or very wide."""
    kind = rng.choice(["usual", "slow", "narrow", "wide"], p=[0.5, 0.15, 0.13, 0.22])
    period = log_uniform(rng, 5, 200) if rng.random() < 0.45 else log_uniform(rng, 40, count / 4)
    if kind == "wide":
        return period, log_uniform(rng, 1, np.clip(5000 / period, 4, 40))
    if kind == "slow":
        period = count * log_uniform(rng, 0.2, 100)
    narrowest = max(0.004, 2 / period, 0.002 * period / count)  # Any less, and it is a tone.
    usual = kind == "usual" or (kind == "slow" and rng.random() < 0.7)
    return period, max(rng.uniform(0.25, 1.05) if usual else log_uniform(rng, 0.004, 0.3), narrowest)


def _ramp(rng: Rng) -> Callable[[np.ndarray], np.ndarray]:
    """From the phase of a period to -0.5 ... 0.5: a sawtooth, perhaps bent or with a rest, a triangle or a sine."""
    shape = str(rng.choice(["sawtooth", "bent", "triangle", "sine"], p=[0.4, 0.22, 0.18, 0.2]))
    if shape == "sine":
        return lambda phase: np.cos(2 * np.pi * phase.astype(np.float32)).astype(float) / 2
    back = {"sawtooth": 1e-6, "bent": rng.uniform(1e-6, 0.25), "triangle": 0.5}[shape]
    bend, rest = (rng.uniform(-0.8, 0.8), max(rng.uniform(-0.4, 0.2), 0)) if shape == "bent" else (0, 0)

    def ramp(phase: np.ndarray) -> np.ndarray:
        straight = np.maximum(np.minimum((phase - rest) / (1 - back - rest), (1 - phase) / back), 0)
        return straight * (1 + bend * (1 - straight)) - 0.5

    return ramp


def _hops(count: int, rng: Rng) -> np.ndarray:
    dwell = log_uniform(rng, 6, count / 3) if rng.random() < 0.5 else log_uniform(rng, count / 250, count / 12) + 6
    hop = (rng.random() + np.arange(count) / dwell).astype(int)
    span = rng.uniform(0.3, 0.95) if rng.random() < 0.5 else log_uniform(rng, min(max(0.06, 5 / dwell), 0.6), 0.95)
    channels = np.linspace(-0.5, 0.5, int(log_uniform(rng, 5, 200)))
    visits = rng.choice(channels, hop[-1] + 1) if hop[-1] > 8 else np.resize(rng.permutation(channels), hop[-1] + 1)
    frequency = (_centre(rng) * (1 - span) + span * visits)[hop]
    return oscillator(frequency) if rng.random() < 0.7 else phasor(frequency * np.arange(count))


def _keyed(count: int, rng: Rng) -> np.ndarray:
    """BPSK, QPSK or a binary offset carrier, with square or smoothed chips."""
    rate = log_uniform(rng, 0.008, 1) if rng.random() < 0.9 else log_uniform(rng, 1, 3)
    factor = int(6 * rate) + 1
    chips = rng.random() + np.arange(count * factor) * (rate / factor)
    kind = rng.choice(["bpsk", "qpsk", "boc"], p=[0.6, 0.33, 0.07])
    symbols = np.array([1, -1, 1j, -1j], np.complex64)[: 4 if kind == "qpsk" else 2]
    code = rng.choice(symbols, int(chips[-1]) + 1)[chips.astype(int)]
    if kind == "boc" and rate < 0.25:
        code = np.where(chips % 1 < 0.5, code, -code)
    elif rng.random() < 0.25:
        code = _filtered(code, 0, rng.uniform(1, 2) * rate / factor, 6)
    carrier = phasor(rng.random() + _centre(rng) * max(1 - rate, 0.1) / factor * np.arange(count * factor))
    return _decimated(code * carrier, count) if factor > 1 else code * carrier


def _tones(count: int, rng: Rng) -> np.ndarray:
    """Scattered, close together, or evenly spaced. Many are made from their spectrum."""
    number = int(log_uniform(rng, *((1, 2), (2, 3), (3, 10), (10, 80))[rng.choice(4, p=[0.15, 0.35, 0.25, 0.25])]))
    closest = (1 if number <= 3 else 8) / min(count, 8192)  # Many that are closer still are narrow noise.
    span = rng.uniform(0.3, 0.85) if rng.random() < 0.5 else min(log_uniform(rng, closest, 0.05) * number, 0.8)
    places = np.linspace(-0.5, 0.5, number) if number > 1 and rng.random() < 0.5 else rng.uniform(-0.5, 0.5, number)
    places = places * span * (rng.random() < 0.85 or number > 1) + _centre(rng) * (1 - span)
    weights = phasor(rng.random(number) * (rng.random() < 0.9)) * rng.uniform(rng.choice([0.3, 0.99]), 1, number)
    spectrum = np.zeros(count, np.complex64)
    np.add.at(spectrum, np.rint(places * count).astype(int), weights)
    return fft.ifft(spectrum, norm="forward") * phasor(rng.random() / count * np.arange(count))


def _pulses(count: int, rng: Rng) -> np.ndarray:
    noisy = rng.random() < 0.4
    slow = rng.random() < (0.12 if noisy else 0.3)
    period = count * rng.uniform(1 / FEWEST_PULSES, 1.1) if slow else log_uniform(rng, 14, count / FEWEST_PULSES)
    duty = max(rng.uniform(0.08, 0.55) if rng.random() < 0.7 else log_uniform(rng, 0.01, 0.1), 5 / period)
    centre, n = _centre(rng), np.arange(count)
    carrier = _filtered(white_noise(count, rng), centre, log_uniform(rng, 0.1, 2), 8) if noisy else phasor(centre * n)
    within = ((n - rng.integers(count)) / period + duty / 2) % 1 / duty
    edge = log_uniform(rng, 0.002, 0.25)
    return carrier * np.clip(np.minimum(within, 1 - within) / edge, 0, 1).astype(np.float32)


def _noise(count: int, rng: Rng) -> np.ndarray:
    width = rng.uniform(0.08, 0.7) if rng.random() < 0.65 else log_uniform(rng, max(0.001, 6 / count), 0.1)
    return _filtered(white_noise(count, rng), _centre(rng), width, int(log_uniform(rng, 2, 40)))


def _outlier(count: int, rng: Rng) -> np.ndarray:
    return outlier(rng.random() + np.arange(count) / log_uniform(rng, min(150, count / 6), count / 5), rng)


def _centre(rng: Rng) -> float:
    return rng.uniform(-0.38, 0.38) * (rng.random() < 0.8)


def _filtered(iq: np.ndarray, centre: float, width: float, order: int) -> np.ndarray:
    beyond = np.minimum(
        np.abs(fft.fftfreq(len(iq)) - centre).astype(np.float32) * np.float32(2 / width), 10 ** (15 / order)
    )
    return fft.ifft(fft.fft(iq) / np.sqrt(1 + np.maximum(beyond, 10 ** (-4 / order)) ** (2 * order)))


def _decimated(iq: np.ndarray, length: int) -> np.ndarray:
    """Without aliasing."""
    spectrum = fft.fft(iq)
    return fft.ifft(np.concatenate([spectrum[: (length + 1) // 2], spectrum[-(length // 2) :]]))
