"""The snapshots of a stream of bare samples, such as `rtl_sdr -` writes.

A receiver cannot wait. A thread drains the pipe at all times, and what there is no room for is dropped and counted.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from io import FileIO
from pathlib import Path
from queue import Empty, Full, Queue
from stat import S_ISREG
from threading import Thread

import numpy as np

from common.errors import InputError
from station.data.cache import CHUNK
from station.events.pipeline import Source
from station.monitor.database import Chunk
from station.recordings import Facts
from station.recordings.facts import missing
from station.recordings.iq import Capture, IqRecording, Snapshots, Stream, describe_stream
from station.recordings.samples import DATATYPES

NAME = "standard input"
BLOCK_S, MOST_BLOCK_BYTES = 0.064, 2**23
BACKLOG_S, MOST_BACKLOG_BYTES = 5.0, 2**28
PIPE_BYTES = 2**20
IDLE_S = 0.5
LATE_S = 1.0  # Samples that come this late show that the receiver lost some, or that its clock is slow.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Block(IqRecording):
    """A stretch of the stream, in memory."""

    data: np.ndarray  # bytes (samples, sample_bytes)

    def stored(self, number: int, first_sample: int, count: int) -> np.ndarray:
        return self.data[first_sample : first_sample + count]


def describe_input(facts: Facts) -> Stream:
    if facts.format is None:
        raise missing(Path(NAME), "format", *([] if facts.sample_rate_hz else ["sample_rate_hz"]))
    if facts.format not in DATATYPES:
        raise InputError(f"{NAME} must be bare samples, not {facts.format}: give --format (cu8, ci8, ci16_le, ...)")
    return describe_stream(Path(NAME), facts, DATATYPES[facts.format])


class StreamSource:
    def __init__(self, file: FileIO, stream: Stream) -> None:
        self.file, self.stream = file, stream
        snapshot_bytes = Capture(stream, 0, 2**62).snapshot_samples * stream.frame_bytes
        bytes_per_s = stream.sample_rate_hz * stream.frame_bytes
        self.block_bytes = (
            max(round(min(BLOCK_S * bytes_per_s, MOST_BLOCK_BYTES)) // snapshot_bytes, 1) * snapshot_bytes
        )
        room = max(round(min(BACKLOG_S * bytes_per_s, MOST_BACKLOG_BYTES) / self.block_bytes), 2)
        self.blocks: Queue[Source | OSError | None] = Queue(room)
        self.blocks_at_once = max(min(CHUNK * snapshot_bytes // self.block_bytes, room // 4), 1)
        self.snapshot_bytes = snapshot_bytes
        self.skipped = 0

    def __iter__(self) -> Iterator[Chunk]:
        Thread(target=self._drain, daemon=True).start()
        told, ended = 0, False
        while not ended:
            chunk = Chunk()
            with suppress(Empty):
                for place in range(self.blocks_at_once):
                    source = self.blocks.get(block=not place, timeout=IDLE_S)
                    if isinstance(source, OSError):
                        raise InputError(f"{NAME}: {source.strerror}")
                    if ended := source is None:
                        break
                    assert source
                    chunk.items += ((source, snapshot) for snapshot in source.recording.snapshots)
            skipped = self.skipped
            yield replace(chunk, skipped=skipped - told)
            told = skipped

    def _drain(self) -> None:
        try:
            live = not S_ISREG(os.fstat(self.file.fileno()).st_mode)
            with suppress(OSError, AttributeError):  # Only Linux's pipes can be widened.
                fcntl.fcntl(self.file, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            first_s, origin_utc_s = 0.0, -np.inf
            while block := self._read_block(first_s > 0):
                end_s = first_s + block.samples / self.stream.sample_rate_hz
                if time.time() - end_s > origin_utc_s + LATE_S:
                    origin_utc_s = time.time() - end_s
                source = Source(block, NAME, origin_utc_s + first_s, "arrival", first_s)
                try:  # What comes faster than real time, as from a file, can wait until it is due.
                    self.blocks.put(source, timeout=max(origin_utc_s + end_s - time.time(), 0) if live else None)
                except Full:
                    self.skipped += len(block.snapshots)
                first_s = end_s
            self.blocks.put(None)
        except OSError as error:
            self.blocks.put(error)

    def _read_block(self, begun: bool) -> Block | None:
        """None at the end. As in a file, a last part of a snapshot is used only if it is all that there is."""
        stream, data, size = self.stream, np.empty(self.block_bytes, np.uint8), 0
        while size < len(data) and (count := self.file.readinto(data[size:].data)):
            size += count
        size -= size % (self.snapshot_bytes if begun else stream.frame_bytes)
        samples = data[:size].reshape(-1, stream.frame_bytes)
        if not (cuts := Snapshots([Capture(stream, 0, len(samples))])):
            return None
        return Block(
            path=Path(NAME),
            data_path=Path(NAME),
            format=stream.datatype.name,
            samples=len(samples),
            sample_rate_hz=stream.sample_rate_hz,
            center_hz=stream.center_hz,
            cuts=cuts,
            data=samples,
        )
