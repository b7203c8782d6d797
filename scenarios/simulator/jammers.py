"""Jammers as devices: each has its own faults, and emits complex baseband around GPS L1.

`reach_hz` is how far from L1 a device radiates, so the rate at which it can be sampled without aliasing.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from scipy import fft

from common.signals import oscillator, phasor, white_noise

L1_HZ = 1575.42e6
Shape = Literal["sawtooth", "triangle", "sine", "staircase"]
STAIRS = 4


class Jammer(Protocol):
    @property
    def reach_hz(self) -> float: ...

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True)
class Chirp:
    """A voltage-controlled oscillator driven by a ramp."""

    offset_hz: float
    sweep_hz: float
    period_s: float
    shape: Shape = "sawtooth"
    bend: float = 0  # The ramp is a capacitor's charge curve: 0 is straight, 1 spans one time constant.
    flyback: float = 0  # share of the period spent on the way back
    drift: float = 0  # change of the period over one snapshot, as a share
    ripple: float = 0  # change of amplitude over the sweep, as a share
    dwell: float = 0  # share of the period spent in a burst at the start frequency

    @property
    def reach_hz(self) -> float:
        return abs(self.offset_hz) + abs(self.sweep_hz) / 2

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        n = np.arange(count)
        periods = rng.random() + n * (1 + self.drift / count * n) / (self.period_s * rate_hz)
        ramp = self._ramp((periods - np.floor(periods)).astype(np.float32)) - 0.5
        frequency = (self.offset_hz + self.sweep_hz * ramp.astype(np.float64)) / rate_hz
        return oscillator(frequency) * (1 + self.ripple * ramp)

    def _ramp(self, phase: np.ndarray) -> np.ndarray:
        """The control voltage, from 0 to 1, at each phase of the period."""
        phase = np.maximum(phase - self.dwell, 0) / (1 - self.dwell)
        if self.shape == "sine":
            return (1 - np.cos(2 * np.pi * phase)) / 2
        if self.shape == "staircase":
            return np.minimum(np.floor(phase * STAIRS) / (STAIRS - 1), 1)
        back = 0.5 if self.shape == "triangle" else max(self.flyback, 1e-6)
        ramp = np.minimum(phase / (1 - back), (1 - phase) / back)
        return np.expm1(-self.bend * ramp) / float(np.expm1(-self.bend)) if self.bend else ramp


@dataclass(frozen=True)
class Hopper:
    """A synthesiser that jumps between channels at random, and takes a moment to settle."""

    offset_hz: float
    span_hz: float
    dwell_s: float
    channels: int
    settling: float = 0  # share of a dwell

    @property
    def reach_hz(self) -> float:
        return abs(self.offset_hz) + self.span_hz / 2

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        hop, within = np.divmod(rng.random() + np.arange(count) / (self.dwell_s * rate_hz), 1)
        hop = hop.astype(int)
        visits = rng.choice(np.linspace(-0.5, 0.5, self.channels), hop[-1] + 2)
        unsettled = np.maximum(1 - within / max(self.settling, 1e-9), 0)
        place = visits[hop + 1] + (visits[hop] - visits[hop + 1]) * unsettled
        return oscillator((self.offset_hz + self.span_hz * place) / rate_hz)


@dataclass(frozen=True)
class Bpsk:
    """A carrier under a random code, like a navigation signal."""

    offset_hz: float
    chip_rate_hz: float
    leakage: float = 0  # amplitude of the carrier that the mixer lets through

    @property
    def reach_hz(self) -> float:
        return abs(self.offset_hz) + 4 * self.chip_rate_hz  # The side lobes beyond hold 2.5 % of the power.

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        time_s = np.arange(count) / rate_hz
        chip = (rng.random() + time_s * self.chip_rate_hz).astype(int)
        code = rng.choice(np.array([-1, 1], np.float32), chip[-1] + 1)
        return (code[chip] + self.leakage) * phasor(self.offset_hz * time_s)


@dataclass(frozen=True)
class Tones:
    """One or more carriers from a reference that wanders."""

    offsets_hz: tuple[float, ...]
    amplitudes: tuple[float, ...]
    linewidth_hz: float = 0

    @property
    def reach_hz(self) -> float:
        return max(map(abs, self.offsets_hz))

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        wander = np.cumsum(rng.normal(0, np.sqrt(self.linewidth_hz / (2 * np.pi * rate_hz)), count))
        cycles = np.outer(self.offsets_hz, np.arange(count) / rate_hz) + rng.random((len(self.offsets_hz), 1))
        return (np.array(self.amplitudes, np.float32)[:, None] * phasor(cycles + wander)).sum(axis=0)


@dataclass(frozen=True)
class Noise:
    """Amplified noise behind a Butterworth band-pass."""

    offset_hz: float
    bandwidth_hz: float
    order: int = 6

    @property
    def reach_hz(self) -> float:
        return abs(self.offset_hz) + self.bandwidth_hz

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        gain = butterworth(fft.fftfreq(count, 1 / rate_hz) - self.offset_hz, self.bandwidth_hz, self.order)
        return fft.ifft(white_noise(count, rng) * gain, norm="ortho")


@dataclass(frozen=True)
class Pulses:
    """Another source, keyed on and off with sloping edges."""

    source: Jammer
    period_s: float
    duty: float
    edge: float = 0.05  # share of a pulse

    @property
    def reach_hz(self) -> float:
        return self.source.reach_hz

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        within = (rng.random() + np.arange(count) / (self.period_s * rate_hz)) % 1 / self.duty
        key = np.clip(np.minimum(within, 1 - within) / self.edge, 0, 1).astype(np.float32)
        return self.source.emit(count, rate_hz, rng) * key


@dataclass(frozen=True)
class Together:
    """Several sources in one box."""

    sources: tuple[Jammer, ...]

    @property
    def reach_hz(self) -> float:
        return max(source.reach_hz for source in self.sources)

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        return np.sum([source.emit(count, rate_hz, rng) for source in self.sources], axis=0)


@dataclass(frozen=True)
class Mixed:
    """One source as the carrier of another."""

    carrier: Jammer
    source: Jammer

    @property
    def reach_hz(self) -> float:
        return self.carrier.reach_hz + self.source.reach_hz

    def emit(self, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
        return self.carrier.emit(count, rate_hz, rng) * self.source.emit(count, rate_hz, rng)


def butterworth(offset_hz: np.ndarray, bandwidth_hz: float, order: int) -> np.ndarray:
    """Amplitude gain, 3 dB down at half the bandwidth to either side."""
    return ((1 + (2 * offset_hz / bandwidth_hz) ** (2 * order)) ** -0.5).astype(np.float32)
