"""What standard input may hold, and when its samples were heard."""

import binascii
import gzip
import struct
from io import FileIO

import numpy as np
import pytest

from common.errors import InputError
from station.monitor.stream_source import ArrivalClock, StreamSource, describe_input
from station.recordings import Facts, open_recording


@pytest.fixture
def heard(tmp_path):
    def items(data, format="ci8", **facts):
        (tmp_path / "input").write_bytes(data)
        with FileIO(tmp_path / "input") as file:
            source = StreamSource(file, describe_input(Facts(format=format, sample_rate_hz=4e6, **facts)))
            return [item for chunk in source for item in chunk.items]

    return items


def sbf_block(data, time_ms):
    body = struct.pack("<IHHB3xII", time_ms, 2000, len(data) // 2, 0, 60_000_000, 1_584_000_000) + data
    checked = struct.pack("<HH", 4040, len(body) + 8) + body
    return b"$@" + struct.pack("<H", binascii.crc_hqx(checked, 0)) + checked


@pytest.mark.parametrize("format", ["sbf", "ci2"])
def test_a_stream_is_read_like_a_file_of_the_same_bytes(heard, tmp_path, samples, format):
    data, facts = np.random.default_rng(0).bytes(200_000), {"format": format, "snapshot_s": 2_001 / 4e6}
    if format == "sbf":
        data = b"$GPGGA\r\n".join(sbf_block(samples("+"), 1000 * second) for second in range(3))
    items = heard(data, **facts)
    recording = open_recording(tmp_path / "input", Facts(sample_rate_hz=4e6 if format == "ci2" else None, **facts))
    for (source, snapshot), same in zip(items, recording.snapshots, strict=True):
        assert (snapshot.receiver, snapshot.utc_s) == (same.receiver, same.utc_s)
        np.testing.assert_array_equal(source.recording.read(snapshot), recording.read(same))


def test_a_stream_that_is_not_what_was_stated_is_refused(heard, samples):
    sky = samples("." * 8)
    for data, format, message in [
        (b"", "ci8", "ended before any sample came"),
        (sky[:100], "ci8", "ended after 100 bytes"),
        (b"", "sbf", "ended before any whole BBSamples block"),
        (b"No supported devices found.\n", "cu8", "this is text"),
        (gzip.compress(sky), "ci8", "compressed"),
        (sbf_block(sky[:8_000], 0), "ci8", "give --format sbf"),
        (bytes(600_000) + sky * 8, "cu8", "they fit ci8"),
    ]:
        with pytest.raises(InputError, match=message):
            heard(data, format)


@pytest.mark.parametrize("gain", [0.99, 1, 1.0001, 1.024])
def test_utc_follows_arrival_whether_the_sample_clock_is_slow_or_fast(gain):
    clock, ends_s = ArrivalClock(), 0.064 * np.arange(1, 50_000)
    true_s = 1e9 + ends_s / gain
    arrivals_s = true_s + np.random.default_rng(0).uniform(0, 0.02, len(ends_s))
    told_s = np.array([clock.origin(*pair) for pair in zip(ends_s, arrivals_s, strict=True)]) + ends_s
    assert -1.1 < min(told_s - true_s) <= max(told_s - true_s) < 0.05
    assert np.diff(told_s).min() > 0


def test_samples_that_are_replayed_keep_their_own_pace():
    clock = ArrivalClock()
    origins_s = [clock.origin(end_s, 1e9 + end_s / 1000) for end_s in range(1, 101)]
    assert origins_s[0] - origins_s[-1] < 0.01
