"""IQ WAV and RF64: I on the left channel, Q on the right. One channel alone is real IF samples."""

import re
from pathlib import Path
from struct import Struct
from typing import BinaryIO

import numpy as np

from common.errors import InputError
from station.recordings.clock import utc_from_calendar
from station.recordings.facts import Facts
from station.recordings.iq import Capture, IqRecording, count_samples, describe_stream, iq_recording
from station.recordings.names import center_in_name
from station.recordings.recording import checked_size
from station.recordings.samples import DATATYPES, Datatype

_NUMBERS = {
    "PCM_U8": "u8",
    "PCM_16": "i16_le",
    "PCM_24": "i24_le",
    "PCM_32": "i32_le",
    "FLOAT": "f32_le",
    "DOUBLE": "f64_le",
}
_DATATYPES = DATATYPES | {
    f"{field}i24_le": Datatype(f"{field}i24_le", np.dtype("<i4"), 3, field == "r") for field in "cr"
}
_WRAP = 2**32
_PLACEHOLDERS = range(0x7FFF0000, 0x80000001), range(0xFFFF0000, _WRAP)  # Written by recorders that cannot seek back.
_SLACK_BYTES = 4096  # Some recorders count their header, or a last buffer that they never wrote.
_AUXI = Struct("<8H16xI")  # the start as year, month, weekday, day, hour, minute, second and ms; the centre
_MAX_CHUNKS = 64
MAX_AUDIO_HZ = 192_000


def is_wav(start: bytes) -> bool:
    return start[:4] in (b"RIFF", b"RF64") and start[8:12] == b"WAVE"


def open_wav(path: Path, facts: Facts, growing: bool = False) -> IqRecording:
    import soundfile

    size = checked_size(path)
    with path.open("rb", buffering=0) as file:
        try:
            with soundfile.SoundFile(file.fileno(), closefd=False) as sound:
                first_byte = file.tell()  # libsndfile stops where the samples begin.
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: cut, or not a WAV file ({error.error_string}): copy it again") from None
        known = sound.format in ("WAV", "WAVEX", "RF64") and sound.subtype in _NUMBERS and sound.endian != "BIG"
        if not known or (sound.channels > 1 and sound.channels % 2):
            raise InputError(
                f"{path}: {sound.channels} channels of {sound.format} {sound.subtype} is not IQ: "
                "save I and Q as two channels of PCM or float WAV"
            )
        stated = _number(file, 28, 8) if sound.format == "RF64" else _number(file, first_byte - 4, 4)
        data_bytes = _true_length(path, file, first_byte, stated, size, growing)
        auxi = _chunk(file, b"auxi", 12, first_byte - 8) or _chunk(file, b"auxi", first_byte + data_bytes, size)
    center_hz, utc_s = _center_and_start(auxi)
    if sound.channels == 1 and sound.samplerate <= MAX_AUDIO_HZ and facts.if_hz is None:
        raise InputError(
            f"{path}: one channel at {sound.samplerate:,} Hz is audio, not IQ: record the baseband, "
            "or give --if if these are real IF samples"
        )
    facts = facts.over(Facts(center_hz=center_in_name(path, sound.samplerate)))
    datatype = _DATATYPES[("r" if sound.channels == 1 else "c") + _NUMBERS[sound.subtype]]
    stream = describe_stream(
        path, facts, datatype, sample_rate_hz=sound.samplerate, center_hz=center_hz, channels=sound.channels // 2 or 1
    )
    samples = count_samples(path, stream, data_bytes, may_be_cut=True)
    notes = [f"its header states {stated:,} bytes of samples; all {data_bytes:,} are read"] * (
        stated != data_bytes and not growing
    )
    return iq_recording(path, datatype.name, [Capture(stream, first_byte, samples, utc_s=utc_s)], notes=notes)


def _chunk(file: BinaryIO, name: bytes, position: int, end: int) -> bytes:
    """The beginning of the chunk `name`, if it is among those from `position` to `end`."""
    for _ in range(_MAX_CHUNKS):
        if position + 8 > end:
            break
        file.seek(position)
        found, size = file.read(4), _number(file, position + 4, 4)
        if found == name:
            return file.read(min(size, 8192))
        position += 8 + size + size % 2
    return b""


def _center_and_start(auxi: bytes) -> tuple[float | None, float | None]:
    """As SDR#, SDRuno, HDSDR and SDRangel write them. SDR Console writes XML in their place."""
    if (text := auxi.replace(b"\0", b"").lstrip(b"\xff\xfe")).startswith(b"<"):
        stated = {key: int(value) for key, value in re.findall(rb'(\w+)="(\d{1,12})"', text)}
        return stated.get(b"RadioCenterFreq") or None, None
    if len(auxi) < _AUXI.size:
        return None, None
    year, month, _, day, hour, minute, second, ms, center_hz = _AUXI.unpack_from(auxi)
    return float(center_hz) or None, utc_from_calendar(year, month, day, hour, minute, second + ms / 1000)


def _true_length(path: Path, file: BinaryIO, first_byte: int, stated: int, size: int, growing: bool) -> int:
    """The bytes of samples, where the `stated` length may be right, wrapped, stale or never written."""
    available = size - first_byte
    unwritten = growing or any(stated in placeholders for placeholders in _PLACEHOLDERS)
    if stated > available + _SLACK_BYTES and not unwritten:
        raise InputError(f"{path}: the file is cut: {available:,} of {stated:,} bytes of samples; copy it again")
    for length in range(stated, available, _WRAP):
        end = first_byte + length + length % 2
        file.seek(end)
        if end == size or (re.fullmatch(rb"[\w ]{4}", file.read(4)) and end + 8 + _number(file, end + 4, 4) <= size):
            return length  # Another chunk follows the samples.
    return available


def _number(file: BinaryIO, position: int, size: int) -> int:
    file.seek(position)
    return int.from_bytes(file.read(size), "little")
