import numpy as np
import pytest

from common.classes import CLASSES
from common.front_end import ROWS
from common.signals import phasor, power, white_noise
from station.learning import injection
from station.learning.injection import inject
from station.learning.transplanting import transplant

HALF_BAND_DB = np.where(np.abs(np.arange(ROWS) - 31.5) < 16, 0, -40).astype(np.float32)


@pytest.mark.parametrize("label", CLASSES[1:])
@pytest.mark.parametrize("kind", ["iq", "spectrogram"])
def test_a_jammer_is_added_at_its_jnr(label, kind, monkeypatch):
    monkeypatch.setattr(injection, "JNR_DB", (10, 10, 10.001))
    rng = np.random.default_rng(0)
    background = 5 * white_noise(20_000, rng) if kind == "iq" else np.full((128, 100), 25, np.float32)
    jammed = inject(background, 20e6, np.zeros(ROWS, np.float32), label, False, rng)
    assert (jammed.shape, jammed.dtype) == (background.shape, background.dtype)
    assert (power(jammed) if kind == "iq" else jammed.mean()) == pytest.approx(25 * 11, rel=0.1)


def test_what_is_added_passes_the_stations_filter():
    rng = np.random.default_rng(0)
    background = white_noise(20_000, rng)
    added = sum(inject(background, 20e6, HALF_BAND_DB, "chirp", False, rng) - background for _ in range(10))
    spectrum = np.abs(np.fft.fft(added)) ** 2
    assert spectrum[np.abs(np.fft.fftfreq(20_000)) > 0.26].sum() < 0.01 * spectrum.sum()


def test_a_transplant_keeps_the_noise_and_weakens_the_jammer():
    rng = np.random.default_rng(0)
    jammed = white_noise(20_000, rng) + 10 * phasor(0.25 * np.arange(20_000))
    moved = [transplant(jammed, 7 * white_noise(20_000, rng), 100, rng) for _ in range(40)]
    tones = np.array([np.abs(np.fft.fft(iq)[5000] / 20_000) ** 2 for iq in moved])
    np.testing.assert_allclose([power(iq) for iq in moved] - tones, 1, atol=0.05)
    assert 0.24 < tones.min() < 0.5 < 50 < tones.max() < 101
