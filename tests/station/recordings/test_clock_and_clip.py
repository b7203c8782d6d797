from pathlib import Path

import numpy as np
import pytest

from station.recordings import Facts, open_recording
from station.recordings.clip import Clip
from station.recordings.clock import utc_from_gps, utc_in_name, utc_text

WEEK_S = 604_800


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a6_20250301T120000Z.cs8", "2025-03-01T12:00:00.000000Z"),
        ("2025-03-01T12:00:00.25Z.cu8", "2025-03-01T12:00:00.250000Z"),
        ("gqrx_20230806_151838_1575420000_4000000_fc.raw", "2023-08-06T15:18:38.000000Z"),
        ("L1_20211202_084700_4MHz_IQ.bin", None),
        ("20251301T120000Z.cs8", None),
    ],
)
def test_only_a_time_that_is_surely_utc_is_taken_from_a_name(name, expected):
    utc_s = utc_in_name(Path(name))
    assert (utc_s and utc_text(utc_s)) == expected


def test_gps_time_loses_its_leap_seconds():
    assert utc_text(utc_from_gps(2048 * WEEK_S)) == "2019-04-06T23:59:42.000000Z"  # the second week rollover
    assert utc_text(utc_from_gps(1930 * WEEK_S + 18)) == "2017-01-01T00:00:00.000000Z"
    assert utc_text(utc_from_gps(1930 * WEEK_S + 16)) == "2016-12-31T23:59:59.000000Z"


def test_each_sigmf_capture_has_its_own_clock_or_none(tmp_path, write_sigmf):
    captures = [{"sample_start": 0, "datetime": "2025-03-01T13:00:00.5+01:00"}, {"sample_start": 20_000, "datetime": 7}]
    recording = open_recording(write_sigmf(tmp_path / "a", bytes(60_000), captures))
    times = [each.utc_s and utc_text(each.utc_s) for each in recording.snapshots]
    assert times == ["2025-03-01T12:00:00.500000Z", "2025-03-01T12:00:00.501000Z", None]
    assert "core:datetime" in recording.notes[0]


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("a.sbf", {}),
        ("a.bin", {"format": "ri8", "sample_rate_hz": 3.3e6, "if_hz": 1e6}),
        ("a.sigmf-meta", {"channel": 1, "if_hz": -1e6}),
        ("a.npy", {"format": "spectrogram-db", "center_hz": 1e9}),
    ],
)
def test_a_saved_clip_is_the_same_snapshot_from_the_same_receiver(tmp_path, tone, sbf_block, write_sigmf, name, facts):
    rng = np.random.default_rng(0)
    (tmp_path / "a.sbf").write_bytes(sbf_block(tone(2000), antenna=1))
    (tmp_path / "a.bin").write_bytes(rng.bytes(9000))
    write_sigmf(tmp_path / "a", rng.bytes(80_000), num_channels=2, hw="mast")
    np.save(tmp_path / "a.npy", rng.random((2, 64, 40)))
    recording = open_recording(tmp_path / name, Facts(**facts))
    snapshot = recording.snapshots[-1]
    clip = Clip.of(recording, snapshot)
    clip.save(tmp_path / "copy", None)
    copy = open_recording(tmp_path / "copy" / clip.file_name)
    (same,) = copy.snapshots
    assert (same.receiver, same.duration_s) == (snapshot.receiver, snapshot.duration_s)
    for samples in (clip.read(), copy.read(same)):
        np.testing.assert_allclose(samples, recording.read(snapshot), rtol=1e-5)
