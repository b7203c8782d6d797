"""What happens to a snapshot without making it a jammer's: bursts, gain steps, and a coarse converter."""

import numpy as np
from scipy import fft

from common.seeds import log_uniform
from common.signals import at_power, band_noise, from_db, phasor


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


def converted(iq: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Through a converter of 1 to 4 bits behind gain control, or through a fine one that is overdriven."""
    parts, top = at_power(iq, 2).astype(np.complex64).view(np.float32), int(rng.choice([1, 1, 2, 2, 4, 8, 128, 128]))
    full_scale = log_uniform(rng, 0.1, 1.5) if top == 128 else rng.uniform(1.5, 3.5)
    return (np.clip(np.floor(parts * (top / full_scale)), -top, top - 1) + 0.5).astype(np.float32).view(np.complex64)


def other_receiver(iq: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Clean sky as another receiver might give it: narrower, with spurs and a mirror image, and perhaps few bits."""
    inside = np.abs(fft.fftfreq(len(iq))) < rng.uniform(0.12, 0.7)
    iq = at_power(fft.ifft(fft.fft(iq) * (inside + np.float32(0.1))), 1)
    for _ in range(rng.integers(5)):
        iq += phasor(rng.uniform(-0.5, 0.5) * np.arange(len(iq))) * from_db(rng.uniform(-25, -6)) ** 0.5
    iq += log_uniform(rng, 0.005, 0.15) * iq.conj()
    return converted(iq, rng) if rng.random() < 0.6 else iq
