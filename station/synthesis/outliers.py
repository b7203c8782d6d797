"""Jammers of no class: a few strokes, drawn at random on the plane of time and frequency, and repeated.

A network that has met only known classes is sure of itself on anything. Outliers are spread thinly over all that a
jammer could look like, so a known class wins wherever it has examples, and `unknown` wins everywhere else.
"""

import numpy as np

from common.signals import at_power, band_noise, oscillator

MOST_STROKES, MOST_BANDS = 4, 3  # More would run together, as pulses of noise do.


def outlier(periods: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`periods` counts the repetitions up to each sample. Frequencies are in cycles per sample."""
    traits = rng.choice(["pause", "turns", "slope", "wave", "width"], rng.choice([1, 1, 2, 2, 3]), replace=False)
    strokes = int(rng.integers(2, 1 + (MOST_BANDS if "width" in traits else MOST_STROKES)))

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
    slots = ((order + 0.5 + rng.uniform(-0.15, 0.15, strokes) * rng.integers(2)) / strokes - 0.5) * rng.uniform(
        0.6, 0.95
    )
    start = rng.random(strokes) * (rng.random() < 0.3 and not slope.any())
    if strokes == 2:
        slope[1] = -np.sign(slope[0]) * abs(slope[1])
    if (slope > 0).all() or (slope < 0).all():  # Parallel ramps would be a sawtooth, unless they keep apart.
        slope, start = slope / strokes, 0 * start
    elif "turns" in traits and strokes > 2 and not (slope.any() or wave.any()):  # Those in turn would be a sweep.
        pause, start = np.full(strokes, 1 - 1 / strokes), np.arange(strokes) / strokes
    if not (pause.any() or slope.any() or wave.any() or width.any()):  # That would be a multitone.
        pause += rng.uniform(0.4, 0.85)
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
