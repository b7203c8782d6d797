"""Spectrograms are made once, and then read from a memory-mapped file."""

import mmap
import pickle
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from common.files import change_mark, replacing
from common.model.front_end import FRONT_END
from common.parallel import in_blocks
from station.data.folder import Entry
from station.recordings import BadSnapshot, Recording, Snapshot
from station.spectrogram import BLOCK, analyse, record

CHUNK = 1024
RECORD = record()


class MappedRecords:
    """Indexed like an array of records, but gives copies and keeps no page resident."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def usable(self) -> np.ndarray:
        count = len(self._map) // RECORD.itemsize
        return np.concatenate([np.isfinite(self[at : at + CHUNK]["level_db"]) for at in range(0, count, CHUNK)])

    def __getitem__(self, index: Any) -> np.ndarray:
        rows = np.frombuffer(self._map, RECORD)[index].copy()
        self._map.madvise(mmap.MADV_DONTNEED)
        return rows


def compute(
    snapshots: Sequence[tuple[Recording, Snapshot]], dc: complex | None = None
) -> tuple[np.ndarray, dict[int, BadSnapshot]]:
    """One record for each snapshot, and what is wrong with any. The level of a bad one is NaN."""
    records, faults = np.zeros(len(snapshots), RECORD), {}

    def work(rows: Sequence[int]) -> None:
        samples = {}
        for row in rows:
            try:
                samples[row] = snapshots[row][0].read(snapshots[row][1])
            except BadSnapshot as fault:
                faults[row], records["level_db"][row] = fault, np.nan
        records[list(samples)] = analyse(list(samples.values()), dc=dc)

    in_blocks(work, range(len(snapshots)), BLOCK)
    return records, faults


def cached(entries: Sequence[Entry], cache: Path) -> MappedRecords:
    """The same for a whole station, from `cache` unless a file, or the way to read it, has changed."""
    path = cache / f"{_fingerprint(entries)}.f16"
    if not path.exists():
        with replacing(path) as scratch, scratch.open("wb") as file:
            for start in range(0, len(entries), CHUNK):
                file.write(compute([(e.recording, e.snapshot) for e in entries[start : start + CHUNK]])[0].tobytes())
    return MappedRecords(path)


def _fingerprint(entries: Sequence[Entry]) -> str:
    digest = sha256(repr((FRONT_END, RECORD)).encode())
    previous = None
    for entry in entries:
        if entry.recording is not previous:
            previous = entry.recording
            stamps = [change_mark(file) for file in previous.files]
            digest.update(pickle.dumps((previous, stamps)))  # Hashed, never loaded: it spells out format and layout.
        digest.update(entry.snapshot.index.to_bytes(8))
    return digest.hexdigest()[:32]
