"""Spectrograms are made once for each recording, and then read from memory-mapped files.

A station's cache is a few segments that never change, each of records and then their keys. New recordings make a new
segment, and one that is mostly of recordings that have gone is folded into that. Whoever has it open can go on reading.
"""

import mmap
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from common.errors import InputError
from common.files import replacing
from common.model.front_end import FRONT_END
from common.parallel import in_blocks
from station.data.folder import Entry, StationFolder
from station.data.live import marks_of
from station.recordings import BadSnapshot, Recording, Snapshot
from station.spectrogram import analyse, block_size, record

CHUNK = 1024
RECORD, KEY = record(), np.dtype("<u8")
FORMAT_VERSION = 2
MOST_SEGMENTS = 16
NO_KEY = 0  # of a record whose file could not be read, and may be readable next time


class Segment:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.path, self._map = path, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        count = len(self._map) // (RECORD.itemsize + KEY.itemsize)
        self.keys = np.frombuffer(self._map, KEY, count, count * RECORD.itemsize).copy()

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Copies, so that no page stays resident."""
        records = np.frombuffer(self._map, RECORD, len(self.keys))[rows]
        self._map.madvise(mmap.MADV_DONTNEED)
        return records


@dataclass(frozen=True)
class MappedRecords:
    """Indexed like an array of records."""

    segments: list[Segment]
    segment: np.ndarray  # of each record
    row: np.ndarray  # in its segment

    def usable(self) -> np.ndarray:
        chunks = (self[at : at + CHUNK]["level_db"] for at in range(0, len(self.row), CHUNK))
        return np.concatenate([np.zeros(0, bool), *map(np.isfinite, chunks)])

    def __getitem__(self, index: Any) -> np.ndarray:
        segment, row = self.segment[index], self.row[index]
        if len(numbers := np.unique(segment)) == 1:
            return self.segments[numbers[0]].read(np.asarray(row)[None])[0]
        records = np.empty(segment.shape, RECORD)
        for number in numbers:
            records[segment == number] = self.segments[number].read(row[segment == number])
        return records


def compute(
    snapshots: Sequence[tuple[Recording, Snapshot]], dc: complex | None = None
) -> tuple[np.ndarray, dict[int, InputError]]:
    """One record for each snapshot, and what is wrong with any. A bad one costs only itself, and its level is NaN."""
    records, faults = np.zeros(len(snapshots), RECORD), {}

    def work(rows: Sequence[int]) -> None:
        samples = {}
        for row in rows:
            try:
                samples[row] = snapshots[row][0].read(snapshots[row][1])
            except InputError as fault:
                faults[row], records["level_db"][row] = fault, np.nan
        records[list(samples)] = analyse(list(samples.values()), dc=dc)

    length = snapshots[0][1].duration_s * (snapshots[0][1].sample_rate_hz or 0) if snapshots else 0
    in_blocks(work, range(len(snapshots)), block_size(length))
    return records, faults


def cached(folder: StationFolder, places: np.ndarray, cache: Path) -> MappedRecords:
    """The same for the entries at `places`, from `cache` unless their file, or the way to read it, has changed."""
    station = sha256(repr((os.fsencode(folder.path), folder.settings.dataset, folder.settings.split_list)).encode())
    home, keys = cache / station.hexdigest()[:16], _keys(folder.entries)
    for whole_station in cache.glob("*.f16"):  # version 1
        whole_station.unlink(missing_ok=True)
    segments = list(_segments(home))
    known = _find(keys, segments)
    missing = places[known.segment[places] < 0]
    spent = _spent(known, growing=bool(len(missing)))
    moved = np.flatnonzero(np.isin(known.segment, spent))
    if len(fresh := np.concatenate([moved, missing])):
        path = home / f"{sha256(keys[fresh].tobytes()).hexdigest()[:16]}.f16"
        segments.append(_write(path, keys[fresh], known, moved, [folder.entries[place] for place in missing]))
        known.segment[fresh], known.row[fresh] = len(segments) - 1, range(len(fresh))
    for path in {segments[number].path for number in spent} - {segments[-1].path if len(fresh) else None}:
        path.unlink(missing_ok=True)
    return MappedRecords(segments, known.segment[places], known.row[places])


def _segments(home: Path) -> Iterator[Segment]:
    for path in sorted(home.glob("[!.]*.f16")):
        with suppress(FileNotFoundError):  # Another process has just folded it.
            yield Segment(path)


def _keys(entries: Sequence[Entry]) -> np.ndarray:
    keys = np.array([entry.snapshot.index for entry in entries], KEY)
    start = 0
    for recording, its in groupby(entry.recording for entry in entries):
        # Hashed, never loaded: it spells out format and layout.
        described = pickle.dumps((FORMAT_VERSION, repr((FRONT_END, RECORD)), recording, marks_of(recording.files)))
        stop = start + sum(1 for _ in its)
        keys[start:stop] += np.frombuffer(sha256(described).digest(), KEY)[0]
        start = stop
    return keys


def _find(keys: np.ndarray, segments: list[Segment]) -> MappedRecords:
    """The segment of one that is not there is -1."""
    found = MappedRecords(segments, np.full(len(keys), -1), np.zeros(len(keys), int))
    for number, segment in enumerate(segments):
        _, wanted, rows = np.intersect1d(keys, segment.keys, return_indices=True)
        found.segment[wanted], found.row[wanted] = number, rows
    return found


def _spent(known: MappedRecords, growing: bool) -> list[int]:
    """The segments that are mostly out of date and, if one too many is about to be made, the smaller half."""
    in_use = np.bincount(known.segment + 1, minlength=len(known.segments) + 1)[1:]
    spent = 2 * in_use <= [len(segment.keys) for segment in known.segments]
    if growing and len(in_use) >= MOST_SEGMENTS:
        spent[np.argsort(in_use)[: MOST_SEGMENTS // 2]] = True
    return np.flatnonzero(spent).tolist()


def _write(path: Path, keys: np.ndarray, known: MappedRecords, moved: np.ndarray, new: Sequence[Entry]) -> Segment:
    with replacing(path) as scratch:
        with scratch.open("wb") as file:
            for start in range(0, len(moved), CHUNK):
                file.write(known[moved[start : start + CHUNK]].tobytes())
            for start in range(0, len(new), CHUNK):
                records, faults = compute([(each.recording, each.snapshot) for each in new[start : start + CHUNK]])
                unread = [row for row, fault in faults.items() if not isinstance(fault, BadSnapshot)]
                keys[len(moved) + start :][unread] = NO_KEY
                file.write(records.tobytes())
            file.write(keys.tobytes())
        segment = Segment(scratch)  # before anybody else can see it, and fold it
    segment.path = path
    return segment
