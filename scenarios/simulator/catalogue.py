"""Which jammers exist, and with what spread.

The sweepers follow the L1 devices measured for Jammertest (github.com/NPRA/jammertest-plan, `equipment.json`, MIT).
That list has only a few test units of the other classes, so their ranges are our own widening of those units.
"""

from typing import NamedTuple

import numpy as np

from common.seeds import log_uniform
from scenarios.simulator.jammers import L1_HZ, Bpsk, Chirp, Hopper, Jammer, Mixed, Noise, Pulses, Shape, Together, Tones


class Family(NamedTuple):
    share: float
    center_mhz: tuple[float, float]
    sweep_mhz: tuple[float, float]
    period_us: tuple[float, float]
    shape: Shape = "sawtooth"
    dwell: float = 0


SWEEPERS = {
    "lighter, one antenna": Family(0.2, (1577, 1583), (30, 40), (22, 38)),
    "lighter, two antennas": Family(0.1, (1581, 1587), (85, 93), (41, 47), dwell=0.1),
    "USB stick": Family(0.1, (1590, 1600), (70, 80), (5, 8)),
    "handheld": Family(0.25, (1575, 1582), (19, 31), (6, 13)),
    "handheld, below L1": Family(0.03, (1547, 1549), (101, 105), (8.6, 9)),
    "handheld, above L1": Family(0.02, (1619, 1621), (88, 92), (5.8, 6)),
    "handheld, multiband": Family(0.08, (1592, 1596), (74, 81), (10, 11), "triangle"),
    "fixed": Family(0.07, (1589, 1593), (67, 74), (6.2, 6.5), "sine"),
    "narrow, not measured": Family(0.15, (1574.5, 1576.5), (2, 19), (6, 100)),
}
NEAREST_CLASS = {
    "staircase": "chirp",
    "twin-band": "noise",
    "pulsed-comb": "pulsed",
    "crossed": "chirp",
    "hopping-band": "hopper",
    "swept-comb": "multitone",
}


def draw_jammer(label: str, band_hz: float, rng: np.random.Generator) -> Jammer:
    """One device of a class. All but the sweepers are tuned to fall inside a receiver's `band_hz`."""
    offset_hz = rng.uniform(-0.3, 0.3) * band_hz * (rng.random() < 0.7)
    match label:
        case "chirp":
            return _sweeper(rng)
        case "hopper":
            span_hz = np.clip(rng.uniform(0.15, 0.9) * band_hz, 1e6, None)
            dwell_s = log_uniform(rng, 5e-6, 60e-6)
            return Hopper(offset_hz / 3, span_hz, dwell_s, int(rng.integers(5, 50)), rng.uniform(0, 0.1))
        case "modulated":
            chip_rates_hz = [rate for rate in (0.511e6, 1.023e6, 2.046e6, 5.115e6, 10.23e6) if rate < band_hz / 3]
            return Bpsk(offset_hz, rng.choice(chip_rates_hz[-3:] or [0.511e6]), rng.uniform(0, 0.03))
        case "multitone":
            return _tones(int(rng.choice([1, 1, 2, 3, 4, 5, 7, 9])), band_hz, rng)
        case "pulsed":
            wide = Noise(offset_hz, rng.uniform(0.2, 1.2) * band_hz)
            source = wide if rng.random() < 0.4 else Tones((offset_hz,), (1,))
            return Pulses(source, log_uniform(rng, 15e-6, 200e-6), rng.uniform(0.08, 0.5), rng.uniform(0.01, 0.2))
        case "noise":
            return Noise(offset_hz, rng.uniform(0.1, 0.65) * band_hz, int(rng.integers(4, 12)))
    return _invented(label, band_hz, rng)


def _invented(label: str, band_hz: float, rng: np.random.Generator) -> Jammer:
    """Types that neither the indoor station nor the injector knows."""
    offset_hz, span_hz = rng.uniform(-0.08, 0.08) * band_hz, rng.uniform(0.5, 0.8) * band_hz
    period_s = log_uniform(rng, 15e-6, 60e-6)
    match label:
        case "staircase":
            return Chirp(offset_hz, span_hz, period_s, "staircase")
        case "twin-band":
            return Together(tuple(Noise(offset_hz + side * span_hz / 2.5, span_hz / 4) for side in (-1, 1)))
        case "pulsed-comb":
            teeth = offset_hz + np.linspace(-0.5, 0.5, rng.integers(3, 5)) * span_hz
            return Pulses(Tones(tuple(teeth), (1,) * len(teeth)), 2 * period_s, rng.uniform(0.3, 0.5))
        case "crossed":
            return Together(tuple(Chirp(offset_hz, way * span_hz, period_s) for way in (-1, 1)))
        case "hopping-band":
            hopper = Hopper(offset_hz, span_hz * 0.8, 2 * period_s, int(rng.integers(4, 9)))
            return Mixed(hopper, Noise(0, span_hz / 5))
        case "swept-comb":
            teeth = np.linspace(-0.35, 0.35, 3) * span_hz
            return Mixed(Chirp(offset_hz, span_hz / 3.5, period_s, "sine"), Tones(tuple(teeth), (1, 1, 1)))
    raise ValueError(f"no device of class {label}")


def _sweeper(rng: np.random.Generator) -> Chirp:
    families = list(SWEEPERS.values())
    family = families[rng.choice(len(families), p=[family.share for family in families])]
    return Chirp(
        offset_hz=rng.uniform(*family.center_mhz) * 1e6 - L1_HZ,
        sweep_hz=rng.uniform(*family.sweep_mhz) * 1e6,
        period_s=log_uniform(rng, *family.period_us) * 1e-6,
        shape=family.shape,
        bend=rng.uniform(0, 1.5),
        flyback=rng.uniform(0.01, 0.2),
        drift=rng.normal(0, 1e-3),
        ripple=rng.uniform(-0.6, 0.6),
        dwell=family.dwell,
    )


def _tones(count: int, band_hz: float, rng: np.random.Generator) -> Tones:
    comb = np.linspace(-1, 1, count) * rng.uniform(0.1, 0.4) + rng.uniform(-0.05, 0.05)
    places = comb if rng.random() < 0.5 else rng.uniform(-0.45, 0.45, count)
    return Tones(tuple(places * band_hz), tuple(rng.uniform(0.5, 1, count)), log_uniform(rng, 10, 3e3))
