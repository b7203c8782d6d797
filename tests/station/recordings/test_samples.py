"""Which values are a signal, and what mixing does to a DC offset."""

import numpy as np
import pytest

from station.recordings import BadSnapshot, Facts, open_recording
from station.recordings.samples import DATATYPES, baseband


def read(path, format, numbers):
    np.tile(numbers, 2_000).astype(DATATYPES[format].number).tofile(path)
    recording = open_recording(path, Facts(format=format, sample_rate_hz=2e6))
    return recording.read(recording.snapshots[0])


@pytest.mark.parametrize(
    ("format", "pair", "value"),
    [
        ("ci8", (127, 127), 127 / 128),
        ("ci8", (-3, -3), -3 / 128),
        ("cu8", (255, 255), 127 / 128),
        ("ci16_le", (2047, 2047), 2047 / 32768),
        ("ci16_le", (-32768, -32768), -1),
        ("cf32_le", (1, 1), 1),
    ],
)
def test_a_receiver_that_is_pinned_by_a_tone_at_0_hz_is_read(tmp_path, format, pair, value):
    assert (read(tmp_path / "a", format, pair) == value * (1 + 1j)).all()


@pytest.mark.parametrize(
    ("format", "pair"),
    [("ci8", (0, 0)), ("cu8", (0, 0)), ("cu8", (127, 127)), ("ci16_le", (-1, -1)), ("cf32_le", (np.nan, 1))],
)
def test_a_dead_recorder_gives_a_bad_snapshot(tmp_path, format, pair):
    with pytest.raises(BadSnapshot, match="the samples at 0 s"):
        read(tmp_path / "a", format, pair)


@pytest.mark.parametrize(("dc", "if_hz", "kept"), [(1, 1e6, False), (3, 1e6, False), (10, 1e6, True), (1, 0, True)])
def test_only_the_receivers_own_dc_offset_is_removed_and_only_before_mixing(dc, if_hz, kept):
    noise = np.random.default_rng(0).normal(0, 0.5**0.5, (4_000, 2)) @ [1, 1j]
    lines = abs(np.fft.fft(baseband((noise + dc).astype(np.complex64), 4e6, if_hz))) / 4_000
    assert lines[-round(if_hz / 1e3)] == pytest.approx(dc * kept, abs=0.05)
