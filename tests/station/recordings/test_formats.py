"""One signal, saved in every format, reads back the same."""

import pickle
import tarfile

import numpy as np
import psutil
import pytest
import sigmf
import soundfile

from station.recordings import Facts, open_recording
from station.recordings.samples import DATATYPES
from station.recordings.spectrum import peaks
from station.spectrogram import WHOLE, spectrogram

RATE = Facts(sample_rate_hz=10e6)
IQ_DATATYPES = [name for name in DATATYPES if name.startswith("c")]


def stored(iq, name):
    number = DATATYPES[name].number
    pairs = iq.view(np.float32).astype(float)
    if number.kind != "f":
        pairs = (pairs + (number.kind == "u")) * 2 ** (8 * number.itemsize - 1)
    return pairs.astype(number).tobytes()


def peak_hz(recording):
    (peak,) = peaks(recording).values()
    return peak.offset_hz


@pytest.fixture(scope="module")
def signal(tone):
    """Two snapshots, in steps that 8 bits hold exactly."""
    return np.round(tone(20_000) * 128) / 128


def assert_reads(recording, signal):
    assert (recording.kind, recording.samples, recording.sample_rate_hz) == ("iq", 20_000, 10e6)
    assert [(each.start_s, each.duration_s) for each in recording.snapshots] == [(0, 1e-3), (1e-3, 1e-3)]
    second = recording.read(recording.snapshots[1])
    assert second.dtype == np.complex64
    np.testing.assert_array_equal(second, signal[10_000:])
    assert peak_hz(recording) == pytest.approx(2e6, abs=200)


@pytest.mark.parametrize("name", IQ_DATATYPES)
def test_raw_and_sigmf_in_every_datatype(tmp_path, signal, write_sigmf, name):
    (tmp_path / "raw.bin").write_bytes(stored(signal, name))
    raw = open_recording(tmp_path / "raw.bin", Facts(format=name, sample_rate_hz=10e6))
    pair = open_recording(write_sigmf(tmp_path / "pair", stored(signal, name), datatype=name))
    assert_reads(raw, signal)
    assert_reads(pair, signal)
    assert raw.format == pair.format == name
    assert raw.snapshots[0].receiver == pair.snapshots[0].receiver == "10 MS/s"


@pytest.mark.parametrize("name", ["cu8", "ci8", "ci16_be", "cu16_le", "cf32_le"])
def test_sigmf_agrees_with_the_reference_package(tmp_path, signal, write_sigmf, name):
    path = write_sigmf(tmp_path / "a", stored(signal, name), datatype=name)
    reference = sigmf.fromfile(path)
    reference.archive(tmp_path / "packed.sigmf")
    np.testing.assert_array_equal(reference.read_samples(), signal)
    archive = open_recording(tmp_path / "packed.sigmf")
    archive.verify()
    assert_reads(archive, signal)


def test_an_archive_of_two_recordings_counts_on(tmp_path, signal, write_sigmf):
    write_sigmf(tmp_path / "a", stored(signal[:10_000], "ci8"))
    label = {"sample_start": 0, "label": "chirp"}
    write_sigmf(tmp_path / "b", stored(signal[10_000:], "cf32_le"), annotations=[label], datatype="cf32_le")
    with tarfile.open(tmp_path / "both.sigmf", "w") as archive:
        for file in sorted(tmp_path.glob("*.sigmf-*")):
            archive.add(file, f"both/{file.name}")
    recording = open_recording(tmp_path / "both.sigmf")
    assert_reads(recording, signal)
    assert [(each.text, each.start_s, each.end_s) for each in recording.annotations] == [("chirp", 1e-3, 2e-3)]


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
def test_wav(tmp_path, signal, subtype, container):
    soundfile.write(tmp_path / "a.wav", signal.view(np.float32).reshape(-1, 2), 10_000_000, subtype, format=container)
    recording = open_recording(tmp_path / "a.wav")
    assert_reads(recording, signal)
    assert not recording.notes


@pytest.mark.parametrize("riff_length", [0, 36, 0xFFFFFFFF])
@pytest.mark.parametrize("stated", [0, 4096, 0x7FFFFFFF, 0xFFFFFFFF])
def test_wav_whose_length_was_never_written(tmp_path, signal, riff_length, stated):
    path = tmp_path / "a.wav"
    soundfile.write(path, signal.view(np.float32).reshape(-1, 2), 10_000_000, "PCM_16")
    data = bytearray(path.read_bytes())
    data[4:8], data[40:44] = riff_length.to_bytes(4, "little"), stated.to_bytes(4, "little")
    path.write_bytes(data + b"\x01")  # The crash came in the middle of a sample.
    recording = open_recording(path)
    assert_reads(recording, signal)
    assert recording.notes == (f"its header states {stated:,} bytes of samples; all 80,001 are read",)


@pytest.mark.parametrize("wraps", [0, 1])
def test_wav_ends_at_the_next_chunk_also_past_4_gb(tmp_path, signal, wraps):
    path = tmp_path / "a.wav"
    soundfile.write(path, signal.view(np.float32).reshape(-1, 2), 10_000_000, "PCM_16")
    with path.open("r+b") as file:
        file.seek(wraps * 2**32, 2)  # A hole, which takes no disk.
        file.write(b"auxi\x08\0\0\0recorder")
    assert open_recording(path).samples == 20_000 + wraps * 2**30


@pytest.mark.parametrize(
    "arrange",
    [
        lambda iq: iq,
        lambda iq: iq.astype(">c16")[None],
        lambda iq: iq.reshape(2, -1),
        lambda iq: np.column_stack([iq.real, iq.imag]),
        lambda iq: (128 * np.array([iq.real, iq.imag])).astype(np.int8),
        lambda iq: np.array([iq.real, iq.imag], np.float16).T,
        lambda iq: np.stack([iq.real.reshape(2, -1), iq.imag.reshape(2, -1)], axis=1),
        lambda iq: np.stack([iq.real.reshape(2, -1), iq.imag.reshape(2, -1)], axis=2),
    ],
)
def test_npy_samples(tmp_path, signal, arrange):
    np.save(tmp_path / "a.npy", arrange(signal))
    assert_reads(open_recording(tmp_path / "a.npy", RATE), signal)


def test_npy_of_alternating_i_and_q(tmp_path, signal):
    np.save(tmp_path / "a.npy", signal.view(np.float32))
    assert_reads(open_recording(tmp_path / "a.npy", Facts(format="cf32_le", sample_rate_hz=10e6)), signal)


def test_sbf(tmp_path, signal, sbf_block):
    (tmp_path / "log_0010.24_").write_bytes(sbf_block(signal[:10_000]) + sbf_block(signal[10_000:]))
    assert_reads(open_recording(tmp_path / "log_0010.24_"), signal)


@pytest.mark.parametrize("if_hz", [5e6, 4.092e6, 1.5e6, 15e6, 25e6, -5e6])
def test_real_samples_give_the_same_spectrogram_in_any_nyquist_zone(tmp_path, signal, if_hz):
    wide = 2 * np.fft.ifft(np.insert(np.fft.fft(signal), 10_000, np.zeros(20_000)))
    real = (wide * np.exp(2j * np.pi * if_hz / 20e6 * np.arange(40_000))).real
    real.astype("<f4").tofile(tmp_path / "a.bin")
    recording = open_recording(tmp_path / "a.bin", Facts(format="rf32_le", sample_rate_hz=20e6, if_hz=if_hz))
    snapshot = recording.snapshots[1]
    iq = recording.read(snapshot)
    assert (snapshot.start_s, snapshot.sample_rate_hz, iq.shape, iq.dtype) == (1e-3, 10e6, (10_000,), np.complex64)
    assert peak_hz(recording) == pytest.approx(2e6, abs=200)
    if if_hz % 10e6 == 5e6:  # Only then does the real band hold all of the complex one.
        assert np.median(abs(spectrogram(iq)[WHOLE] - spectrogram(signal[10_000:])[WHOLE])) < 0.1


@pytest.mark.parametrize(("format", "if_hz", "offset_hz"), [("cf32_le", -3e6, 7e6), ("rf32_le", 1e6, 3.5e6)])
def test_a_line_far_from_an_off_centre_if_keeps_its_sign(tmp_path, tone, format, if_hz, offset_hz):
    iq = tone(10_000, if_hz + offset_hz)
    (iq if format == "cf32_le" else iq.real).tofile(tmp_path / "a.bin")
    recording = open_recording(tmp_path / "a.bin", Facts(format=format, sample_rate_hz=10e6, if_hz=if_hz))
    assert peak_hz(recording) == pytest.approx(offset_hz, abs=200)


@pytest.mark.parametrize(("mean", "offset_hz"), [(0.1, -1e6), (2.0, 0)])
def test_a_dc_offset_is_not_the_peak_but_a_tone_at_the_centre_is(tmp_path, tone, mean, offset_hz):
    noise = np.random.default_rng(1).normal(0, 0.2, (10_000, 2)) @ [1, 1j]
    np.save(tmp_path / "a.npy", 0.1 * tone(10_000, -1e6) + noise + mean)
    assert peak_hz(open_recording(tmp_path / "a.npy", RATE)) == pytest.approx(offset_hz, abs=500)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_db_spectrogram_becomes_linear_power(tmp_path, order):
    power_db = np.full((10, 3), -100.0, order=order)
    power_db[7] = [-70, -80, -90]  # DC is row 5, and a row is 1 MHz.
    np.save(tmp_path / "a.npy", power_db)
    recording = open_recording(tmp_path / "a.npy", Facts(format="spectrogram-db", sample_rate_hz=10e6))
    (snapshot,) = recording.snapshots
    power = recording.read(snapshot)
    assert (recording.kind, snapshot.receiver, power.dtype) == ("spectrogram", "10 MS/s, 10 rows", np.float32)
    np.testing.assert_allclose(power[6:8], [[1e-10] * 3, [1e-7, 1e-8, 1e-9]], rtol=1e-5)
    assert peak_hz(recording) == 2e6


def test_a_stack_of_spectrograms(tmp_path):
    np.save(tmp_path / "a.npy", 10 * np.arange(12).reshape(3, 2, 2))
    recording = open_recording(tmp_path / "a.npy", Facts(format="spectrogram-db", snapshot_s=0.5))
    assert [(each.start_s, each.sample_rate_hz) for each in recording.snapshots] == [(0, None), (0.5, None), (1, None)]
    np.testing.assert_allclose(recording.read(recording.snapshots[1]), [[1e4, 1e5], [1e6, 1e7]], rtol=1e-5)


def test_a_huge_recording_is_a_small_description_and_holds_no_file(tmp_path, signal):
    with (tmp_path / "a.cs8").open("wb") as file:
        file.seek(10**10 - 20_000)
        file.write(stored(signal[:10_000], "ci8"))
    pickled = pickle.dumps(open_recording(tmp_path / "a.cs8", RATE))
    recording = pickle.loads(pickled)
    assert len(pickled) < 2_000
    assert (len(recording.snapshots), recording.snapshots[-1].start_s) == (500_000, 499.999)
    np.testing.assert_array_equal(recording.read(recording.snapshots[-1]), signal[:10_000])
    assert str(recording.path) not in [file.path for file in psutil.Process().open_files()]
