"""PocketSDR's samples, which NAME.tag describes. Its front ends store I and minus Q."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from common.errors import InputError
from station.recordings.clock import utc_from_numbers
from station.recordings.facts import MAX_HZ, Facts
from station.recordings.iq import Capture, IqRecording, chosen_channel, count_samples, describe_stream, iq_recording
from station.recordings.packing import Packing
from station.recordings.recording import checked_size, read_start
from station.recordings.samples import DATATYPES

TAG = ".tag"
MAX_TAG_BYTES = 2**16
_DATATYPES = {
    "INT8": DATATYPES["ri8"],
    "INT8X2": replace(DATATYPES["ci8"], q_first=True),  # Swapping I and Q undoes the mirror.
    "CS8": DATATYPES["ci8"],
    "CS16": DATATYPES["ci16_le"],
}
_RAW_CHANNELS = {"RAW8": 2, "RAW16": 4, "RAW32": 8}  # Four bits for each, the first in the lowest.
_ByChannel = BeforeValidator(lambda text: [each.strip() for each in text.split(",")])
_Count = Annotated[Literal[1, 2], BeforeValidator(int)]
_Megahertz = Annotated[float, Field(ge=0, le=MAX_HZ / 1e6)]


class _Tag(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    format: str = Field(alias="FMT")
    rate_mhz: _Megahertz = Field(0, alias="F_S")
    lo_mhz: Annotated[list[_Megahertz], _ByChannel] = Field([], alias="F_LO")
    numbers: Annotated[list[_Count], _ByChannel] = Field([], alias="IQ")
    bits: Annotated[list[int], _ByChannel] = Field([], alias="BITS")
    time: str = Field("", alias="TIME")
    cycle_s: str = Field("", alias="T_CYC")


def tag_of(path: Path) -> Path:
    return path.with_name(path.name + TAG)


def open_tagged(path: Path, facts: Facts, growing: bool = False) -> IqRecording:
    tag = _read_tag(tag_of(path))
    channels = _RAW_CHANNELS.get(tag.format, 1)
    los_mhz = [_of(tag.lo_mhz, channel, 0) for channel in range(channels)]
    channel = chosen_channel(path, facts, [f"{lo_mhz:.9g} MHz" for lo_mhz in los_mhz])
    layout = _DATATYPES.get(tag.format) or _packing(tag, channel)
    rate_hz, lo_hz = round(tag.rate_mhz * 1e6, 3), round(los_mhz[channel] * 1e6, 3)
    # The tag has the LO, and no IF. PocketSDR takes the middle of a real band for its centre.
    if_hz = facts.if_hz if facts.if_hz is not None else (rate_hz or facts.sample_rate_hz or 0) / 4 * layout.real
    stream = describe_stream(
        path,
        facts.model_copy(update={"format": None, "mirrored": None, "if_hz": if_hz}),
        layout,
        sample_rate_hz=max(rate_hz, 1) if rate_hz else None,
        center_hz=lo_hz and lo_hz + if_hz,
        hardware=f"channel {channel}" if channel else None,
    )
    samples = count_samples(path, stream, checked_size(path), growing)
    capture = Capture(stream, 0, samples, utc_s=utc_from_numbers(tag.time))
    return iq_recording(path, stream.format, [capture], channel=channel, sidecar=tag_of(path))


def _read_tag(path: Path) -> _Tag:
    text = read_start(path, MAX_TAG_BYTES).decode("utf-8-sig", "replace")
    try:
        tag = _Tag.model_validate(dict(re.findall(r"^(\w+) *= *(\S(?:.*\S)?)", text, re.MULTILINE)))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: not a PocketSDR tag: {first['loc'][0]}: {first['msg']}") from None
    if tag.format not in (known := [*_DATATYPES, *_RAW_CHANNELS]) or tag.cycle_s:
        layout = f"{tag.format!r} with channels in turn (T_CYC)" if tag.cycle_s else repr(tag.format)
        raise InputError(f"{path}: PocketSDR's layout {layout} is not read: record one of {', '.join(known)}")
    return tag


def _packing(tag: _Tag, channel: int) -> Packing:
    low, real = 4 * channel, _of(tag.numbers, channel, 2) == 1
    i, q = (low + 1, low), (low + 3, low + 2)
    # A real channel of 3 bits keeps its lowest bit where Q's sign would be.
    fields = (((*i, q[0]) if _of(tag.bits, channel, 2) == 3 else i),) if real else (i, q)
    return Packing(
        f"pocketsdr-{tag.format.lower()}", real, "SMA", _RAW_CHANNELS[tag.format] // 2, fields, (False, True)
    )


def _of(values: list[Any], channel: int, default: float) -> Any:
    return values[channel] if channel < len(values) else default
