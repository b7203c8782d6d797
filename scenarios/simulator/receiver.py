"""A receiver's front end: filter, spurs, mixer faults, gain control and converter."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from common.seeds import log_uniform
from common.signals import from_db, phasor, power, white_noise
from scenarios.simulator.jammers import butterworth

RATES_HZ = (2.048e6, 4e6, 5e6, 8e6, 10e6, 10e6, 12e6, 16e6, 20e6, 20e6, 25e6, 30.72e6, 40e6, 62.5e6)
STATION_RATES_HZ = (10e6, 12.5e6, 16e6, 20e6, 25e6)
DRIFT_STEPS = 12


@dataclass(frozen=True)
class Receiver:
    name: str
    rate_hz: float
    count: int  # samples in a snapshot
    passband: float = 0.8  # share of the sampled band
    order: int = 6
    stopband_db: float = -25  # noise that enters after the filter
    tilt_db: float = 0
    bump_db: float = 0  # the satellites' own signal at L1
    spurs: tuple[tuple[float, float], ...] = ()  # (cycles per sample, dB over the noise)
    dc: float = 0
    image: float = 0  # amplitude of the mirrored spectrum
    agc: bool = True
    bits: int = 8

    @cached_property
    def frequency_hz(self) -> np.ndarray:
        return fft.fftfreq(self.count, 1 / self.rate_hz)

    @cached_property
    def response(self) -> np.ndarray:
        """Amplitude gain at `frequency_hz`, scaled so that white noise keeps its power."""
        tilt = 10 ** (self.tilt_db * self.frequency_hz / self.rate_hz / 20)
        gain = butterworth(self.frequency_hz, self.passband * self.rate_hz, self.order) * tilt
        return (gain / np.sqrt(np.mean(gain**2))).astype(np.float32)

    @cached_property
    def _noise_shape(self) -> np.ndarray:
        sky = 1 + (from_db(self.bump_db) - 1) * np.sinc(self.frequency_hz / 1.023e6) ** 2
        density = self.response**2 * sky + from_db(self.stopband_db)
        return np.sqrt(density / density.mean()).astype(np.float32)

    @cached_property
    def _own_lines(self) -> np.ndarray:
        lines = (from_db(level_db) ** 0.5 * phasor(place * np.arange(self.count)) for place, level_db in self.spurs)
        return sum(lines, np.full(self.count, self.dc, np.complex64))

    def analogue(self, filtered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The signal at the converter: a spectrum that has passed `response`, over noise of unit power."""
        iq = fft.ifft(filtered + white_noise(self.count, rng) * self._noise_shape, norm="ortho") + self._own_lines
        return iq + self.image * iq.conj()

    def digitise(self, iq: np.ndarray) -> np.ndarray:
        """Interleaved I and Q. Up to 4 bits these are odd integers, as GNSS front ends write them."""
        top = 2 ** (self.bits - 1)
        deviation = np.sqrt(power(iq) / 2) if self.agc else 20  # A fixed gain leaves 29 dB for a jammer.
        levels = iq.astype(np.complex64).view(np.float32) * np.float32(max(top / 3.5, 1) / deviation)
        if self.bits <= 4:
            return (2 * np.clip(np.floor(levels), -top, top - 1) + 1).astype(np.int8)
        return np.clip(np.rint(levels), -top, top - 1).astype(np.int8 if self.bits <= 8 else "<i2")


@lru_cache(2 * DRIFT_STEPS)
def drifted(receiver: Receiver, step: int) -> Receiver:
    """The receiver at one of `DRIFT_STEPS` times of day: its filter tilts and narrows, and its spurs move and swell."""
    if not (warmth := np.sin(2 * np.pi * step / DRIFT_STEPS)):
        return receiver
    spurs = tuple((place + 0.01 * warmth, level_db + 3 * warmth) for place, level_db in receiver.spurs)
    passband = receiver.passband * (1 - 0.02 * warmth)
    return replace(receiver, tilt_db=receiver.tilt_db + warmth, passband=passband, spurs=spurs)


def draw_receiver(name: str, rng: np.random.Generator, roadside: bool) -> Receiver:
    """Any receiver that a laboratory might own, or one of the narrower range that stations use."""
    rate_hz = float(rng.choice(STATION_RATES_HZ if roadside else RATES_HZ))
    brief = not roadside and rng.random() < 0.12
    bits = int(rng.choice([2, 3, 4, 8, 8, 12] if roadside else [1, 2, 2, 2, 3, 4, 8, 8, 8, 12, 16]))
    return Receiver(
        name,
        rate_hz,
        count=min(round(rate_hz * 1e-3), 4096) if brief else round(rate_hz * 1e-3),
        passband=rng.uniform(0.6 if roadside or rate_hz < 6e6 else 0.3, 1.05),
        order=int(rng.integers(3, 12)),
        stopband_db=rng.uniform(-35, -12),
        tilt_db=rng.normal(0, 1.5),
        bump_db=rng.uniform(0, 3),
        spurs=tuple((rng.uniform(-0.5, 0.5), rng.uniform(-32, -13)) for _ in range(rng.integers(0, 5))),
        dc=log_uniform(rng, 0.003, 0.3),
        image=log_uniform(rng, 0.002, 0.04),
        agc=bits <= 8 or rng.random() < 0.5,
        bits=bits,
    )
