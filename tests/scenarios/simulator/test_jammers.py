import numpy as np
import pytest
from scipy import fft, signal

from common.classes import CLASSES
from common.signals import power
from scenarios.simulator.catalogue import SWEEPERS, draw_jammer
from scenarios.simulator.channel import drive_by, free_space_jnr_db, in_band, multipath
from scenarios.simulator.jammers import Bpsk, Chirp, Hopper, Noise, Pulses, Tones

RATE = 40e6


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def frequency_hz(iq):
    return np.angle(iq[1:] * iq[:-1].conj()) * RATE / (2 * np.pi)


def test_a_sawtooth_climbs_at_sweep_over_period(rng):
    frequency = frequency_hz(Chirp(2e6, 10e6, 10e-6).emit(40_000, RATE, rng))
    assert np.median(np.diff(frequency)) * RATE == pytest.approx(10e6 / 10e-6, rel=0.01)
    assert (frequency.min(), frequency.max()) == pytest.approx((-3e6, 7e6), abs=5e4)
    assert np.sum(np.diff(frequency) < -1e6) == pytest.approx(100, abs=1)


@pytest.mark.parametrize(("shape", "deviation"), [("triangle", 12**-0.5), ("sine", 8**-0.5)])
def test_sweep_shapes_have_their_textbook_spread(shape, deviation, rng):
    frequency = frequency_hz(Chirp(0, 10e6, 10e-6, shape).emit(40_000, RATE, rng))
    assert frequency.std() == pytest.approx(10e6 * deviation, rel=0.01)


def test_a_hopper_visits_only_its_channels_once_a_dwell(rng):
    frequency = np.round(frequency_hz(Hopper(0, 8e6, 5e-6, 5).emit(40_000, RATE, rng)) / 1e6)
    assert set(frequency) == {-4, -2, 0, 2, 4}
    assert set(np.diff(np.flatnonzero(np.diff(frequency))) % 200) == {0}


def test_bpsk_has_a_sinc_squared_spectrum(rng):
    where, density = signal.welch(
        Bpsk(0, 2e6).emit(400_000, RATE, rng), RATE, nperseg=400, detrend=False, return_onesided=False
    )
    lobe = np.abs(where) < 1.5e6
    np.testing.assert_allclose(density[lobe] * 2e6, np.sinc(where[lobe] / 2e6) ** 2, atol=0.07)


def test_tones_pulses_and_noise_have_their_power(rng):
    assert power(Tones((1e6, -3e6), (1, 0.5)).emit(40_000, RATE, rng)) == pytest.approx(1.25, rel=1e-3)
    assert power(Pulses(Tones((1e6,), (1,)), 50e-6, 0.2, 1e-6).emit(40_000, RATE, rng)) == pytest.approx(0.2, rel=0.01)
    assert power(Noise(0, 10e6, 20).emit(400_000, RATE, rng)) == pytest.approx(10e6 / RATE, rel=0.02)


def test_a_sweep_wider_than_the_band_is_cut_and_not_aliased(rng):
    iq = fft.ifft(in_band(Chirp(0, 80e6, 40e-6), 10_000, 10e6, rng), norm="ortho")
    assert power(iq) == pytest.approx(10 / 80, rel=0.05)
    assert np.mean(np.abs(iq) > 0.5) == pytest.approx(10 / 80, abs=0.02)


def test_a_tone_outside_the_band_is_not_heard(rng):
    assert power(in_band(Tones((17e6,), (1,)), 10_000, 10e6, rng)) < 1e-6


def test_a_drive_by_follows_friis():
    np.testing.assert_allclose(free_space_jnr_db(22, np.array([10, 100, 1000]), 20e6), [49, 29, 9], atol=0.7)
    jnr_db = drive_by(0, nearest_m=30, speed_m_s=30, bandwidth_hz=20e6)
    assert jnr_db.max() - jnr_db[jnr_db.argmax() + 1] == pytest.approx(10 * np.log10(2))


def test_multipath_is_rician(rng):
    k = 3
    gains = np.array([np.abs(multipath(np.array([1e6]), k, 1e-7, rng)[0]) ** 2 for _ in range(8000)])
    assert gains.mean() == pytest.approx(1, abs=0.03)
    assert gains.var() == pytest.approx((1 + 2 * k) / (1 + k) ** 2, rel=0.08)


@pytest.mark.parametrize("label", [*CLASSES[1:], "staircase", "twin-band", "pulsed-comb", "crossed"])
def test_every_drawn_device_emits(label, rng):
    for _ in range(10):
        iq = draw_jammer(label, 16e6, rng).emit(20_000, RATE, rng)
        assert iq.dtype == np.complex64
        assert 0 < power(iq) < 20


def test_the_sweepers_shares_add_up():
    assert sum(family.share for family in SWEEPERS.values()) == pytest.approx(1)
