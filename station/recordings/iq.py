"""Sampled recordings. Each format's reader says where the captures lie; this cuts and reads them."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from common.errors import InputError
from station.recordings.facts import Facts, missing
from station.recordings.packing import PACKINGS, Packing
from station.recordings.recording import (
    BYTES_PER_READ,
    BadSnapshot,
    Kind,
    Recording,
    Snapshot,
    read_bytes,
    receiver_key,
)
from station.recordings.samples import DATATYPES, Datatype, baseband, decode

MIN_SNAPSHOT_SAMPLES = 2_000
MAX_SNAPSHOT_SAMPLES = 2**22
MAX_CHANNELS = 64
MAX_CAPTURES = 4_000_000


@dataclass(frozen=True, slots=True)
class Stream:
    """What is known about the samples of one receiver."""

    datatype: Datatype
    sample_rate_hz: float
    center_hz: float | None
    if_hz: float
    channels: int
    channel: int
    snapshot_samples: int
    receiver: str
    hardware: str  # The end of `receiver`: what tells it from others that are tuned alike.
    packing: Packing | None = None  # With one, `datatype` is that of the unpacked samples.

    @property
    def format(self) -> str:
        return (self.packing or self.datatype).name

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.datatype.sample_bytes

    @property
    def baseband_rate_hz(self) -> float:
        return self.sample_rate_hz / 2 if self.datatype.real else self.sample_rate_hz

    @property
    def lowest_offset_hz(self) -> float:
        """The lower edge of the recorded band, from the centre."""
        return -(self.if_hz % self.baseband_rate_hz) if self.datatype.real else -self.sample_rate_hz / 2 - self.if_hz


@dataclass(frozen=True, slots=True)
class Capture:
    """Samples without a gap or a retune between them."""

    stream: Stream
    first_byte: int
    samples: int
    planar: bool = False  # All of I, then all of Q.
    utc_s: float | None = None

    @property
    def duration_s(self) -> float:
        return self.samples / self.stream.sample_rate_hz

    @property
    def snapshot_samples(self) -> int:
        length = max(min(self.stream.snapshot_samples, self.samples), MIN_SNAPSHOT_SAMPLES)
        return length - length % 2 if self.stream.datatype.real else length

    @property
    def snapshot_count(self) -> int:
        return self.samples // self.snapshot_samples


class Snapshots(Sequence[Snapshot]):
    """The snapshots of a list of captures, worked out when asked for."""

    __slots__ = ("captures", "firsts", "starts_s")

    def __init__(self, captures: Sequence[Capture]) -> None:
        self.captures = captures
        self.firsts = [0, *accumulate(capture.snapshot_count for capture in captures)]
        self.starts_s = [0.0, *accumulate(capture.duration_s for capture in captures)]

    def __len__(self) -> int:
        return self.firsts[-1]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        return self._at(index, *self.locate(index))

    def __iter__(self) -> Iterator[Snapshot]:
        for number, capture in enumerate(self.captures):
            length = capture.snapshot_samples
            for place in range(capture.snapshot_count):
                yield self._at(self.firsts[number] + place, number, place * length)

    def _at(self, index: int, number: int, first_sample: int) -> Snapshot:
        capture = self.captures[number]
        stream = capture.stream
        within_s = first_sample / stream.sample_rate_hz
        start_s = round(self.starts_s[number] + within_s, 12)
        duration_s = capture.snapshot_samples / stream.sample_rate_hz
        utc_s = None if capture.utc_s is None else capture.utc_s + within_s
        return Snapshot(index, start_s, duration_s, stream.baseband_rate_hz, stream.receiver, utc_s, number)

    def locate(self, index: int) -> tuple[int, int]:
        """The number of the capture that holds snapshot `index`, and its first sample there."""
        number = bisect_right(self.firsts, index) - 1
        return number, (index - self.firsts[number]) * self.captures[number].snapshot_samples


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class IqRecording(Recording):
    kind: ClassVar[Kind] = "iq"
    cuts: Snapshots

    @property
    def captures(self) -> Sequence[Capture]:
        return self.cuts.captures

    @property
    def snapshots(self) -> Snapshots:
        if not self.cuts:
            longest = max(capture.samples for capture in self.captures)
            raise InputError(
                f"{self.path}: too short: {longest:,} samples in a row, and a snapshot needs "
                f"{MIN_SNAPSHOT_SAMPLES:,}; record for longer"
            )
        return self.cuts

    def read(self, snapshot: Snapshot) -> np.ndarray:
        number, first_sample = self.cuts.locate(snapshot.index)
        return self.read_capture(number, first_sample, self.captures[number].snapshot_samples)

    def tuning(self, snapshot: Snapshot) -> tuple[float | None, float | None]:
        stream = self.captures[snapshot.capture].stream
        return stream.sample_rate_hz, stream.center_hz

    def read_capture(self, number: int, first_sample: int, count: int) -> np.ndarray:
        """Complex64 baseband from `count` recorded samples of capture `number`."""
        stream = self.captures[number].stream
        try:
            samples = decode(self.stored(number, first_sample, count), stream.datatype)
        except ValueError as error:
            start_s = self.cuts.starts_s[number] + first_sample / stream.sample_rate_hz
            raise BadSnapshot(f"{self.path}: the samples at {start_s:.9g} s {error}") from None
        return baseband(samples, stream.sample_rate_hz, stream.if_hz)

    def stored(self, number: int, first_sample: int, count: int) -> np.ndarray:
        """The same samples as they were recorded, but unpacked: bytes (count, sample_bytes)."""
        capture = self.captures[number]

        def read(start: int, size: int) -> np.ndarray:
            return self.data_bytes(capture.first_byte + start, size)

        if packing := capture.stream.packing:
            return packing.unpack(read, first_sample, count)
        return (_read_planes if capture.planar else _read_channel)(read, capture, first_sample, count)

    def data_bytes(self, start: int, size: int) -> np.ndarray:
        return read_bytes(self.data_path, start, size)


def _read_planes(read: Callable[[int, int], np.ndarray], capture: Capture, first_sample: int, count: int) -> np.ndarray:
    size = capture.stream.datatype.number_bytes
    starts = ((plane + first_sample) * size for plane in (0, capture.samples))
    return np.hstack([read(start, count * size).reshape(count, size) for start in starts])


def _read_channel(
    read: Callable[[int, int], np.ndarray], capture: Capture, first_sample: int, count: int
) -> np.ndarray:
    """Bytes (count, sample_bytes), read in pieces so that the other channels are never all in memory."""
    stream = capture.stream
    if stream.channels == 1:
        return read(first_sample * stream.frame_bytes, count * stream.frame_bytes).reshape(count, stream.frame_bytes)
    step = BYTES_PER_READ // stream.frame_bytes
    pieces = [
        read((first_sample + done) * stream.frame_bytes, min(step, count - done) * stream.frame_bytes)
        .reshape(-1, stream.channels, stream.datatype.sample_bytes)[:, stream.channel]
        .copy()
        for done in range(0, count, step)
    ]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def describe_stream(
    path: Path,
    facts: Facts,
    layout: Datatype | Packing,
    *,
    sample_rate_hz: float | None = None,
    center_hz: float | None = None,
    channels: int = 1,
    hardware: str | None = None,
) -> Stream:
    """Join what a header says, given as keywords, with the `facts` that fill its gaps."""
    packing, datatype = (layout, layout.datatype) if isinstance(layout, Packing) else (None, layout)
    sample_rate_hz, center_hz = sample_rate_hz or facts.sample_rate_hz, center_hz or facts.center_hz
    # An IF stated along with a real format is not meant for a complex file in the same folder.
    if_hz = None if (facts.format or "").startswith("r") and not datatype.real else facts.if_hz
    channel = facts.channel if channels > 1 else 0
    needed = {"sample_rate_hz": sample_rate_hz, "if_hz": if_hz if datatype.real else 0, "channel": channel}
    if sample_rate_hz is None or channel is None or needed["if_hz"] is None:
        raise missing(path, *(key for key, value in needed.items() if value is None))
    if channels > MAX_CHANNELS:
        raise InputError(f"{path}: {channels:,} channels is past the limit of {MAX_CHANNELS}: save one channel alone")
    if channel >= channels:
        raise no_such_channel(path, channel, channels)
    if not datatype.real and abs(if_hz or 0) > sample_rate_hz / 2:
        raise InputError(f"{path}: an IF of {if_hz:g} Hz lies outside the recorded band: check --if or if_hz")
    snapshot_samples = round(facts.snapshot_s * sample_rate_hz)
    if snapshot_samples > MAX_SNAPSHOT_SAMPLES:
        raise InputError(
            f"{path}: {facts.snapshot_s:g} s at {sample_rate_hz:g} samples a second is past the limit of "
            f"{MAX_SNAPSHOT_SAMPLES:,} samples a snapshot: check the sample rate, or lower snapshot_s in station.toml"
        )
    if facts.mirrored and datatype.real:
        if_hz = -(if_hz or 0)
    elif facts.mirrored:  # Swapping I and Q mirrors the spectrum, and cannot overflow as negating Q can.
        datatype = replace(datatype, q_first=not datatype.q_first)
    hardware = receiver_key(None, None, hardware, f"channel {channel}" if channel else None)
    receiver = receiver_key(sample_rate_hz, center_hz, f"IF {if_hz / 1e6:.9g} MHz" if if_hz else None, hardware)
    tuning = sample_rate_hz, center_hz, if_hz or 0.0
    return Stream(datatype, *tuning, channels, channel, snapshot_samples, receiver, hardware, packing)


def bare_stream(path: Path, facts: Facts) -> Stream:
    """Of samples with no header at all."""
    if facts.format is None:
        raise missing(path, "format", *([] if facts.sample_rate_hz else ["sample_rate_hz"]))
    if facts.channel:
        raise no_such_channel(path, facts.channel, 1)
    return describe_stream(path, facts, PACKINGS.get(facts.format) or DATATYPES[facts.format])


def chosen_channel(path: Path, facts: Facts, names: Sequence[str]) -> int:
    """Among the channels that a header names."""
    if len(names) == 1:
        return 0
    if facts.channel is None:
        listed = ", ".join(f"{number} is {name}" for number, name in enumerate(names))
        raise InputError(f"{missing(path, 'channel')} ({listed})")
    if facts.channel >= len(names):
        raise no_such_channel(path, facts.channel, len(names))
    return facts.channel


def no_such_channel(path: Path, channel: int, channels: int) -> InputError:
    mend = f"choose from 0 to {channels - 1}" if channels > 1 else "it has only one, so choose none"
    return InputError(f"{path}: there is no channel {channel}: {mend}")


def count_samples(path: Path, stream: Stream, data_bytes: int, may_be_cut: bool = False) -> int:
    samples = stream.packing.samples_in(data_bytes) if stream.packing else data_bytes // stream.frame_bytes
    if data_bytes <= 0 or (samples == 0 and (may_be_cut or stream.packing)):
        raise InputError(f"{path}: holds no samples: record or copy it again")
    if data_bytes % stream.frame_bytes and not (may_be_cut or stream.packing):
        raise InputError(
            f"{path}: {data_bytes:,} bytes is not a whole number of {stream.frame_bytes}-byte samples "
            f"({stream.datatype.name}): the file is cut, or the format is wrong"
        )
    return samples


def iq_recording(
    path: Path, format: str, captures: Sequence[Capture], notes: Iterable[str] = (), **fields: Any
) -> IqRecording:
    """`fields` are further ones of `Recording`."""
    cuts = Snapshots(captures)
    if cuts and (short := sum(capture.samples < MIN_SNAPSHOT_SAMPLES for capture in captures)):
        notes = [*notes, f"{short:,} of its captures are left out for having under {MIN_SNAPSHOT_SAMPLES:,} samples"]
    return IqRecording(
        path=path,
        data_path=fields.pop("data_path", path),
        channel=fields.pop("channel", captures[0].stream.channel),
        **fields,
        format=format,
        samples=sum(capture.samples for capture in captures),
        sample_rate_hz=captures[0].stream.sample_rate_hz,
        center_hz=captures[0].stream.center_hz,
        notes=tuple(notes),
        cuts=cuts,
    )
