import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from common.signals import oscillator, white_noise
from station.spectrogram import analyse, fourier, vector_fft

rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("length", "hop", "frames"), [(2, 1, 8), (16, 8, 4095), (64, 48, 9), (512, 300, 15), (8192, 7, 8)]
)
def test_frames_have_numpys_spectra(length, hop, frames):
    iq, window = white_noise(length + hop * (frames - 1), rng), rng.random(length, np.float32)
    expected = np.abs(np.fft.fft(sliding_window_view(iq, length)[::hop] * window.astype(float))) ** 2
    np.testing.assert_allclose(vector_fft.frame_power(iq[None], window, hop)[0], expected.T, atol=1e-5 * length)


@pytest.mark.parametrize(("frames", "length"), [(4095, 8192), (100, 256)])
def test_real_bands_add_up_to_numpys_sum(frames, length):
    bands = rng.standard_normal((2, 16, frames), np.float32)
    expected = (np.abs(np.fft.rfft(bands.astype(float), length)) ** 2).sum(axis=1)
    np.testing.assert_allclose(vector_fft.summed_power(bands, length), expected, rtol=1e-4)


@pytest.mark.parametrize(("count", "snapshots"), [(2**15, 1), (62_500, 9)])
def test_long_snapshots_give_the_same_records_without_numba(count, snapshots, monkeypatch):
    sweep = oscillator(0.8 * (np.arange(count) / 700 % 1 - 0.5))
    iq = [white_noise(count, rng) + np.float32(place % 2 == 0) * sweep for place in range(snapshots)]
    with_numba = analyse(iq, np.float32)
    monkeypatch.setattr(fourier, "_vector_fft", lambda *_: None)
    without = analyse(iq, np.float32)
    assert not np.array_equal(with_numba["views"], without["views"])
    np.testing.assert_allclose(with_numba["views"], without["views"], atol=0.02)
    np.testing.assert_allclose(with_numba["details"], without["details"], atol=1e-4)
