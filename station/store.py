"""Spectrograms are made once, and then read from a memory-mapped file."""

import pickle
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np

from common.files import replacing
from common.front_end import FRONT_END
from common.parallel import in_blocks
from station.folder import Entry
from station.mapped import MappedSpectrograms
from station.recordings import Recording, Snapshot
from station.spectrogram import BLOCK, spectrograms

CHUNK = 1024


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


def change_mark(file: Path) -> tuple[int, ...]:
    stat = file.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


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
