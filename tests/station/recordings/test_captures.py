"""Where snapshots lie in a file, and which receiver each belongs to."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.recordings import Facts, open_recording
from station.recordings.clock import utc_from_gps


def counting(first, count):
    """Samples whose I is their own index."""
    return (np.arange(first, first + count) + 1j).astype(np.complex64)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    segments=st.lists(st.tuples(st.integers(1, 9_000), st.integers(0, 9)), max_size=4),
    offset=st.sampled_from([0, 7, 10**12]),
    channels=st.integers(1, 3),
    trailing=st.integers(0, 9),
)
def test_no_snapshot_spans_captures_or_holds_padding(
    tmp_path_factory, write_sigmf, segments, offset, channels, trailing
):
    data, captures, expected, first = b"", [], [], 0
    for count, header in [*segments, (4_000, 0)]:
        frames = np.zeros((count, channels), np.complex64)
        frames[:, -1] = counting(first, count)
        data += b"\xff" * header + frames.tobytes()
        captures.append({"sample_start": offset + first, "header_bytes": header})
        if 2_000 <= count < 4_000:
            expected.append((first, count))
        expected += [(first + 4_000 * i, 4_000) for i in range(count // 4_000)]
        first += count
    overall = {"sample_rate": 4e6, "offset": offset, "num_channels": channels, "trailing_bytes": trailing}
    stem = tmp_path_factory.getbasetemp() / "captures"
    path = write_sigmf(stem, data + b"\xff" * trailing, captures, datatype="cf32_le", **overall)

    recording = open_recording(path, Facts(channel=channels - 1))
    assert recording.samples == first
    assert bool(recording.notes) == any(count < 2_000 for count, _ in segments)
    for snapshot, (start, count) in zip(recording.snapshots, expected, strict=True):
        assert (snapshot.start_s, snapshot.duration_s) == pytest.approx((start / 4e6, count / 4e6))
        np.testing.assert_array_equal(recording.read(snapshot), counting(start, count))


def test_a_retune_is_another_receiver(tmp_path, write_sigmf):
    captures = [{"sample_start": 2_000 * i, "frequency": hz} for i, hz in enumerate([1575.42e6, 1176.45e6, 1575.42e6])]
    path = write_sigmf(tmp_path / "a", counting(0, 6_000), captures, datatype="cf32_le", hw="B200")
    l1, l5 = "10 MS/s, 1575.42 MHz, B200", "10 MS/s, 1176.45 MHz, B200"
    assert [snapshot.receiver for snapshot in open_recording(path).snapshots] == [l1, l5, l1]


@pytest.mark.parametrize(
    ("offset", "in_captures", "in_annotations"),
    [(3_000, 0, 0), (3_000, 3_000, 3_000), (10**9, 0, 10**9), (10**9, 0, 0)],
)
def test_annotations_count_as_the_captures_do_if_that_fits(tmp_path, write_sigmf, offset, in_captures, in_annotations):
    captures = [{"sample_start": in_captures}, {"sample_start": in_captures + 7_000}]
    annotations = [{"sample_start": in_annotations + 5_000, "label": "chirp"}]
    overall = {"datatype": "cf32_le", "sample_rate": 1e6, "offset": offset}
    path = write_sigmf(tmp_path / "a", counting(0, 10_000), captures, annotations, **overall)
    (annotation,) = open_recording(path).annotations
    assert (annotation.text, annotation.start_s, annotation.end_s) == ("chirp", 5e-3, 7e-3)


def test_the_global_index_carries_the_clock_over_lost_samples(tmp_path, write_sigmf):
    captures = [
        {"sample_start": 0, "global_index": 500, "datetime": "2025-03-01T12:00:00Z"},
        {"sample_start": 5_000, "global_index": 5_500},  # Nothing is lost, so a snapshot may span the two.
        {"sample_start": 10_000, "global_index": 30_000_500},
        {"sample_start": 20_000},
    ]
    first, second, third = open_recording(write_sigmf(tmp_path / "a", bytes(60_000), captures)).snapshots
    assert (second.utc_s - first.utc_s, second.capture, third.utc_s) == (pytest.approx(3), 1, None)


@pytest.mark.parametrize(
    ("rate_hz", "snapshot_s", "length"), [(1e6, 1e-3, 2_000), (4e6, 1e-3, 4_000), (1e6, 5e-3, 5_000)]
)
def test_snapshots_are_lengthened_to_2000_samples(tmp_path, rate_hz, snapshot_s, length):
    counting(0, 10_500).tofile(tmp_path / "a.cf32")
    recording = open_recording(tmp_path / "a.cf32", Facts(sample_rate_hz=rate_hz, snapshot_s=snapshot_s))
    assert [len(recording.read(snapshot)) for snapshot in recording.snapshots] == [length] * (10_500 // length)
    assert recording.snapshots[1:2] == [recording.snapshots[1]]


def test_sbf_blocks_are_found_between_other_data(tmp_path, tone, sbf_block):
    iq = tone(2_000)
    damaged = bytearray(sbf_block(iq))
    damaged[100] ^= 1
    parts = [
        b"$GPGGA,123519*47\r\n".ljust(4_096),  # The next sync lies across the end of one search.
        sbf_block(iq, 60_000_000, antenna=1),
        sbf_block(iq[:9], number=4007),
        damaged,
        sbf_block(iq, stated=60_000),
        sbf_block(iq, 60_000_000, 1_226_000_000, time_ms=1_700),
        sbf_block(iq)[:50],
    ]
    (tmp_path / "a.sbf").write_bytes(b"".join(parts))
    recording = open_recording(tmp_path / "a.sbf")
    assert [(each.receiver, each.utc_s) for each in recording.snapshots] == [
        ("60 MS/s, 1584 MHz, antenna 1", utc_from_gps(2_000 * 604_800 + 1.5)),
        ("60 MS/s, 1226 MHz, antenna 0", utc_from_gps(2_000 * 604_800 + 1.7)),
    ]
    assert recording.notes == ("3 of its blocks are left out for being cut or damaged",)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    gaps=st.lists(st.lists(st.sampled_from([b"$@", b"$", b"\0", b"\xc8\x0f", b"\xff" * 4_090])), min_size=1, max_size=4)
)
def test_no_rubbish_hides_an_sbf_block(tmp_path_factory, tone, sbf_block, gaps):
    path = tmp_path_factory.getbasetemp() / "rubbish.sbf"
    path.write_bytes(b"".join(b"".join(gap) + sbf_block(tone(2_000)) for gap in gaps))
    assert len(open_recording(path).snapshots) == len(gaps)
