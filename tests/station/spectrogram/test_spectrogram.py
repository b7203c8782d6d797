import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from common.model.front_end import ROWS, SHAPE
from common.signals import oscillator, phasor, white_noise
from station.floor import above_floor, as_float32, learn_floor, plausible_floor
from station.spectrogram import FOLD, WHOLE, ZOOM, analyse, frame_power, spectrogram, spectrograms
from station.spectrogram.folding import repetition
from station.spectrogram.pooling import resized

N = np.arange(20_000)


def noise(seed=0, count=20_000):
    return white_noise(count, np.random.default_rng(seed))


def sweep(period):
    return oscillator(0.8 * (N / period % 1 - 0.5))


@pytest.mark.parametrize(("length", "hop"), [(16, 8), (64, 48), (512, 300)])
def test_frame_power_equals_scipys(length, hop):
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    *_, expected = signal.spectrogram(noise(), 1, window, noverlap=length - hop, detrend=False, return_onesided=False)
    np.testing.assert_allclose(frame_power(noise()[None], length, hop)[0], np.fft.fftshift(expected, 0), atol=1e-4)


def test_a_tone_lies_at_its_frequency_in_every_view():
    rows = spectrogram(noise() + 3 * phasor(0.25 * N)).mean(axis=2).argmax(axis=1)
    assert rows[ZOOM] == rows[WHOLE] == rows[FOLD] == 0.75 * ROWS


@pytest.mark.parametrize("period", [50, 90, 333.3, 2000])
def test_the_period_of_a_sweep_is_found(period):
    power = frame_power((noise() + sweep(period))[None], 16, 8)
    rate, _ = repetition(power / power.mean(axis=2, keepdims=True) - 1)
    assert 8 / rate[0] == pytest.approx(period, rel=0.005)


def test_folding_shows_a_rising_ramp_from_below_the_noise():
    picture = spectrogram(noise() + 10 ** (-8 / 20) * sweep(180))[FOLD]
    columns = np.unwrap(picture[12:53:4].argmax(axis=1), period=picture.shape[1])
    assert np.polyfit(np.arange(len(columns)), columns, 1)[0] == pytest.approx(32 / 16 / 0.8, rel=0.1)


def test_folding_drops_a_loud_burst():
    burst = 5 * phasor(0.2 * N) * (np.abs(N - 5000) < 700)
    picture = spectrogram(noise() + burst)
    assert np.ptp(picture[FOLD]) < 1.5 < 20 < np.ptp(picture[WHOLE])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(count=st.integers(1000, 70_000), gain=st.sampled_from([1e-12, 1e-3, 1e9]))
def test_any_length_gives_a_picture_that_ignores_gain(count, gain):
    iq = noise(count, count)
    picture = spectrogram(iq)
    assert picture.shape == SHAPE
    np.testing.assert_allclose(spectrogram(iq * np.float32(gain))[WHOLE], picture[WHOLE], atol=0.05)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(rows=st.integers(2, 600), columns=st.integers(2, 300))
def test_a_flat_spectrogram_of_any_shape_stays_flat(rows, columns):
    np.testing.assert_allclose(spectrogram(np.full((rows, columns), 1e-9, np.float32)), 0, atol=0.01)


def test_a_snapshot_does_not_depend_on_its_company():
    snapshots = [noise(0), noise(1, 4000), noise(2) + sweep(100)]
    np.testing.assert_allclose(spectrograms(snapshots), [spectrogram(iq) for iq in snapshots], atol=0.01)


def filtered(seed):
    return signal.lfilter(*signal.butter(4, 0.5), noise(seed)).astype(np.complex64) + 0.1 * noise(seed + 100)


def test_the_floor_takes_the_passband_out():
    inputs = spectrograms([filtered(seed) for seed in range(9)])
    image = above_floor(inputs[:1], learn_floor(inputs[:0], inputs[1:]).level_db[None])
    assert np.ptp(inputs[0, WHOLE].mean(axis=1)) > 15
    assert np.ptp(image[0, WHOLE].mean(axis=1)) < 0.6  # Three standard errors to either side.


def test_a_jammer_that_never_leaves_does_not_become_the_floor():
    inputs = spectrograms([filtered(seed) + 3 * phasor(0.125 * N) for seed in range(9)])
    image = above_floor(inputs[:1], learn_floor(inputs, inputs[:0]).level_db[None])
    assert image[0, WHOLE, 40].mean() > 1.5


def test_a_passband_is_plausible_and_a_hump_beside_it_is_not():
    passband = np.tile(-20.0 * (np.abs(np.arange(ROWS) - 31.5) > 12), (3, 1))
    np.testing.assert_array_equal(plausible_floor(passband), passband)
    assert plausible_floor(passband + 30 * (np.abs(np.arange(ROWS) - 55) < 4))[ZOOM, 55] == -12


@pytest.mark.parametrize(("length", "size"), [(122, 32), (512, 64), (16, 64), (45, 32), (512, 1)])
def test_pooling_is_the_mean_over_each_new_cell(length, size):
    power = np.random.default_rng(0).random((2, length, length), np.float32)
    fine = power.astype(float).repeat(size, axis=1).reshape(2, size, length, length).mean(axis=2)
    expected = fine.repeat(size, axis=2).reshape(2, size, size, length).mean(axis=3)
    np.testing.assert_allclose(resized(power, size, size), expected, rtol=1e-5)


@pytest.mark.parametrize("gain", [1e-25, 1e-3, 1, 1e11])
def test_the_level_is_right_however_loud(gain):
    [record] = analyse([(noise() + 5) * np.float32(gain)])
    assert record["level_db"] == pytest.approx(20 * np.log10(gain), abs=0.1)
    assert record["mean"] / gain == pytest.approx(5, abs=0.05)


def test_every_finite_float16_is_widened_exactly():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = every[np.isfinite(every)]
    np.testing.assert_array_equal(as_float32(finite), finite.astype(np.float32))
