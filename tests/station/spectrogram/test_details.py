import numpy as np
import pytest

from common.signals import at_power, band_noise, oscillator, phasor, white_noise
from station.spectrogram.details import SQUARED_LINE, details

N = np.arange(8192)
ENVELOPE, DRIFT = 5, 9
rng = np.random.default_rng(0)


def of(jammer):
    return details((at_power(jammer, 100) + white_noise(len(N), rng)).astype(np.complex64)[None])[0]


def test_noise_has_no_details():
    assert details(white_noise(len(N), rng)[None])[0] == pytest.approx(0, abs=0.12)


def test_bpsk_squared_is_a_tone_and_noise_squared_is_not():
    assert of(rng.choice([-1, 1], len(N))[N // 8] * phasor(0.1 * N))[SQUARED_LINE] > 0.85
    assert of(band_noise(len(N), 0.1, 1 / 8, rng))[SQUARED_LINE] < 0.2


def test_a_sweep_too_slow_for_any_view_is_told_from_a_tone():
    assert of(oscillator(0.1 + 0.002 * N / len(N)))[DRIFT] > 0.85
    assert of(phasor(0.1 * N))[DRIFT] < 0.3


def test_the_envelopes_power_is_that_of_theory():
    """log2 of E|x|^4 / (E|x|^2)^2, which is 1 for a carrier, 1.5 for two equal tones and 1 / duty for pulses."""
    signals = phasor(0.1 * N), phasor(0.1 * N) + phasor(0.2 * N), phasor(0.1 * N) * (N % 64 < 16)
    assert [of(each)[ENVELOPE] for each in signals] == pytest.approx(np.log2([1, 1.5, 4]) - 1, abs=0.04)
