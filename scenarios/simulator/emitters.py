"""A site's own harmless emitter. It looks like a jammer, and only the station's `none` labels say that it is none."""

from dataclasses import dataclass

import numpy as np

from common.signals import phasor
from scenarios.simulator.jammers import Hopper, Jammer, Tones

DME_PULSE_S, DME_PAIR_S = 3.5e-6, 12e-6  # a pulse's width at half its amplitude, and the time between the two


@dataclass(frozen=True)
class Dme:
    """An aviation beacon: pairs of Gaussian pulses, at random times."""

    offset_hz: float
    pairs_per_s: float

    @property
    def reach_hz(self) -> float:
        return abs(self.offset_hz) + 1 / DME_PULSE_S

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        time_s = np.arange(count) / rate_hz
        firsts_s = rng.uniform(0, time_s[-1], rng.poisson(self.pairs_per_s * time_s[-1]) + 1)
        widths = (time_s - np.append(firsts_s, firsts_s + DME_PAIR_S)[:, None]) / DME_PULSE_S
        return np.exp2(-4 * np.minimum(widths**2, 20)).sum(axis=0) * phasor(self.offset_hz * time_s)


@dataclass(frozen=True)
class Emitter:
    source: Jammer
    share: float  # of the snapshots
    level_db: float  # over the thermal noise


def draw_emitter(band_hz: float, rng: np.random.Generator) -> Emitter:
    """A beacon, a spur of some nearby equipment, or a telemetry link that keys between two frequencies."""
    offset_hz = rng.choice([-1, 1]) * rng.uniform(0.08, 0.4) * band_hz
    telemetry = Hopper(offset_hz, rng.uniform(0.01, 0.04) * band_hz, rng.uniform(20e-6, 100e-6), channels=2)
    sources: list[Jammer] = [Dme(offset_hz, rng.uniform(5e3, 20e3)), Tones((offset_hz,), (1,), 100), telemetry]
    return Emitter(sources[rng.integers(len(sources))], rng.uniform(0.2, 0.5), rng.uniform(-8, 2))
