"""The MON-SPAN messages of a u-blox log. Each band of each message is one spectrum, and one snapshot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from common.errors import InputError
from station.recordings.clock import utc_from_calendar
from station.recordings.facts import UBX, Facts
from station.recordings.iq import MAX_CAPTURES, no_such_channel
from station.recordings.recording import (
    BadSnapshot,
    Kind,
    Recording,
    Snapshot,
    checked_size,
    first_messages,
    read_bytes,
    receiver_key,
)

BINS, STEP_DB = 256, 0.25
PERIOD_S = 1.0  # Between messages, unless snapshot_s says otherwise. The messages do not state it.
MAX_DAMAGED_MESSAGES = 10_000
_SYNC = b"\xb5\x62"
_MON_SPAN = b"\x0a\x31"
_TIME_BYTES = {b"\x01\x07": 92, b"\x01\x21": 20}  # in the payloads of NAV-PVT and NAV-TIMEUTC
_FIRST_BAND_BYTE, _BAND_BYTES = 4, 272


class _Spectrum(NamedTuple):
    first_byte: int
    span_hz: float
    center_hz: float
    gain_db: int


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class SpanRecording(Recording):
    kind: ClassVar[Kind] = "spectrogram"
    spectra: Sequence[_Spectrum]
    cuts: Sequence[Snapshot]

    @property
    def snapshots(self) -> Sequence[Snapshot]:
        return self.cuts

    def tuning(self, snapshot: Snapshot) -> tuple[float | None, float | None]:
        spectrum = self.spectra[snapshot.index]
        return spectrum.span_hz, spectrum.center_hz

    def read(self, snapshot: Snapshot) -> np.ndarray:
        """The level before the amplifier, whose gain falls as a jammer rises. Its two columns are alike."""
        spectrum = self.spectra[snapshot.index]
        steps = read_bytes(self.data_path, spectrum.first_byte, BINS)
        if steps.min() == steps.max():
            raise BadSnapshot(f"{self.path}: the spectrum at {snapshot.start_s:.9g} s is flat: the band got no signal")
        power = (10 ** ((steps * STEP_DB - spectrum.gain_db) / 10)).astype(np.float32)
        return np.column_stack([power, power])


def is_ubx(start: bytes) -> bool:
    if not (messages := list(first_messages(start, _SYNC, lambda header: 8 + int.from_bytes(header[4:6], "little")))):
        return False
    from pyubx2 import isvalid_checksum

    return any(map(isvalid_checksum, messages))


def open_ubx(path: Path, facts: Facts) -> SpanRecording:
    checked_size(path)
    period_s = facts.snapshot_s if "snapshot_s" in facts.model_fields_set else PERIOD_S
    spectra: list[_Spectrum] = []
    cuts: list[Snapshot] = []
    damage: list[str] = []
    most_bands = 0
    for number, (utc_s, bands) in enumerate(_span_messages(path, damage)):
        most_bands = max(most_bands, len(bands))
        for band in bands if facts.channel is None else bands[facts.channel : facts.channel + 1]:
            receiver = receiver_key(band.span_hz, band.center_hz, f"{BINS} rows")
            cuts.append(Snapshot(len(cuts), round(number * period_s, 12), period_s, band.span_hz, receiver, utc_s))
            spectra.append(band)
        if len(cuts) > MAX_CAPTURES:
            raise InputError(f"{path}: past the limit of {MAX_CAPTURES:,} spectra: split the log")
    notes = [f"{len(damage):,} of its messages are left out for being cut or damaged"] if damage else []
    if not most_bands:
        cause = "; ".join(["holds no whole UBX-MON-SPAN message", *notes])
        raise InputError(f"{path}: {cause}: turn MON-SPAN on in the receiver's output (CFG-MSGOUT-UBX_MON_SPAN_*)")
    if not cuts:
        raise no_such_channel(path, facts.channel or 0, most_bands)
    return SpanRecording(
        path=path,
        data_path=path,
        format=UBX,
        samples=BINS * len(cuts),
        sample_rate_hz=spectra[0].span_hz,
        center_hz=spectra[0].center_hz,
        channel=facts.channel or 0,
        notes=tuple(notes),
        spectra=spectra,
        cuts=cuts,
    )


def _span_messages(path: Path, damage: list[str]) -> Iterator[tuple[float | None, list[_Spectrum]]]:
    """The bands of each MON-SPAN, with the time that the receiver has stated since the one before, if any."""
    from pyubx2 import PARSE_NONE, UBX_PROTOCOL, UBXReader, isvalid_checksum

    def count(fault: object) -> None:
        damage.append(str(fault))
        if len(damage) > MAX_DAMAGED_MESSAGES:
            raise InputError(f"{path}: over {MAX_DAMAGED_MESSAGES:,} damaged messages: check that this is a UBX log")

    utc_s = None
    with path.open("rb") as file:
        for raw, _ in UBXReader(file, protfilter=UBX_PROTOCOL, parsing=PARSE_NONE, errorhandler=count):
            identity, payload = raw[2:4], raw[6:-2]
            if identity not in (_MON_SPAN, *_TIME_BYTES) or not payload:
                continue
            length = _TIME_BYTES.get(identity) or _FIRST_BAND_BYTE + int.from_bytes(payload[1:2]) * _BAND_BYTES
            if len(payload) != length or not isvalid_checksum(raw):
                count("a wrong length or checksum")
            elif identity == _MON_SPAN:
                message, first_byte = UBXReader.parse(raw), file.tell() - 2 - length + _FIRST_BAND_BYTE
                bands = (_band(message, band, first_byte) for band in range(message.numRfBlocks))
                yield utc_s, [band for band in bands if band.span_hz]
                utc_s = None
            else:
                utc_s = _utc(UBXReader.parse(raw))


def _band(message: Any, band: int, first_byte: int) -> _Spectrum:
    span_hz, center_hz, gain_db = (getattr(message, f"{name}_{band + 1:02}") for name in ("span", "center", "pga"))
    return _Spectrum(first_byte + band * _BAND_BYTES, float(span_hz), float(center_hz), gain_db)


def _utc(message: Any) -> float | None:
    pvt = message.identity == "NAV-PVT"
    if not (message.validDate and message.validTime if pvt else message.validUTC):
        return None
    seconds = (message.second if pvt else message.sec) + message.nano / 1e9
    return utc_from_calendar(message.year, message.month, message.day, message.hour, message.min, seconds)
