"""Jammers of no class: a few strokes, drawn at random on the plane of time and frequency, and repeated.

A network that has met only known classes is sure of itself on anything. Outliers are spread thinly over all that a
jammer could look like, so a known class wins wherever it has examples, and `unknown` wins everywhere else.
"""

import numpy as np

from common.signals import at_power, band_noise, oscillator

MOST_STROKES = 5


def outlier(periods: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`periods` counts the repetitions up to each sample. Frequencies are in cycles per sample."""
    strokes = int(rng.integers(2, MOST_STROKES + 1))

    traits = rng.choice(["pause", "turns", "slope", "wave", "width"], rng.choice([1, 1, 2, 2, 3]), replace=False)

    def trait(name: str, low: float, high: float) -> np.ndarray:
        """One for each stroke, or 0 where the device lacks the trait. Its strokes are mostly alike."""
        return np.resize(rng.uniform(low, high, 1 if rng.random() < 0.7 else strokes), strokes) * (name in traits)

    pause, wave, width = (
        trait("pause", 0.4, 0.85),
        trait("wave", 0.04, 0.15),
        trait("width", 0.05, 0.45 / strokes + 0.03),
    )
    slope = trait("slope", 0.2, 0.8) * rng.choice([-1, 1], strokes)
    order = np.arange(strokes) if rng.random() < 0.5 else rng.permutation(strokes)
    slots = ((order + rng.uniform(0.35, 0.65, strokes)) / strokes - 0.5) * rng.uniform(0.6, 0.95)
    start = rng.random(strokes) * (rng.random() < 0.3)
    if (slope > 0).all() or (slope < 0).all():  # Parallel ramps would be a sawtooth, unless they keep apart.
        slope, start = slope / strokes, 0 * start
    elif "turns" in traits:
        pause, start = np.full(strokes, 1 - 1 / strokes), np.arange(strokes) / strokes
    centre, bends = (
        slots * (1 - np.abs(slope)),
        np.resize(rng.choice([1, 1, 1, 2, 3], rng.choice([1, 1, strokes])), strokes),
    )

    total = np.zeros(len(periods), np.complex64)
    for stroke in range(strokes):
        along = (periods - start[stroke]) % 1 / (1 - pause[stroke])
        bent = wave[stroke] * np.sin(2 * np.pi * bends[stroke] * along.astype(np.float32))
        carrier = oscillator(centre[stroke] + slope[stroke] * (along - 0.5) + bent) * (along < 1)
        if width[stroke]:
            carrier *= at_power(band_noise(len(periods), 0, width[stroke], rng), 1)
        total += carrier * np.float32(rng.uniform(0.6, 1))
    return total
