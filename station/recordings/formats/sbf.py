"""The BBSamples blocks of a Septentrio SBF log, each a capture of its own."""

from binascii import crc_hqx
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from struct import Struct
from typing import BinaryIO

import numpy as np

from common.errors import InputError
from station.recordings.clock import utc_from_gps
from station.recordings.facts import SBF, Facts
from station.recordings.iq import MAX_CAPTURES, Capture, IqRecording, Stream, describe_stream, iq_recording
from station.recordings.recording import checked_size
from station.recordings.samples import Datatype

MAX_DAMAGED_BLOCKS = 10_000
_SYNC = b"$@"
_HEADER = Struct("<2sHHH")  # sync, CRC, id and revision, length
_BB_SAMPLES = Struct("<8xIHHB3xII")  # time of week in ms, week, samples, antenna, sample rate, LO
_BB_SAMPLES_ID = 4040
_DATATYPE = Datatype("ci8", np.dtype("i1"), 1, real=False, q_first=True)  # I is the high byte of a little-endian word.
_WEEK_S = 604_800
_SEARCH_BYTES = 4096


def open_sbf(path: Path, facts: Facts) -> IqRecording:
    checked_size(path)

    @cache
    def stream(rate_hz: float, lo_hz: float, antenna: int) -> Stream:
        own = Facts(snapshot_s=facts.snapshot_s)
        return describe_stream(
            path, own, _DATATYPE, sample_rate_hz=rate_hz, center_hz=lo_hz, hardware=f"antenna {antenna}"
        )

    captures: list[Capture] = []
    damaged = 0
    with path.open("rb") as file:
        for first_byte, block in _sample_blocks(file):
            time_ms, week, samples, info, rate_hz, lo_hz = _BB_SAMPLES.unpack_from(block.ljust(_BB_SAMPLES.size, b"\0"))
            if rate_hz and 0 < 2 * samples <= len(block) - _BB_SAMPLES.size:
                timed = week != 0xFFFF and time_ms < 1000 * _WEEK_S
                utc_s = utc_from_gps(week * _WEEK_S + time_ms / 1000) if timed else None
                source = stream(float(rate_hz), float(lo_hz), info & 0b111)
                captures.append(Capture(source, first_byte + _BB_SAMPLES.size, samples, utc_s=utc_s))
            elif (damaged := damaged + 1) > MAX_DAMAGED_BLOCKS:
                raise InputError(f"{path}: over {MAX_DAMAGED_BLOCKS:,} damaged blocks: check that this is an SBF log")
            if len(captures) > MAX_CAPTURES:
                raise InputError(f"{path}: past the limit of {MAX_CAPTURES:,} BBSamples blocks: split the log")
    notes = [f"{damaged:,} of its blocks are left out for being cut or damaged"] if damaged else []
    if not captures:
        cause = "; ".join(["holds no whole BBSamples block", *notes])
        raise InputError(f"{path}: {cause}: add BBSamples to the receiver's SBF output")
    return iq_recording(path, SBF, captures, notes=notes)


def _sample_blocks(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The position and bytes of each BBSamples block, and no bytes for a damaged block of any type."""
    position = 0
    while len(header := file.read(_HEADER.size)) >= len(_SYNC):
        sync, crc, identity, length = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
        if sync == _SYNC:
            block = header + file.read(max(length - _HEADER.size, 0))
            if len(block) == length >= _HEADER.size and length % 4 == 0 and crc_hqx(block[4:], 0) == crc:
                if identity & 0x1FFF == _BB_SAMPLES_ID:
                    yield position, block
                position += length
                continue
            yield position, b""
        # NMEA sentences and command replies may lie between blocks.
        file.seek(position + 1)
        found = file.read(_SEARCH_BYTES).find(_SYNC)
        position = file.seek(position + (found + 1 if found >= 0 else _SEARCH_BYTES))
