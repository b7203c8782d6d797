"""Headerless samples."""

import re
from pathlib import Path

from common.errors import InputError
from station.recordings.facts import SPECTROGRAM_DB, Facts
from station.recordings.iq import Capture, IqRecording, bare_stream, count_samples, iq_recording
from station.recordings.names import facts_in_name
from station.recordings.recording import checked_size, read_start

_PORTAPACK_KEYS = {"sample_rate": "sample_rate_hz", "center_frequency": "center_hz"}


def open_raw(path: Path, facts: Facts, growing: bool = False) -> IqRecording:
    size = checked_size(path)
    if facts.format == SPECTROGRAM_DB:
        raise InputError(f"{path}: the format is {SPECTROGRAM_DB}, which needs a .npy file: convert it or move it away")
    stream = bare_stream(path, _portapack_facts(path).over(facts.over(facts_in_name(path))))
    return iq_recording(path, stream.format, [Capture(stream, 0, count_samples(path, stream, size, growing))])


def _portapack_facts(path: Path) -> Facts:
    """A PortaPack states the rate and the centre of NAME.C16 in NAME.TXT."""
    texts = [path.with_suffix(suffix) for suffix in (".TXT", ".txt") if path.suffix.lower() in (".c8", ".c16")]
    for text in (text for text in texts if text.is_file() and text.stat().st_size):
        stated = dict(re.findall(r"(\w+)=(\d+)", read_start(text, 4096).decode("latin-1")))
        return Facts.parse({fact: stated[key] for key, fact in _PORTAPACK_KEYS.items() if key in stated}, text)
    return Facts()
