"""Bytes that are not what was stated are never answered, and sound ones are never doubted."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
import soundfile

from common.errors import InputError
from scenarios.simulator.receiver import Receiver
from station.recordings import Facts, open_recording
from station.recordings.samples import DATATYPES

COUNT = 16_384
N = np.arange(COUNT)
NOISE = np.random.default_rng(0).normal(0, 0.5**0.5, (COUNT, 2)) @ [1, 1j]
WAVEFORMS = {
    "none": 0 * NOISE,
    "tone": np.exp(2j * np.pi * 0.175 * N + 0.7j),
    "tone at a quarter of the rate": np.exp(0.5j * np.pi * N + 0.3j),
    "tone at 0 Hz": np.full(COUNT, np.exp(0.7j)),
    "slow tone": np.exp(2j * np.pi * 1.25e-5 * N),
    "chirp": np.exp(2j * np.pi * np.cumsum(0.6 * (N / 400 % 1 - 0.5))),
    "real BPSK": np.repeat(np.random.default_rng(1).choice([-1, 1], COUNT // 4), 4) + 0j,
    "pulses": np.exp(0.9j * N) * (N % 128 < 3),
}
CHIRP = NOISE + 5.6 * WAVEFORMS["chirp"]


def stored(iq, name, gain):
    number, values = DATATYPES[name].number, iq.view(float) * gain
    if number.kind == "f":
        return values.astype(number).tobytes()
    half = 2 ** (8 * number.itemsize - 1)
    return (np.clip(np.rint(values), -half, half - 1) + half * (number.kind == "u")).astype(number).tobytes()


@pytest.fixture
def complaint(tmp_path):
    def of(data, format, name="a.bin", **facts):
        (tmp_path / name).write_bytes(data)
        try:
            return "".join(open_recording(tmp_path / name, Facts(format=format, sample_rate_hz=4e6, **facts)).doubts)
        except InputError as error:
            return f"refused: {error}"

    return of


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.cs16", data)
    return buffer.getvalue()


SAMPLES = stored(CHIRP, "ci16_le", 100)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        *((pack(SAMPLES), "compressed") for pack in (gzip.compress, bz2.compress, lzma.compress, zipped)),
        (b"\x89HDF\r\n\x1a\n" + SAMPLES, "HDF5"),
        (b"\x89PNG\r\n\x1a\n" + SAMPLES, "another kind of file"),
        (b"<!DOCTYPE html><title>404: Not Found</title>" + b"<p>We couldn't find that page.</p>" * 400, "text"),
        ("".join(f"{z.real:.4f},{z.imag:.4f}\n" for z in CHIRP).encode(), "text"),
        ("Found 1 device(s):\r\n".encode("utf-16") * 400, "text"),
        ("Устройство не найдено\n".encode() * 400, "text"),
        (b"\x1b[32mINFO\x1b[0m reading samples\n" * 400, "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("format", ["cu8", "ci2", None])
def test_other_kinds_of_file_are_refused(complaint, content, kind, format):
    assert (found := complaint(content, format)).startswith("refused")
    assert kind in found.partition("a.bin")[2]


GAINS = {"ci8": 5, "cu8": 5, "ci16_le": 100, "ci16_be": 100, "cf32_le": 0.02, "cf64_le": 0.02}


@pytest.mark.parametrize("iq", [NOISE, CHIRP], ids=["sky", "chirp"])
@pytest.mark.parametrize(("true", "stated"), [(true, stated) for true in GAINS for stated in GAINS if true != stated])
def test_a_wrong_width_sign_or_byte_order_names_the_format_that_fits(complaint, iq, true, stated):
    assert f"not {stated} samples: they fit {true}," in complaint(stored(iq, true, GAINS[true]), stated)


def test_packed_samples_and_whole_bytes_are_told_apart(complaint):
    codes = np.clip(np.floor(np.tile(NOISE, 2).view(float) * 1.4), -2, 1).astype(int)
    packed = ((codes & 3).reshape(-1, 4) << [6, 4, 2, 0]).sum(axis=1).astype(np.uint8).tobytes()
    assert not complaint(packed, "ci2")
    assert "but packed ones" in complaint(packed, "ci8")
    assert "they fit ci2" in complaint(packed, "cm2")
    assert "they fit ci8" in complaint((2 * codes + 1).astype(np.int8).tobytes(), "ci2")
    assert "every byte is equally common" in complaint(np.random.default_rng(0).bytes(40_000), "ci8")


def test_a_wrong_sigmf_datatype_is_refused_unless_it_is_trusted(tmp_path, write_sigmf):
    path = write_sigmf(tmp_path / "a", bytes(40_000) + SAMPLES, datatype="ci8")
    with pytest.raises(InputError, match="not ci8 samples: they fit ci16_le"):
        open_recording(path)
    assert open_recording(path, Facts(trust_format=True)).format == "ci8"


def test_audio_is_not_iq(tmp_path, complaint):
    voice = np.sin(0.06 * N) * np.sin(0.002 * N) + 0.3 * np.sin(0.17 * N)
    sound = np.column_stack([voice, 0.8 * voice + 0.1 * np.sin(0.11 * N)]) / 2
    soundfile.write(tmp_path / "a.wav", sound, 44_100)
    soundfile.write(tmp_path / "mono.wav", voice / 2, 44_100)
    for name in ("a.wav", "mono.wav"):
        with pytest.raises(InputError, match="is audio, not IQ"):
            open_recording(tmp_path / name)
    assert "probably audio" in complaint(stored(sound @ [1, 1j], "ci16_le", 2**15), "ci16_le")


@pytest.mark.parametrize("name", WAVEFORMS)
@pytest.mark.parametrize("jnr_db", [10, 30, 60])
def test_no_sound_recording_is_doubted(complaint, name, jnr_db):
    iq = NOISE + WAVEFORMS[name] * 10 ** (jnr_db / 20)
    for bits in (1, 2, 3, 4, 8, 12, 16):
        numbers = Receiver("any", 4e6, COUNT, bits=bits).digitise(iq)
        assert not complaint(numbers.tobytes(), "ci8" if bits <= 8 else "ci16_le"), bits
    for format, gain in {"ci8": 3, "cu8": 3, "ci16_le": 100, "cf32_le": 0.01}.items():
        for louder in (1, 30, 1e4):  # up to saturation
            assert not complaint(stored(iq, format, gain * louder), format), (format, louder)
