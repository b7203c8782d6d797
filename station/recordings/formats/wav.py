"""IQ WAV and RF64: I on the left channel, Q on the right. One channel alone is real IF samples."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from common.errors import InputError
from station.recordings.facts import Facts
from station.recordings.iq import Capture, IqRecording, describe_stream, iq_recording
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


def open_wav(path: Path, facts: Facts) -> IqRecording:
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
        data_bytes = _true_length(path, file, first_byte, stated, size)
    datatype = _DATATYPES[("r" if sound.channels == 1 else "c") + _NUMBERS[sound.subtype]]
    stream = describe_stream(path, facts, datatype, sample_rate_hz=sound.samplerate, channels=sound.channels // 2 or 1)
    if not (samples := data_bytes // stream.frame_bytes):
        raise InputError(f"{path}: holds no samples: record or copy it again")
    notes = [f"its header states {stated:,} bytes of samples; all {data_bytes:,} are read"] * (stated != data_bytes)
    return iq_recording(path, datatype.name, [Capture(stream, first_byte, samples)], notes=notes)


def _true_length(path: Path, file: BinaryIO, first_byte: int, stated: int, size: int) -> int:
    """The bytes of samples, where the `stated` length may be right, wrapped, stale or never written."""
    available = size - first_byte
    if stated > available and not any(stated in placeholders for placeholders in _PLACEHOLDERS):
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
