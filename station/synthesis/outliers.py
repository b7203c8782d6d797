"""Jammers of no class: a few strokes, drawn at random on the plane of time and frequency, and repeated.

A network that has met only known classes is sure of itself on anything. Outliers are spread thinly over all that a
jammer could look like, so a known class wins wherever it has examples, and `unknown` wins everywhere else.
"""

import numpy as np

from common.seeds import log_uniform
from common.signals import at_power, band_noise, oscillator

MOST_STROKES = 5


def outlier(periods: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`periods` counts the repetitions up to each sample. Frequencies are in cycles per sample."""
    strokes = int(log_uniform(rng, 2, MOST_STROKES + 1))

    def trait(chance: float, low: float, high: float) -> np.ndarray:
        """One for each stroke, or 0 where it lacks the trait. The strokes of one device are mostly alike."""
        draws = 1 if rng.random() < 0.7 else strokes
        return np.resize(rng.uniform(low, high, draws) * (rng.random(draws) < chance), strokes)

    pause, slope, wave, width = (
        trait(0.55, 0.4, 0.85),
        trait(0.4, 0.2, 0.8),
        trait(0.15, 0.04, 0.2),
        trait(0.3, 0.03, 0.2),
    )
    if not (pause.any() or slope.any() or wave.any() or width.any()):  # That would be a multitone.
        width += rng.uniform(0.06, 0.45 / strokes + 0.03)
    slope *= rng.choice([-1, 1], strokes)
    slots = (rng.permutation(strokes) + rng.uniform(0.35, 0.65, strokes)) / strokes - 0.5
    centre = slots * rng.uniform(0.6, 0.95) * (1 - np.abs(slope))
    start = (np.zeros(strokes), np.arange(strokes) / strokes, rng.random(strokes))[rng.integers(3)]

    total = np.zeros(len(periods), np.complex64)
    for stroke in range(strokes):
        along = (periods - start[stroke]) % 1 / (1 - pause[stroke])
        bent = wave[stroke] * np.sin(2 * np.pi * rng.integers(1, 4) * along.astype(np.float32))
        carrier = oscillator(centre[stroke] + slope[stroke] * (along - 0.5) + bent) * (along < 1)
        if width[stroke]:
            carrier *= at_power(band_noise(len(periods), 0, width[stroke], rng), 1)
        total += carrier * np.float32(rng.uniform(0.6, 1))
    return total
