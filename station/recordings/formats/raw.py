"""Headerless samples."""

from pathlib import Path

from common.errors import InputError
from station.recordings.facts import SPECTROGRAM_DB, Facts, missing
from station.recordings.iq import Capture, IqRecording, count_samples, describe_stream, iq_recording
from station.recordings.recording import checked_size
from station.recordings.samples import DATATYPES


def open_raw(path: Path, facts: Facts, growing: bool = False) -> IqRecording:
    size = checked_size(path)
    if facts.format is None:
        raise missing(path, "format", *([] if facts.sample_rate_hz else ["sample_rate_hz"]))
    if facts.format == SPECTROGRAM_DB:
        raise InputError(f"{path}: the format is {SPECTROGRAM_DB}, which needs a .npy file: convert it or move it away")
    stream = describe_stream(path, facts, DATATYPES[facts.format])
    if growing:
        size -= size % stream.frame_bytes
    return iq_recording(path, facts.format, [Capture(stream, 0, count_samples(path, stream, size))])
