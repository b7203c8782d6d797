"""Jammers and receivers for `jamwatch bench coverage`, in hertz and seconds, from SciPy's signal tools.

They share no code with the injector or the simulator, and reach beyond the ranges of both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import signal

Rng = np.random.Generator
Waveform = Callable[[np.ndarray, float, float, Rng], np.ndarray]  # from times, the band in Hz, and the parameter


class JammerKind(NamedTuple):
    names: tuple[str, ...]  # the right answers
    parameter: str
    values: tuple[float, ...]
    waveform: Waveform
    reach: Callable[[float], float] = lambda _: 1  # how many receivers' bands it may span, by the parameter


def _carrier(t: np.ndarray, band_hz: float, rng: Rng, reach: float = 0.3) -> np.ndarray:
    return np.exp(2j * np.pi * (rng.uniform(-reach, reach) * band_hz * t + rng.random()))


def _fm(t: np.ndarray, frequency_hz: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * np.cumsum(frequency_hz) * t[1])


def _sweep(shape: Callable[[np.ndarray], np.ndarray]) -> Waveform:
    def sweep(t: np.ndarray, band_hz: float, period_us: float, rng: Rng) -> np.ndarray:
        period_s = max(period_us * 1e-6, 6 / band_hz) * rng.uniform(0.9, 1.1)
        return _fm(
            t, rng.choice([-1, 1]) * rng.uniform(0.2, 0.5) * band_hz * shape(2 * np.pi * (t / period_s + rng.random()))
        )

    return sweep


def _sweep_of_width(t: np.ndarray, band_hz: float, bands: float, rng: Rng) -> np.ndarray:
    period_s = max(rng.uniform(8e-6, 50e-6), 8 / (min(bands, 1) * band_hz))
    return _fm(t, bands * band_hz / 2 * signal.sawtooth(2 * np.pi * t / period_s)) * _carrier(t, band_hz, rng, 0.2)


def _tone(t: np.ndarray, band_hz: float, share: float, rng: Rng) -> np.ndarray:
    return np.exp(2j * np.pi * rng.choice([-1, 1]) * share * band_hz * rng.uniform(0.9, 1.1) * t)


def _centre_tone(t: np.ndarray, _: float, offset_hz: float, rng: Rng) -> np.ndarray:
    return np.exp(2j * np.pi * (offset_hz * t + rng.random()))


def _two_tones(t: np.ndarray, band_hz: float, apart_khz: float, rng: Rng) -> np.ndarray:
    return _carrier(t, band_hz, rng, 0.2) * (1 + np.exp(2j * np.pi * min(apart_khz * 1e3, band_hz / 4) * t))


def _comb(t: np.ndarray, band_hz: float, teeth: float, rng: Rng) -> np.ndarray:
    step = np.exp(2j * np.pi * (spacing_hz := rng.uniform(0.3, 0.8) * band_hz / teeth) * t)
    return np.polyval(np.exp(2j * np.pi * rng.random(int(teeth))), step) * np.exp(-1j * np.pi * spacing_hz * teeth * t)


def _hopper(t: np.ndarray, band_hz: float, dwell_us: float, rng: Rng) -> np.ndarray:
    hop = (t / max(dwell_us * 1e-6, 6 / band_hz)).astype(int)
    return _fm(t, rng.uniform(0.15, 0.45) * band_hz * rng.uniform(-1, 1, hop[-1] + 1)[hop])


def _psk(points: int) -> Waveform:
    def psk(t: np.ndarray, band_hz: float, mchips: float, rng: Rng) -> np.ndarray:
        chip = (t * min(mchips * 1e6, band_hz)).astype(int)
        carrier = _carrier(t, band_hz, rng, float(rng.choice([0, 0.2])))
        return np.exp(2j * np.pi / points * rng.integers(points, size=chip[-1] + 1))[chip] * carrier

    return psk


def _noise(t: np.ndarray, width_hz: float, rng: Rng) -> np.ndarray:
    white = rng.normal(size=(len(t), 2)) @ [1, 1j]
    return signal.sosfilt(signal.cheby1(6, 1, min(width_hz * t[1], 0.99), output="sos"), white)


def _centred_noise(t: np.ndarray, band_hz: float, share: float, rng: Rng) -> np.ndarray:
    return _noise(t, share * band_hz, rng) * _carrier(t, band_hz, rng, float(rng.choice([0, 0.05])))


def _band_noise(t: np.ndarray, band_hz: float, share: float, rng: Rng) -> np.ndarray:
    return _noise(t, share * band_hz, rng) * _carrier(t, band_hz, rng)


def _pulsed(noisy: bool) -> Waveform:
    def pulsed(t: np.ndarray, band_hz: float, period_us: float, rng: Rng) -> np.ndarray:
        period_s = np.clip(period_us * 1e-6, 20 / band_hz, t[-1] / 10) * rng.uniform(0.9, 1.1)
        source = _band_noise(t, band_hz, rng.uniform(0.2, 1), rng) if noisy else _carrier(t, band_hz, rng)
        return source * (signal.square(2 * np.pi * t / period_s, rng.uniform(0.05, 0.5)) > 0)

    return pulsed


def _sweep_and_tone(t: np.ndarray, band_hz: float, tone_db: float, rng: Rng) -> np.ndarray:
    return _sweep(signal.sawtooth)(t, band_hz, 30, rng) + 10 ** (tone_db / 20) * _carrier(t, band_hz, rng)


CHIRP, TONES, NOISE = ("chirp",), ("multitone",), ("noise",)
FULL_BAND = "noise over the whole band"
KINDS = {
    "sawtooth": JammerKind(CHIRP, "period, us", (3, 10, 40, 200), _sweep(signal.sawtooth)),
    "triangle": JammerKind(CHIRP, "period, us", (5, 15, 60, 400), _sweep(lambda x: signal.sawtooth(x, 0.5))),
    "sine FM": JammerKind(CHIRP, "period, us", (6, 20, 80, 500), _sweep(np.sin)),
    "slow sweep": JammerKind(CHIRP, "period, us", (1e3, 4e3, 2e4, 1e5), _sweep(signal.sawtooth)),
    "narrow sweep": JammerKind(CHIRP, "share of the band", (0.02, 0.05, 0.1, 0.2), _sweep_of_width),
    "wide sweep": JammerKind(("chirp", "pulsed"), "times the band", (1.5, 3, 6, 12), _sweep_of_width, lambda x: x),
    "tone": JammerKind(TONES, "offset, share of the band", (0.003, 0.05, 0.2, 0.4), _tone),
    "tone at the centre": JammerKind(TONES, "offset, Hz", (0, 10, 100, 1000), _centre_tone),
    "two tones": JammerKind(TONES, "apart, kHz", (20, 60, 200, 1000), _two_tones),
    "comb": JammerKind(TONES, "teeth", (3, 6, 15, 50), _comb),
    "hopper": JammerKind(("hopper",), "dwell, us", (2, 6, 30, 200), _hopper),
    "BPSK": JammerKind(("modulated",), "Mchip/s", (0.25, 1.023, 5.115, 10.23), _psk(2), lambda _: 3),
    "QPSK": JammerKind(("modulated",), "Mchip/s", (0.25, 0.5, 1, 2), _psk(4), lambda _: 3),
    "pulsed tone": JammerKind(("pulsed",), "period, us", (8, 30, 150, 700), _pulsed(False)),
    "pulsed noise": JammerKind(("pulsed",), "period, us", (8, 30, 100, 300), _pulsed(True)),
    "narrow noise": JammerKind(NOISE, "share of the band", (0.004, 0.01, 0.03, 0.1), _band_noise),
    "noise at the centre": JammerKind(NOISE, "share of the band", (0.1, 0.25, 0.4, 0.6), _centred_noise),
    FULL_BAND: JammerKind(NOISE, "times the band", (1.2, 1.5, 2, 3), _centred_noise),
    "sweep and tone": JammerKind(("chirp", "multitone"), "the tone's level, dB", (-10, -3, 3, 10), _sweep_and_tone),
}


@dataclass(frozen=True)
class FrontEnd:
    rate_hz: float
    bits: int
    agc: bool
    passband: float = 0.8
    snapshot: int = 0  # samples, where it is not a millisecond

    @property
    def samples(self) -> int:
        return self.snapshot or max(round(self.rate_hz / 1000), 2000)

    def __str__(self) -> str:
        brief = f", {self.snapshot:,} samples" * bool(self.snapshot)
        return f"{self.rate_hz / 1e6:g} MS/s, {self.bits} bit{', AGC' * self.agc}{brief}"

    def receive(self, kind: JammerKind, value: float, snapshots: int, rng: Rng) -> np.ndarray:
        """(snapshots, samples) of unit power behind the filter."""
        factor = int(np.ceil(kind.reach(value)))
        t = np.arange((snapshots + 1) * self.samples * factor) / (self.rate_hz * factor)
        emitted = kind.waveform(t, self.passband * self.rate_hz, value, rng)
        iq = self._filtered(signal.resample_poly(emitted, 1, factor))[self.samples :]
        return (iq / np.sqrt(np.mean(np.abs(iq) ** 2))).reshape(snapshots, -1)

    def record(self, jammer: np.ndarray, rng: Rng) -> np.ndarray:
        """Snapshots of `jammer` over noise of unit power, with a spur and a DC offset, as 16-bit I and Q."""
        before, after = rng.standard_normal((2, 2 * jammer.size), np.float32).view(np.complex64)
        noise = self._filtered(before) + 0.08 * after
        spur = 0.1 * np.exp(2j * np.pi * 0.137 * np.arange(self.samples))
        iq = jammer + (noise / noise.std()).reshape(jammer.shape) + spur + (0.15 - 0.1j)
        top = 2 ** (self.bits - 1)
        gain = max(top / 3, 1) / np.sqrt(np.mean(np.abs(iq) ** 2, axis=1, keepdims=True) / 2) if self.agc else top / 20
        levels = np.clip(np.floor((iq * gain).view(float)), -top, top - 1)
        return ((levels + 0.5) * 2 ** (16 - self.bits)).astype("<i2")

    def _filtered(self, iq: np.ndarray) -> np.ndarray:
        return signal.sosfilt(signal.ellip(5, 0.5, 45, self.passband, output="sos"), iq)


FRONT_ENDS = (
    FrontEnd(1e6, 12, False, 0.9),
    FrontEnd(2.048e6, 8, False, 0.9),
    FrontEnd(4e6, 2, True, 0.7),
    FrontEnd(5e6, 1, True),
    FrontEnd(10e6, 8, True),
    FrontEnd(20e6, 16, False),
    FrontEnd(60e6, 8, True, 0.85, 2048),
    FrontEnd(100e6, 12, False, 0.8, 25_000),
)
