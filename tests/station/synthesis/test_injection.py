import numpy as np
import pytest

from common.classes import CLASSES
from common.model.front_end import ROWS
from common.signals import phasor, power, white_noise
from station.spectrogram import frame_power
from station.synthesis import injection
from station.synthesis.injection import inject
from station.synthesis.transplants import remade, transplant

HALF_BAND_DB = np.where(np.abs(np.arange(ROWS) - 31.5) < 16, 0, -40).astype(np.float32)


@pytest.mark.parametrize("label", CLASSES[1:])
@pytest.mark.parametrize("kind", ["iq", "spectrogram"])
def test_a_jammer_is_added_at_its_jnr(label, kind, monkeypatch):
    monkeypatch.setattr(injection, "JNR_DB", (10, 10, 10.001))
    for share in ("LOUD_SHARE", "SECOND_SHARE", "CONVERTED_SHARE"):
        monkeypatch.setattr(injection, share, 0)
    monkeypatch.setattr(injection, "USUAL_SAMPLES", 1000)
    rng = np.random.default_rng(0)
    background = 5 * white_noise(20_000, rng) if kind == "iq" else np.full((128, 100), 25, np.float32)
    jammed = inject(background, np.zeros(ROWS, np.float32), label, False, rng)
    assert (jammed.shape, jammed.dtype) == (background.shape, background.dtype)
    assert (power(jammed) if kind == "iq" else jammed.mean()) == pytest.approx(25 * 11, rel=0.1)


def test_what_is_added_passes_the_stations_filter(monkeypatch):
    monkeypatch.setattr(injection, "CONVERTED_SHARE", 0)
    rng = np.random.default_rng(0)
    background = white_noise(20_000, rng)
    added = sum(inject(background, HALF_BAND_DB, "chirp", False, rng) - background for _ in range(10))
    spectrum = np.abs(np.fft.fft(added)) ** 2
    assert spectrum[np.abs(np.fft.fftfreq(20_000)) > 0.26].sum() < 0.01 * spectrum.sum()


def test_a_transplant_keeps_the_noise_and_weakens_the_jammer():
    rng = np.random.default_rng(0)
    jammed = white_noise(20_000, rng) + 10 * phasor(0.25 * np.arange(20_000))
    moved = [transplant(jammed, 7 * white_noise(20_000, rng), 100, rng) for _ in range(40)]
    tones = np.array([np.abs(np.fft.fft(iq)[5000] / 20_000) ** 2 for iq in moved])
    np.testing.assert_allclose([power(iq) for iq in moved] - tones, 1, atol=0.05)
    assert 0.24 < tones.min() < 0.5 < 50 < tones.max() < 101


@pytest.mark.parametrize("as_power", [False, True])
def test_a_remade_jammer_keeps_its_frequency_at_other_strengths_and_paces(as_power):
    def power_of(iq):
        return frame_power(iq[None], 64, 32)[0]

    rng, n = np.random.default_rng(0), np.arange(40_000)
    pair = white_noise(len(n), rng) + 2 * phasor(0.25 * n) * (n % 2000 < 500), 7 * white_noise(len(n), rng)
    strengths, pulses = [], []
    for _ in range(30):
        made = remade(*map(power_of, pair), 1, rng) if as_power else power_of(remade(*pair, 1, rng))
        assert made.mean(axis=1).argmax() == 48
        strengths.append(made.mean() / np.median(made.mean(axis=1)) - 1)
        pulses.append(np.abs(np.fft.rfft(made[48]))[1:].argmax() + 1)
    assert min(strengths) < 2 < 50 < max(strengths)
    assert 7 <= np.quantile(pulses, 0.1) < 14 < 30 < np.quantile(pulses, 0.9) <= 51  # There were 20.


def test_a_snapshot_with_nothing_above_its_noise_is_not_remade():
    flat = np.ones((64, 32), np.float32)
    np.testing.assert_array_equal(remade(flat, flat, 0, np.random.default_rng(0)), flat)
