"""What happens beside a road without being a jammer: phones, radios, ignition sparks and gain steps."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from common.seeds import log_uniform
from common.signals import at_power, from_db, white_noise
from scenarios.simulator.emitters import Emitter
from scenarios.simulator.jammers import Noise


@dataclass(frozen=True)
class Roadside:
    """The habits of one site. Each `_share` is the share of snapshots that show the effect."""

    burst_share: float = 0
    block_share: float = 0
    spark_share: float = 0
    step_share: float = 0
    block_offset: float = 0  # where the site's one busy neighbour transmits, as a share of the sampled band
    block_width: float = 0.2
    emitter: Emitter | None = None

    def clutter(self, count: int, rate_hz: float, rng: np.random.Generator, emitting: bool | None = None) -> np.ndarray:
        """Harmless emissions, relative to the thermal noise. Unless `emitting` says, the emitter is on by chance."""
        clutter = np.zeros(count, np.complex64)

        def add(source: np.ndarray, level_db: float) -> None:
            start = rng.integers(count - len(source) + 1)
            edges = signal.windows.tukey(len(source), 0.05).astype(np.float32)
            clutter[start : start + len(source)] += at_power(source, from_db(level_db)) * edges

        if rng.random() < self.burst_share:
            for _ in range(rng.integers(1, 4)):
                phone = Noise(rng.uniform(-0.4, 0.4) * rate_hz, log_uniform(rng, 0.03, 0.8) * rate_hz)
                add(phone.emit(int(count * log_uniform(rng, 0.01, 0.15)), rate_hz, rng), rng.uniform(-5, 12))
        if rng.random() < self.block_share:
            neighbour = Noise(self.block_offset * rate_hz, self.block_width * rate_hz, order=12)
            add(neighbour.emit(int(count * rng.uniform(0.15, 0.7)), rate_hz, rng), rng.uniform(-9, 3))
        if rng.random() < self.spark_share:
            for _ in range(rng.integers(1, 6)):
                add(white_noise(int(rng.integers(8, 60)), rng), rng.uniform(8, 22))
        if self.emitter and (rng.random() < self.emitter.share if emitting is None else emitting):
            add(self.emitter.source.emit(count, rate_hz, rng), rng.normal(self.emitter.level_db, 1))
        return clutter

    def gain(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The amplitude gain at each sample: flat, or with one or two steps."""
        gain = np.ones(count, np.float32)
        for _ in range(rng.integers(1, 3) if rng.random() < self.step_share else 0):
            gain[rng.integers(count) :] *= from_db(rng.choice([-1, 1]) * rng.uniform(1, 4)) ** 0.5
        return gain


def draw_roadside(rng: np.random.Generator) -> Roadside:
    return Roadside(
        burst_share=rng.uniform(0.08, 0.25),
        block_share=rng.uniform(0.05, 0.2),
        spark_share=rng.uniform(0.02, 0.1),
        step_share=rng.uniform(0.05, 0.25),
        block_offset=rng.uniform(-0.3, 0.3),
        block_width=rng.uniform(0.1, 0.5),
    )
