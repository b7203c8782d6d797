import numpy as np
import pytest

from common.signals import at_power, from_db, white_noise
from scenarios.simulator.jammers import Chirp, Noise, Tones
from station.events.measuring import measure

RATE_HZ, COUNT = 20e6, 20_000


def measured(jammer, jnr_db, floor_db=None, seed=0):
    rng = np.random.default_rng(seed)
    iq = at_power(jammer.emit(COUNT, RATE_HZ, rng), from_db(jnr_db)) + white_noise(COUNT, rng)
    return measure((iq * rng.uniform(1e-3, 1e3)).astype(np.complex64), floor_db)


@pytest.mark.parametrize("seed", range(12))
def test_a_sweep_is_measured_whatever_the_gain(seed):
    rng = np.random.default_rng(seed)
    chirp = Chirp(rng.uniform(-2e6, 2e6), rng.uniform(6e6, 14e6), rng.uniform(6e-6, 60e-6))
    jnr_db = rng.uniform(0, 25)
    found = measured(chirp, jnr_db, seed=seed)
    low_hz, high_hz = np.array(found.band) * RATE_HZ
    assert found.period_samples / RATE_HZ == pytest.approx(chirp.period_s, rel=0.02)
    assert found.jnr_db == pytest.approx(jnr_db, abs=2.5)
    assert (low_hz + high_hz) / 2 == pytest.approx(chirp.offset_hz, abs=0.3e6)
    assert high_hz - low_hz == pytest.approx(chirp.sweep_hz, rel=0.1)


@pytest.mark.parametrize("floor_db", [None, np.zeros(64)])
@pytest.mark.parametrize(("jammer", "width_hz"), [(Tones((-3e6,), (1,)), 0), (Noise(-3e6, 2e6, 12), 2e6)])
def test_a_steady_jammer_is_measured_against_the_free_frequencies(jammer, width_hz, floor_db):
    found = measured(jammer, 15, floor_db)
    assert found.jnr_db == pytest.approx(15, abs=1.5)
    assert np.array(found.band) * RATE_HZ == pytest.approx([-3e6 - width_hz / 2, -3e6 + width_hz / 2], abs=0.15e6)


def test_noise_alone_has_no_band_and_no_period():
    found = measured(Tones((0,), (1,)), -100, np.zeros(64))
    assert (found.band, found.period_samples) == (None, None)


def test_a_spectrogram_is_measured_too():
    power = np.ones((256, 100), np.float32)
    power[160:192] += 80  # an eighth of the band
    found = measure(power, None)
    assert found.jnr_db == pytest.approx(10, abs=0.5)
    assert found.band == pytest.approx((0.125, 0.25), abs=0.005)
