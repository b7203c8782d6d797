"""The one check that bytes are the samples that they were said to be."""

from dataclasses import replace

import numpy as np

from common.errors import InputError
from station.recordings.check.foreign import foreign_kind
from station.recordings.check.misread import misreading
from station.recordings.check.statistics import is_audio
from station.recordings.formats.wav import MAX_AUDIO_HZ
from station.recordings.iq import IqRecording
from station.recordings.samples import DATATYPES
from station.recordings.spectrum import spread

PIECES, PIECE_BYTES = 4, 4096
BLANK_BYTES = 512
START_BYTES = 2**16


def refuse_foreign(path: object, start: bytes) -> None:
    """Raise InputError if the file that begins with `start` is of some other kind."""
    if kind := foreign_kind(start):
        raise InputError(f"{path}: {kind}")


def as_stated(recording: IqRecording) -> IqRecording:
    """`recording`, with a doubt where its format is probably wrong. Raises InputError where it surely is."""
    stream = recording.captures[0].stream
    if not (found := misreading(probe(recording), stream.packing or stream.datatype)):
        return recording
    if found.sure:
        raise InputError(f"{recording.path}: {found.text} (or give --trust-format)")
    return replace(recording, doubts=(found.text,))


def not_audio(recording: IqRecording) -> IqRecording:
    """The same for a WAV, whose header is right about the numbers, but cannot say whether they are I and Q."""
    stream = recording.captures[0].stream
    if stream.datatype.real or stream.sample_rate_hz > MAX_AUDIO_HZ:
        return recording
    rate = f"{stream.sample_rate_hz:,.0f} samples a second"
    if stream.datatype.name in DATATYPES and is_audio(probe(recording), stream.datatype):
        raise InputError(f"{recording.path}: this is audio, not IQ: two channels alike, at {rate}: record the baseband")
    doubt = f"{rate} is a rate for audio: check that this is IQ"
    return recording if stream.center_hz else replace(recording, doubts=(doubt,))


def probe(recording: IqRecording) -> np.ndarray:
    """Some bytes (rows, BLANK_BYTES) of one channel, from all over the recording, without rows that are blank."""
    stream = recording.captures[0].stream
    alike = [number for number, each in enumerate(recording.captures) if each.stream.format == stream.format]
    pieces = []
    for number in (alike[each] for each in spread(len(alike), PIECES)):
        capture, packing = recording.captures[number], stream.packing
        size = capture.samples // packing.chunk_samples if packing else capture.samples * stream.datatype.sample_bytes
        length = min(size - size % BLANK_BYTES, PIECE_BYTES)
        for start in (length * place for place in spread(length and size // length, max(PIECES // len(alike), 1))):
            if packing:
                pieces.append(recording.data_bytes(capture.first_byte + start, length))
            else:
                width = stream.datatype.sample_bytes
                pieces.append(recording.stored(number, start // width, length // width).ravel())
    rows = np.concatenate([np.empty(0, np.uint8), *pieces]).reshape(-1, BLANK_BYTES)
    return rows[(rows[:, 16:] != rows[:, :-16]).any(axis=1)]
