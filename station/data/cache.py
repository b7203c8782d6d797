"""Spectrograms are made once, and then read from a memory-mapped file."""

import mmap
import pickle
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from common.files import change_mark, replacing
from common.model.front_end import FRONT_END, SHAPE
from common.parallel import in_blocks
from station.data.folder import Entry
from station.recordings import Recording, Snapshot
from station.spectrogram import BLOCK, spectrograms

CHUNK = 1024


class MappedSpectrograms:
    """Indexed like an array (n, 3, ROWS, COLUMNS) of float16, but gives copies and keeps no page resident."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __getitem__(self, index: Any) -> np.ndarray:
        rows = np.frombuffer(self._map, np.float16).reshape(-1, *SHAPE)[index].copy()
        self._map.madvise(mmap.MADV_DONTNEED)
        return rows


def compute(snapshots: Sequence[tuple[Recording, Snapshot]]) -> np.ndarray:
    """(snapshots, 3, ROWS, COLUMNS) in dB, as float16."""

    def work(block: Sequence[tuple[Recording, Snapshot]]) -> np.ndarray:
        return spectrograms([recording.read(snapshot) for recording, snapshot in block]).astype(np.float16)

    return np.concatenate(in_blocks(work, snapshots, BLOCK))


def cached(entries: Sequence[Entry], cache: Path) -> MappedSpectrograms:
    """The same for a whole station, from `cache` unless a file, or the way to read it, has changed."""
    path = cache / f"{_fingerprint(entries)}.f16"
    if not path.exists():
        with replacing(path) as scratch, scratch.open("wb") as file:
            for start in range(0, len(entries), CHUNK):
                file.write(compute([(e.recording, e.snapshot) for e in entries[start : start + CHUNK]]).tobytes())
    return MappedSpectrograms(path)


def _fingerprint(entries: Sequence[Entry]) -> str:
    digest = sha256(repr(FRONT_END).encode())
    previous = None
    for entry in entries:
        if entry.recording is not previous:
            previous = entry.recording
            stamps = [change_mark(file) for file in previous.files]
            digest.update(pickle.dumps((previous, stamps)))  # Hashed, never loaded: it spells out format and layout.
        digest.update(entry.snapshot.index.to_bytes(8))
    return digest.hexdigest()[:32]
