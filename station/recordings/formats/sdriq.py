"""SDRangel's .sdriq: a 32-byte header with a CRC, then I and Q."""

from pathlib import Path
from struct import Struct
from zlib import crc32

from common.errors import InputError
from station.recordings.clock import plausible_utc
from station.recordings.facts import MAX_HZ, Facts
from station.recordings.iq import Capture, IqRecording, count_samples, describe_stream, iq_recording
from station.recordings.recording import checked_size, read_start
from station.recordings.samples import DATATYPES

_HEADER = Struct("<IQQI4xI")  # sample rate, centre, start, bits, CRC of all that
_DATATYPES = {16: DATATYPES["ci16_le"], 24: DATATYPES["ci32_le"]}
_LEAST_MS = 10**11  # Early versions count the start in seconds, and later ones in milliseconds.


def is_sdriq(start: bytes) -> bool:
    return len(start) >= _HEADER.size and crc32(start[: _HEADER.size - 4]) == _HEADER.unpack_from(start)[-1]


def open_sdriq(path: Path, facts: Facts) -> IqRecording:
    if not is_sdriq(start := read_start(path, _HEADER.size)):
        raise InputError(
            f"{path}: its .sdriq header is cut or fails its CRC: copy it again, or mend it with SDRangel's rescuesdriq"
        )
    rate_hz, center_hz, began, bits, _ = _HEADER.unpack(start)
    if bits not in _DATATYPES or center_hz > MAX_HZ:
        raise InputError(f"{path}: its header states {bits} bits at {center_hz:,} Hz: .sdriq has 16 or 24, below 1 THz")
    stream = describe_stream(path, facts, _DATATYPES[bits], sample_rate_hz=float(rate_hz), center_hz=float(center_hz))
    samples = count_samples(path, stream, checked_size(path) - _HEADER.size, may_be_cut=True)
    utc_s = plausible_utc(began / 1000 if began >= _LEAST_MS else began)
    return iq_recording(path, stream.format, [Capture(stream, _HEADER.size, samples, utc_s=utc_s)])
