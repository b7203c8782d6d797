"""The BBSamples blocks of a Septentrio SBF log, each a capture of its own."""

from binascii import crc_hqx
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from struct import Struct

import numpy as np

from common.errors import InputError
from station.recordings.clock import utc_from_gps
from station.recordings.facts import SBF, Facts
from station.recordings.iq import MAX_CAPTURES, Capture, IqRecording, Stream, describe_stream, iq_recording
from station.recordings.recording import checked_size, first_messages
from station.recordings.samples import Datatype

MAX_DAMAGED_BLOCKS = 10_000
ADD_BB_SAMPLES = "add BBSamples to the receiver's SBF output"
_SYNC = b"$@"
_HEADER = Struct("<2sHHH")  # sync, CRC, id and revision, length
_BB_SAMPLES = Struct("<8xIHHB3xII")  # time of week in ms, week, samples, antenna, sample rate, LO
_BB_SAMPLES_ID = 4040
_DATATYPE = Datatype("ci8", np.dtype("i1"), 1, real=False, q_first=True)  # I is the high byte of a little-endian word.
_WEEK_S = 604_800
_READ_BYTES = 2**16


def is_sbf(start: bytes) -> bool:
    return any(map(_is_whole, first_messages(start, _SYNC, lambda header: int.from_bytes(header[6:8], "little"))))


def open_sbf(path: Path, facts: Facts) -> IqRecording:
    checked_size(path)
    captures: list[Capture] = []
    damaged = 0
    with path.open("rb", buffering=0) as file:
        for capture, _ in sample_blocks(path, file.read, facts):
            if capture:
                captures.append(capture)
            elif (damaged := damaged + 1) > MAX_DAMAGED_BLOCKS:
                raise InputError(f"{path}: over {MAX_DAMAGED_BLOCKS:,} damaged blocks: check that this is an SBF log")
            if len(captures) > MAX_CAPTURES:
                raise InputError(f"{path}: past the limit of {MAX_CAPTURES:,} BBSamples blocks: split the log")
    notes = [f"{damaged:,} of its blocks are left out for being cut or damaged"] if damaged else []
    if not captures:
        raise InputError(f"{path}: {'; '.join(['holds no whole BBSamples block', *notes])}: {ADD_BB_SAMPLES}")
    return iq_recording(path, SBF, captures, notes=notes)


def sample_blocks(path: Path, read: Callable[[int], bytes], facts: Facts) -> Iterator[tuple[Capture | None, bytes]]:
    """Each BBSamples block with its samples, as soon as it has been `read`, and None for each damaged block."""

    @lru_cache(maxsize=64)
    def stream(rate_hz: float, lo_hz: float, antenna: int) -> Stream:
        own = Facts(snapshot_s=facts.snapshot_s)
        return describe_stream(
            path, own, _DATATYPE, sample_rate_hz=rate_hz, center_hz=lo_hz, hardware=f"antenna {antenna}"
        )

    for first_byte, block in _blocks(read):
        if block and _HEADER.unpack_from(block)[2] & 0x1FFF != _BB_SAMPLES_ID:
            continue
        time_ms, week, samples, info, rate_hz, lo_hz = _BB_SAMPLES.unpack_from(block.ljust(_BB_SAMPLES.size, b"\0"))
        if rate_hz and 0 < 2 * samples <= len(block) - _BB_SAMPLES.size:
            timed = week != 0xFFFF and time_ms < 1000 * _WEEK_S
            utc_s = utc_from_gps(week * _WEEK_S + time_ms / 1000) if timed else None
            source = stream(float(rate_hz), float(lo_hz), info & 0b111)
            yield Capture(source, first_byte + _BB_SAMPLES.size, samples, utc_s=utc_s), block[_BB_SAMPLES.size :]
        else:
            yield None, b""


def _blocks(read: Callable[[int], bytes]) -> Iterator[tuple[int, bytes]]:
    """The position and bytes of each block, and no bytes for a damaged one. NMEA and replies may lie between them."""
    held, position = bytearray(), 0

    def hold(size: int) -> bool:
        while len(held) < size and (more := read(_READ_BYTES)):
            held.extend(more)
        return len(held) >= size

    while hold(len(_SYNC)):
        if held.startswith(_SYNC):
            hold(_HEADER.size)
            hold(length := int.from_bytes(held[6:8], "little"))
            block = bytes(held[:length])
            whole = _is_whole(block)
            yield position, block if whole else b""
            done = length if whole else 1
        else:
            done = found if (found := held.find(_SYNC)) > 0 else len(held) - 1
        del held[:done]
        position += done


def _is_whole(block: bytes) -> bool:
    _, crc, _, length = _HEADER.unpack_from(block.ljust(_HEADER.size, b"\0"))
    return len(block) == length >= _HEADER.size and length % 4 == 0 and crc_hqx(block[4:], 0) == crc
