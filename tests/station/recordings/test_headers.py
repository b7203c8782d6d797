"""What WAV, .sdriq and UBX files say about themselves."""

import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import InputError
from station.recordings import Facts, open_recording
from station.recordings.clip import Clip

NOON_S = 1_740_830_400  # 2025-03-01T12:00:00Z
NUMBERS = np.random.default_rng(0).normal(0, 100, 16_000).round()
AUXI = 2 * struct.pack("<8H", 2025, 3, 6, 1, 12, 0, 0, 500) + struct.pack("<II", 1_227_600_000, 4_000_000)


def chunk(name, body, stated=None):
    return struct.pack("<4sI", name, stated or len(body)) + body


def wav(before=b"", after=b"", stated=None):
    form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 4_000_000, 16_000_000, 4, 16))
    return chunk(b"RIFF", b"WAVE" + form + before + chunk(b"data", NUMBERS.astype("<i2").tobytes(), stated) + after)


def sdriq(bits=16, began=1000 * NOON_S + 500):
    header = struct.pack("<IQQII", 4_000_000, 1_227_600_000, began, bits, 0)
    return header + struct.pack("<I", zlib.crc32(header)) + NUMBERS.astype("<i2" if bits == 16 else "<i4").tobytes()


def ubx(identity, payload):
    checked = identity + struct.pack("<H", len(payload)) + payload
    sums = np.cumsum(list(checked))
    return b"\xb5\x62" + checked + bytes([sums[-1] % 256, sums.sum() % 256])


def span(*centers_hz, gain_db=40):
    steps = bytes([100] * 160 + [180] + [100] * 95)
    bands = (steps + struct.pack("<IIIB3x", 128_000_000, 500_000, hz, gain_db) for hz in centers_hz)
    return ubx(b"\x0a\x31", bytes([0, len(centers_hz), 0, 0]) + b"".join(bands))


def utc(second):
    return ubx(b"\x01\x21", struct.pack("<IIiH6B", 0, 0, 0, 2025, 3, 1, 12, 0, second, 0b111))


@pytest.mark.parametrize(
    ("name", "content", "center_hz", "utc_s"),
    [
        ("a_1575420000Hz.wav", wav(chunk(b"auxi", AUXI)), 1227.6e6, NOON_S + 0.5),
        ("a.cu8", wav(after=chunk(b"auxi", AUXI)), 1227.6e6, NOON_S + 0.5),
        ("HDSDR_1575420kHz_RF.wav", wav(chunk(b"auxi", bytes(164))), 1575.42e6, None),
        ("a.wav", wav(chunk(b"auxi", '<Definition RadioCenterFreq="1176450000"/>'.encode("utf-16"))), 1176.45e6, None),
        ("L1_4MHz.wav", wav(stated=32_044), None, None),
        ("a.sdriq", sdriq(24), 1227.6e6, NOON_S + 0.5),
        ("a.bin", sdriq(16, NOON_S), 1227.6e6, NOON_S),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_wins_over_the_name_and_the_flags(tmp_path, name, content, center_hz, utc_s):
    (tmp_path / name).write_bytes(content)
    recording = open_recording(tmp_path / name, Facts(format="ci8"))
    first, _ = recording.snapshots
    assert (recording.sample_rate_hz, recording.center_hz, first.utc_s) == (4e6, center_hz, utc_s)
    full_scale = 2**31 if recording.format == "ci32_le" else 2**15
    np.testing.assert_array_equal(recording.read(first).view(np.float32) * full_scale, NUMBERS[:8_000])


@pytest.mark.parametrize(
    ("content", "message"), [(b"\1" + sdriq()[1:], "fails its CRC"), (sdriq(12), "12 bits")], ids=["crc", "bits"]
)
def test_a_bad_sdriq_header(tmp_path, content, message):
    (tmp_path / "a.sdriq").write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_recording(tmp_path / "a.sdriq")


def test_each_band_of_a_mon_span_is_a_receiver(tmp_path):
    both = 1_583_400_000, 1_224_000_000
    parts = [
        utc(0),
        span(*both),
        b"$GNGGA,,,,,,0,00,99.99,,,,,,*56\r\n",
        span(*both)[:-1] + b"\0",
        span(*both, gain_db=30),
    ]
    (tmp_path / "log").write_bytes(b"".join(parts))
    recording = open_recording(tmp_path / "log")
    l1, l2 = "128 MS/s, 1583.4 MHz, 256 rows", "128 MS/s, 1224 MHz, 256 rows"
    described = [(each.receiver, each.start_s, each.utc_s) for each in recording.snapshots]
    assert described == [(l1, 0, NOON_S), (l2, 0, NOON_S), (l1, 1, None), (l2, 1, None)]
    assert recording.notes == ("1 of its messages are left out for being cut or damaged",)
    last = recording.snapshots[-1]
    np.testing.assert_allclose(10 * np.log10(recording.read(last)[159:161, 0]), [25 - 30, 45 - 30], atol=1e-4)
    assert {each.receiver for each in open_recording(tmp_path / "log", Facts(channel=1)).snapshots} == {l2}

    Clip.of(recording, last).save(tmp_path / "copy", None)
    assert open_recording(tmp_path / "copy/snapshot.npy").snapshots[0].receiver == l2


def test_a_log_is_known_though_it_begins_in_the_middle(tmp_path, tone, sbf_block):
    for format, message in {"ubx": span(1_583_400_000), "sbf": sbf_block(tone(2_000))}.items():
        (tmp_path / "a.bin").write_bytes(message[99:] + b"$GNGGA,,,,,,0,00,99.99,,,,,,*56\r\n" + 2 * message)
        assert open_recording(tmp_path / "a.bin", Facts(format="ci8", sample_rate_hz=4e6)).format == format


def test_a_ubx_log_without_spectra(tmp_path):
    (tmp_path / "a.ubx").write_bytes(utc(0))
    with pytest.raises(InputError, match="no whole UBX-MON-SPAN message: turn MON-SPAN on"):
        open_recording(tmp_path / "a.ubx")


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    kind=st.sampled_from(["wav", "sdriq", "ubx", "checked.ubx"]),
    edits=st.dictionaries(st.integers(0, 90), st.integers(0, 255), max_size=3),
    length=st.none() | st.integers(1, 700),
)
def test_damage_never_gives_a_traceback(tmp_path_factory, kind, edits, length):
    good = {
        "wav": wav(chunk(b"auxi", AUXI)),
        "sdriq": sdriq(),
        "ubx": utc(0) + span(1) * 2,
        "checked.ubx": span(1)[6:-2],
    }
    content = bytearray(good[kind])
    for position, byte in edits.items():
        content[position] = byte
    content = bytes(content[:length])
    if kind == "checked.ubx":
        content = b"".join(ubx(identity, content) for identity in (b"\x01\x07", b"\x01\x21", b"\x0a\x31"))
    (path := tmp_path_factory.getbasetemp() / f"damaged.{kind}").write_bytes(content)
    with suppress(InputError):
        recording = open_recording(path)
        assert np.isfinite(recording.read(recording.snapshots[-1])).all()
