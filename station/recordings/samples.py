"""From stored numbers to complex baseband."""

from dataclasses import dataclass
from functools import lru_cache
from math import isfinite

import numpy as np

MAX_MAGNITUDE = 1e12  # Beyond this, power overflows float32; such values are bytes read in the wrong format.
MAX_DC_RATIO = 20  # The power of a receiver's own DC offset, over that of all else: 13 dB.


@dataclass(frozen=True, slots=True)
class Datatype:
    """How one sample is stored, under SigMF's name for it."""

    name: str
    number: np.dtype
    number_bytes: int  # Below `number.itemsize` for 24-bit integers, which NumPy lacks.
    real: bool
    q_first: bool = False

    @property
    def sample_bytes(self) -> int:
        return self.number_bytes * (1 if self.real else 2)


DATATYPES = {
    name: Datatype(name, np.dtype(f"{order}{kind}{bits // 8}"), bits // 8, real=field == "r")
    for field in "cr"
    for kind, widths in {"i": (8, 16, 32), "u": (8, 16, 32), "f": (32, 64)}.items()
    for bits in widths
    for order, ending in ({"<": "_le", ">": "_be"} if bits > 8 else {"|": ""}).items()
    for name in [f"{field}{kind}{bits}{ending}"]
}


def decode(stored: np.ndarray, datatype: Datatype) -> np.ndarray:
    """Bytes (samples, sample_bytes) as float32 or complex64 (samples,), integers scaled to +-1.

    Raises ValueError, with the end of a sentence about the samples, if they cannot be a signal.
    """
    if datatype.number_bytes == 3:
        stored = np.pad(stored.reshape(-1, 3), [(0, 0), (1, 0)])
    numbers = np.ascontiguousarray(stored).reshape(-1).view(datatype.number)
    if numbers.dtype.kind == "f" or numbers[0] == numbers[-1]:  # Integers that differ are always a signal.
        with np.errstate(invalid="ignore"):
            low, high = checked_range(numbers, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        if _is_silent(numbers, low, high, datatype):
            raise no_signal(low)
    if datatype.q_first:
        numbers = numbers.reshape(-1, 2)[:, ::-1].reshape(-1)
    values = numbers.astype(np.float32)
    if numbers.dtype.kind != "f":
        values *= 2.0 ** (1 - 8 * numbers.itemsize)
    if numbers.dtype.kind == "u":
        values -= 1
    return values if datatype.real else values.view(np.complex64)


def checked_range(numbers: np.ndarray, lowest: float, highest: float) -> tuple[float, float]:
    """The least and the greatest of `numbers`. Raises ValueError unless they are finite and within the limits."""
    low, high = float(numbers.min()), float(numbers.max())
    if not (isfinite(low) and isfinite(high)):
        raise ValueError("hold NaN or infinite values: check the format, or remove the damaged part")
    if low < lowest or high > highest:
        raise ValueError(f"run from {low:.3g} to {high:.3g}, past the limit of {highest:g}: check the format")
    return low, high


def no_signal(value: float) -> ValueError:
    return ValueError(f"are all {f'{value:g}' if value else 'zero'}: the recorder got no signal")


def _is_silent(numbers: np.ndarray, low: float, high: float, datatype: Datatype) -> bool:
    """One value throughout is a dead recorder, unless it is a tone at 0 Hz that pins I and Q to the rails."""
    if low != high:
        return False
    if datatype.real or low == 0:
        return True
    if numbers.dtype.kind == "f":
        return abs(low) < 0.5
    full_scale = 2 ** (8 * numbers.itemsize - 1)
    level = abs(int(low) - full_scale * (numbers.dtype.kind == "u"))
    # A converter may be narrower than its numbers: 2 bits in an int8 stop at 3, and 12 bits in an int16 at 2047.
    rail = 1 in (level.bit_count(), (level + 1).bit_count()) and (numbers.dtype == np.int8 or level >= 127)
    return not (rail or level >= full_scale / 2)


def baseband(samples: np.ndarray, sample_rate_hz: float, if_hz: float) -> np.ndarray:
    """Mix `if_hz` down to 0 Hz; real samples become half as many complex ones.

    The band is rotated, not cut, so an IF away from its middle loses nothing and leaves no dead bins.
    """
    if if_hz:  # Mixing would move the receiver's DC offset into the band, where it is a tone.
        samples = without_dc_offset(samples)
    if not np.iscomplexobj(samples):
        inverted = if_hz % sample_rate_hz > sample_rate_hz / 2  # Every second Nyquist zone is mirrored.
        half = len(samples) // 2
        samples = np.fft.ifft(np.fft.rfft(samples[: 2 * half])[:half])
        samples, sample_rate_hz = samples.conj() if inverted else samples, sample_rate_hz / 2
    return samples * _oscillator(len(samples), -if_hz / sample_rate_hz) if if_hz else samples


def without_dc_offset(samples: np.ndarray) -> np.ndarray:
    """Less their mean, unless it is so strong that it must be a tone at the LO."""
    centred = samples - (mean := samples.mean())
    power = np.vdot(centred, centred).real / len(samples)
    return samples if np.iscomplexobj(samples) and abs(mean) ** 2 > MAX_DC_RATIO * power else centred


@lru_cache(maxsize=4)
def _oscillator(length: int, cycles_per_sample: float) -> np.ndarray:
    return np.exp(2j * np.pi * cycles_per_sample * np.arange(length)).astype(np.complex64)
