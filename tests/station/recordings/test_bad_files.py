"""A file that cannot be used gets a message that names it, never a traceback or a guess."""

import io
import json
import os
import pickle
import tarfile
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import InputError
from station.data.inspection import describe_recording
from station.recordings import Facts, open_recording

RAW = {"format": "ci8", "sample_rate_hz": 2e6}
DB = {"format": "spectrogram-db"}
NOISE = np.random.default_rng(0).normal(0, 0.1, (4_000, 2)).astype(np.float32)
BYTES = np.rint(NOISE * 128).astype(np.int8).tobytes()
SUFFIXES = [".sdriq", ".ubx", ".sdrx", ".bin", ".npy", ".wav", ".sbf", ".sigmf", ".sigmf-meta"]


def read_all(path, **facts):
    recording = open_recording(path, Facts(**facts))
    return [recording.read(snapshot) for snapshot in recording.snapshots]


def assert_refused(path, message, **facts):
    with pytest.raises(InputError, match=message) as refusal:
        read_all(path, **facts)
    assert str(path.with_suffix("")) in str(refusal.value)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def wav(frames):
    soundfile.write(buffer := io.BytesIO(), frames, 2_000_000, format="WAV")
    return buffer.getvalue()


def tar(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


META = b'{"global": {"core:datatype": "cf32_le", "core:sample_rate": 2e6}}'
ARCHIVE = tar({"a/a.sigmf-meta": META, "a/a.sigmf-data": NOISE.tobytes()})
FLOATS = {"format": "cf32_le", "sample_rate_hz": 2e6}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "git lfs pull")],
)
def test_files_with_no_data(tmp_path, suffix, content, message):
    (tmp_path / f"a{suffix}").write_bytes(content)
    assert_refused(tmp_path / f"a{suffix}", message, **RAW)


@pytest.mark.parametrize(
    ("name", "content", "facts", "message"),
    [
        ("a.bin", NOISE.tobytes(), {}, "give --format .*give --sample-rate"),
        ("a.cu8", NOISE.tobytes(), {}, "sample rate is not stated"),
        ("a.bin", NOISE.tobytes(), RAW | {"format": "ri8"}, "give --if"),
        ("a.bin", NOISE.tobytes(), RAW | {"if_hz": 6e6}, "outside the recorded band"),
        ("a.bin", NOISE.tobytes(), RAW | {"sample_rate_hz": 5e9}, "limit of 4,194,304 samples"),
        ("a.bin", NOISE.tobytes(), DB, "needs a .npy file"),
        ("a.bin", NOISE.tobytes()[:-1], RAW, "is cut, or the format is wrong"),
        ("a.bin", BYTES[:3_998], RAW, "too short: 1,999 samples"),
        ("a.bin", BYTES[:4_000] + bytes(4_000), RAW, "at 0.001 s are all zero"),
        ("a.cu8", bytes(4_000), {"sample_rate_hz": 2e6}, "at 0 s are all zero"),
        ("a.bin", np.append(NOISE[:-1], np.float32([0, np.nan])).tobytes(), FLOATS, "at 0.001 s hold NaN"),
        ("a.bin", (NOISE * np.float32(1e30)).tobytes(), FLOATS, "check the format"),
        ("a.sigmf.gz", NOISE.tobytes(), RAW, "unpack it"),
        ("a.mat", NOISE.tobytes(), RAW, ".mat files are not read"),
        ("a.sigmf-data", NOISE.tobytes(), {}, "metadata is missing"),
        ("a.sigmf-meta", META, {}, "samples are missing: put a.sigmf-data beside it"),
        ("a.sigmf-meta", META[:-9], {}, "not valid SigMF metadata: Invalid JSON"),
        ("a.sigmf", ARCHIVE[:9_000], {}, "is cut"),
        ("a.sigmf", tar({"a.sigmf-meta": META}), {}, "lacks a.sigmf-data"),
        ("a.sigmf", tar({"../a.sigmf-meta": META}), {}, "climbs out of the archive"),
        ("a.sigmf", tar({"/a.sigmf-meta": META}), {}, "climbs out of the archive"),
        ("a.npy", npy(np.array([{}, {}])), DB, "pickled objects"),
        ("a.npy", pickle.dumps(NOISE), DB, "pickled or not a .npy file"),
        ("a.npy", npy(np.array(["a", "b"])), DB, "not numbers"),
        ("a.npy", npy(np.zeros((0, 9))), DB, "is empty"),
        ("a.npy", npy(NOISE)[:-1], DB, "is cut"),
        ("a.npy", npy(NOISE).replace(b"(4000, 2), }" + b" " * 9, b"(4000000000000, 2), }"), RAW, "is cut"),
        ("a.npy", npy(NOISE.reshape(100, 80)), {}, "spectrogram-db"),
        ("a.npy", npy(NOISE.reshape(10, 10, 10, 8)), DB, "is not .frequencies, times."),
        ("a.npy", npy(NOISE.reshape(10, 10, 80).T), DB, "ascontiguousarray"),
        ("a.npy", npy(np.zeros((9, 9))), DB, "are all zero"),
        ("a.npy", npy(np.diag([1, np.inf, 1])), DB, "NaN or infinite"),
        ("a.npy", npy(np.diag([1, 5_000, 1])), DB, "past the limit of 300"),
        ("a.wav", wav(NOISE)[:5_000], {}, "is cut: 4,956 of 16,000 bytes"),
        ("a.wav", wav(NOISE)[:30], {}, "not a WAV file"),
        ("a.wav", wav(NOISE[:0]), {}, "holds no samples"),
        ("a.wav", wav(NOISE[:, 0]), {}, "give --if"),
        ("a.wav", wav(NOISE[:, [0, 1, 0]]), {}, "3 channels .* is not IQ"),
        ("a.sbf", b"$GPGGA" * 9, {}, "no whole BBSamples block"),
        ("a.sbf", b"$@\0\0\0\0\0\0" * 10_001, {}, "over 10,000 damaged blocks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, name, content, facts, message):
    (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path / name, message, **facts)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"sample_rate": None}, "give --sample-rate"),
        ({"sample_rate": -1}, "global.core:sample_rate"),
        ({"datatype": "ci16"}, "unknown datatype 'ci16'"),
        ({"num_channels": 2}, "give --channel"),
        ({"dataset": "../b.bin"}, "not a file in the recording's own folder"),
        ({"trailing_bytes": 10**15}, "holds no samples"),
        ({"captures": [{"sample_start": 0}, {"sample_start": 16_000}]}, "the data is cut"),
        ({"captures": [{"sample_start": 9}, {"sample_start": 0}]}, "out of order"),
        ({"annotations": [{"sample_start": 0, "sample_count": 16_001}]}, "the data is cut"),
    ],
)
def test_bad_sigmf_metadata(tmp_path, write_sigmf, metadata, message):
    assert_refused(write_sigmf(tmp_path / "a", NOISE.tobytes(), **metadata), message)


def test_limits_are_checked_before_reading(tmp_path, write_sigmf):
    assert_refused(write_sigmf(tmp_path / "a", NOISE.tobytes(), num_channels=10**9), "limit of 64", channel=0)
    assert_refused(write_sigmf(tmp_path / "a", NOISE.tobytes(), num_channels=2), "no channel 2", channel=2)
    os.truncate(tmp_path / "a.sigmf-meta", 2**32)
    assert_refused(tmp_path / "a.sigmf-meta", "limit of 64 MiB")
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float16, (2**15, 2**15))
    assert_refused(tmp_path / "a.npy", "limit of 16,777,216 values", **DB)


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.bin")
    assert_refused(tmp_path / "a.bin", "not a regular file", **RAW)


def test_a_file_that_shrinks_after_opening(tmp_path):
    NOISE.tofile(tmp_path / "a.bin")
    recording = open_recording(tmp_path / "a.bin", Facts(**FLOATS))
    os.truncate(tmp_path / "a.bin", 20_000)
    with pytest.raises(InputError, match="the file is cut"):
        recording.read(recording.snapshots[1])


def described_or_refused(path):
    with suppress(InputError):
        json.dumps(describe_recording(open_recording(path, Facts(sample_rate_hz=2e6))), allow_nan=False)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    suffix=st.sampled_from([".npy", ".wav", ".sbf", ".sigmf"]),
    edits=st.dictionaries(st.integers(0, 150), st.integers(0, 255), max_size=3),
    length=st.none() | st.integers(0, 200) | st.integers(0, 40_000),
)
def test_damage_never_gives_a_traceback(tmp_path_factory, sbf_block, suffix, edits, length):
    good = {".npy": npy(NOISE), ".wav": wav(NOISE), ".sbf": sbf_block(NOISE @ [1, 1j]) * 2, ".sigmf": ARCHIVE}
    content = bytearray(good[suffix])
    for position, byte in edits.items():
        content[position] = byte
    path = tmp_path_factory.getbasetemp() / f"damaged{suffix}"
    path.write_bytes(content[:length])
    described_or_refused(path)


VALUES = st.sampled_from([None, -1, 0, 1, 2, 3_999, 10**400, 1e300, float("nan"), "", "..", "a\0", "rf64_be", [], {}])


def some(*keys):
    return st.dictionaries(st.sampled_from(keys), VALUES, max_size=2)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    overall=some("datatype", "sample_rate", "num_channels", "offset", "trailing_bytes", "hw", "dataset", "sha512"),
    captures=st.lists(some("sample_start", "header_bytes", "frequency"), max_size=2),
    annotations=st.lists(some("sample_start", "sample_count", "label"), max_size=1),
)
def test_odd_sigmf_metadata_never_gives_a_traceback(tmp_path_factory, write_sigmf, overall, captures, annotations):
    stem = tmp_path_factory.getbasetemp() / "odd"
    described_or_refused(write_sigmf(stem, NOISE.tobytes(), captures, annotations, **overall))
