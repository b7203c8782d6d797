"""The snapshots of a stream: bare samples, such as `rtl_sdr -` writes, or a Septentrio receiver's SBF.

A receiver cannot wait. A thread drains the pipe at all times, and what there is no room for is thinned and counted.
"""

import fcntl
import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from io import FileIO
from math import inf, lcm
from pathlib import Path
from stat import S_ISREG
from threading import Thread

import numpy as np

from common.errors import InputError
from station.data.cache import CHUNK
from station.events.source import Source
from station.monitor.backlog import Backlog, Turn
from station.monitor.database import Chunk
from station.recordings import Facts, check
from station.recordings.facts import SBF, SPECTROGRAM_DB, UBX
from station.recordings.formats.sbf import ADD_BB_SAMPLES, sample_blocks
from station.recordings.iq import MIN_SNAPSHOT_SAMPLES, Capture, IqRecording, Snapshots, Stream, bare_stream
from station.recordings.opener import header_format
from station.spectrogram import SHORT_SAMPLES

log = logging.getLogger(__name__)

NAME = "standard input"
BLOCK_S = 0.007  # kept or dropped whole: long enough for an event, and in step with no round period
CHECKED_BLOCK_S, MOST_BLOCK_BYTES = 0.064, 2**23
BACKLOG_S, MOST_BACKLOG_BYTES = 5.0, 2**27
SBF_BACKLOG, SBF_PATIENCE_S = 4096, 10.0  # Only a monitor that is stuck falls behind such sparse blocks.
SMALL_CHUNK = 256  # snapshots. A slow receiver's computer is often short of memory.
PIPE_BYTES = 2**20
LATE_S = 1.0  # Samples that come this late show that the receiver lost some, or that its clock is slow.
MOST_SLEW = 0.05  # Seconds a second by which a fast sample clock is set back.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Block(IqRecording):
    """A stretch of the stream, in memory."""

    data: np.ndarray  # its bytes

    @classmethod
    def of(cls, capture: Capture, data: np.ndarray) -> Block:
        stream = capture.stream
        return cls(
            path=Path(NAME),
            data_path=Path(NAME),
            format=stream.format,
            samples=capture.samples,
            sample_rate_hz=stream.sample_rate_hz,
            center_hz=stream.center_hz,
            cuts=Snapshots([replace(capture, first_byte=0)]),
            data=data,
        )

    def data_bytes(self, start: int, size: int) -> np.ndarray:
        return self.data[start : start + size]


@dataclass
class ArrivalClock:
    """UTC for samples that have none. Their own clock spaces them, and their arrival corrects it both ways."""

    origin_utc_s: float = -inf  # of the first sample
    last_utc_s: float = -inf

    def origin(self, end_s: float, now_utc_s: float) -> float:
        """Given that the samples up to `end_s` have come by `now_utc_s`."""
        late_s, passed_s = now_utc_s - end_s - self.origin_utc_s, now_utc_s - self.last_utc_s
        if late_s > LATE_S:
            self.origin_utc_s = now_utc_s - end_s
        elif late_s < 0:  # Little by little, so that no event is torn, and samples that are replayed keep their pace.
            self.origin_utc_s += max(late_s, -MOST_SLEW * min(max(passed_s, 0), LATE_S))
        self.last_utc_s = now_utc_s
        return self.origin_utc_s


@dataclass(frozen=True, slots=True)
class Input:
    facts: Facts
    stream: Stream | None  # None for SBF, whose blocks describe themselves


def describe_input(facts: Facts) -> Input:
    if facts.format in (SPECTROGRAM_DB, UBX):
        raise InputError(
            f"{NAME} must be bare samples or SBF, not {facts.format}: give --format (cu8, ci8, sbf, ...), "
            "or log to a folder and monitor that"
        )
    return Input(facts, None if facts.format == SBF else bare_stream(Path(NAME), facts))


class StreamSource:
    def __init__(self, file: FileIO, described: Input) -> None:
        self.file = file
        self.failure: Exception | None = None
        if stream := described.stream:
            samples = min(BACKLOG_S * stream.sample_rate_hz, MOST_BACKLOG_BYTES / stream.frame_bytes)
            snapshot_samples = Capture(stream, 0, 2**62).snapshot_samples
            self.backlog = Backlog(round(samples / snapshot_samples))
            self.at_once = SMALL_CHUNK if snapshot_samples <= SHORT_SAMPLES else CHUNK
            self.incoming = _bare_blocks(file, stream, bool(described.facts.trust_format))
        else:
            self.backlog, self.at_once, self.incoming = Backlog(SBF_BACKLOG), CHUNK, _sbf_blocks(file, described.facts)

    def __iter__(self) -> Iterator[Chunk]:
        Thread(target=self._drain, daemon=True).start()
        turn = Turn()
        while not turn.is_last:
            turn = self.backlog.take()
            items = [(block, snapshot) for block in turn.blocks for snapshot in block.recording.snapshots]
            for start in range(0, len(items) or 1, self.at_once):
                yield Chunk(items=items[start : start + self.at_once], skipped=0 if start else turn.skipped)
            self.backlog.fit(len(items), time.monotonic() - self.backlog.taken_at)
        if self.failure:
            raise self.failure

    def _drain(self) -> None:
        try:
            live = not S_ISREG(os.fstat(self.file.fileno()).st_mode)
            with suppress(OSError, AttributeError):  # Only Linux's pipes can be widened.
                fcntl.fcntl(self.file, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            first_s, clock = 0.0, ArrivalClock()
            for block in self.incoming:
                end_s = first_s + block.captures[0].duration_s
                # SBF's blocks are far apart, so one that states no time has only its own arrival.
                clock = ArrivalClock() if block.format == SBF else clock
                origin_utc_s = clock.origin(end_s, time.time())
                # What comes faster than real time, as from a file, can wait until it is due.
                wait_s = origin_utc_s + end_s - time.time()
                if block.format == SBF:
                    wait_s = self.backlog.taken_at + SBF_PATIENCE_S - time.monotonic()
                source = Source(block, NAME, origin_utc_s + first_s, "arrival", first_s)
                self.backlog.put(source, wait_s if live else None)
                first_s = end_s
        except OSError as error:
            self.failure = InputError(f"{NAME}: {error.strerror}")
        except Exception as error:  # Whatever it is, the monitor must not go on waiting.
            self.failure = error
        self.backlog.end()


def _block_samples(stream: Stream, duration_s: float) -> int:
    """Whole snapshots, in whole bytes."""
    unit = lcm(Capture(stream, 0, 2**62).snapshot_samples, stream.packing.chunk_samples if stream.packing else 1)
    return max(round(min(duration_s * stream.sample_rate_hz, MOST_BLOCK_BYTES / stream.frame_bytes)) // unit, 1) * unit


def _bare_blocks(file: FileIO, stream: Stream, trusted: bool) -> Iterator[Block]:
    """As in a file, a last part of a snapshot is used only if it is all that there is."""
    packing, (short, long) = stream.packing, (_block_samples(stream, each) for each in (BLOCK_S, CHECKED_BLOCK_S))
    begun, checked = False, trusted
    while True:
        block_samples = short if checked else long
        block_bytes = block_samples // packing.chunk_samples if packing else block_samples * stream.frame_bytes
        data, size = np.empty(block_bytes, np.uint8), 0
        while size < block_bytes and (count := file.readinto(data[size:].data)):
            size += count
        if size and not (begun or trusted):
            _refuse_other_kinds(data[: min(size, check.START_BYTES)].tobytes())
        samples = size * block_samples // block_bytes
        samples -= samples % Capture(stream, 0, block_samples).snapshot_samples if begun else 0
        if not (block := Block.of(Capture(stream, 0, samples), data)).cuts:
            break
        if not checked and (checked := bool(check.probe(block).size)):  # A receiver may begin with silence.
            for doubt in check.as_stated(block).doubts:
                log.warning("%s: %s", NAME, doubt)
        begun = True
        yield block
    if not begun:
        got = f"after {size:,} bytes, less than one snapshot" if size else "before any sample came"
        raise InputError(f"{NAME} ended {got}: check the program that feeds it")


def _refuse_other_kinds(start: bytes) -> None:
    if format := header_format(start):
        mend = "give --format sbf" if format == SBF else "write it to a folder, and monitor that"
        raise InputError(f"{NAME} is {format.upper()}, not bare samples: {mend}")
    check.refuse_foreign(NAME, start)


def _sbf_blocks(file: FileIO, facts: Facts) -> Iterator[Block]:
    begun = complained = False
    for capture, data in sample_blocks(Path(NAME), file.read, facts):
        if capture and capture.samples >= MIN_SNAPSHOT_SAMPLES:
            begun = True
            yield replace(Block.of(capture, np.frombuffer(data, np.uint8)), format=SBF)
        elif not complained:
            complained = True
            log.warning("%s: blocks that are damaged, or too short for a snapshot, are left out", NAME)
    if not begun:
        raise InputError(f"{NAME} ended before any whole BBSamples block came: {ADD_BB_SAMPLES}")
