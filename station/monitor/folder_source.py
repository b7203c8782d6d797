"""The snapshots of a folder that a recorder is writing to, each once, in the order of time."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from common.errors import InputError
from common.files import unicode_name
from station.data.cache import CHUNK
from station.data.heard import HEARD, SORTS
from station.data.live import LABELS_FILE, hold_labelled, is_settled, label_tables, marks_of
from station.events.export import printable
from station.events.source import Source
from station.monitor.database import REVIEWED, Bookmark, Chunk, Database
from station.monitor.file_state import digest, fingerprint, layout, whole_snapshots, written_snapshots
from station.recordings import Facts
from station.recordings.facts import nearest_settings
from station.recordings.finding import recordings_among, samples_file, walk
from station.recordings.formats.sigmf import DATA
from station.recordings.opener import open_with
from station.recordings.timing import is_unbroken

log = logging.getLogger(__name__)

POLL_S = 0.5
TIDY_S = 3600.0


@dataclass(frozen=True)
class Unread:
    """A file's snapshots from `bookmark.done` up to `stop`."""

    source: Source
    bookmark: Bookmark
    stop: int


@dataclass
class FolderSource:
    folder: Path
    station_folder: Path  # Files inside it are named from it.
    facts: Facts
    database: Database
    once: bool = False  # Take every file as it is now, and stop.
    problems: set[str] = field(default_factory=set)  # with folders, as last reported
    tidy_at: float = 0.0
    labels_held: object = None  # the state of the tables when their files were last held

    def __iter__(self) -> Iterator[Chunk]:
        while True:
            began = time.monotonic()
            plan, chunk = self._plan()
            pause_s = max(POLL_S, 4 * (time.monotonic() - began))  # Looking into a vast folder must not take a core.
            yield from self._chunks(plan, chunk)
            if self.once:
                return
            time.sleep(max(began + pause_s - time.monotonic(), 0))

    def _plan(self) -> tuple[list[tuple[Path, Facts, int]], Chunk]:
        """The files with unread snapshots and how many, and the bookmarks of those that need nothing more."""
        problems: set[str] = set()
        facts_in = cache(lambda parent: self.facts.over(nearest_settings(parent)))
        plan, chunk = [], Chunk()
        for path in (files := self._files(problems.add)):
            try:
                facts = facts_in(path.parent)
            except InputError as error:
                problems.add(str(error))
                continue
            if unread := self._unread(path, facts, chunk):
                first = unread.source.recording.snapshots[unread.bookmark.done]
                time_s = unread.source.time_of(first)[0] or 0
                plan.append((time_s, path, facts, unread.stop - unread.bookmark.done))
        for problem in sorted(problems - self.problems):
            log.warning("%s", printable(problem))
        self.problems = problems
        if files and time.monotonic() >= self.tidy_at:  # An empty folder may be a share that is not mounted.
            self._tidy(files)
        return [each[1:] for each in sorted(plan, key=lambda each: each[0])], chunk

    def _files(self, complain: Callable[[str], None]) -> list[Path]:
        own = {(self.station_folder / name).resolve() for name in (REVIEWED, *(f"{HEARD}/{sort}" for sort in SORTS))}
        files = list(walk(self.folder, own, complain))
        self._hold_labelled(files)
        return recordings_among(files)

    def _hold_labelled(self, files: list[Path]) -> None:
        tables = [self.station_folder / LABELS_FILE, *label_tables(files)]
        tables = sorted({table for table in tables if table.is_relative_to(self.station_folder) and table.exists()})
        if (marks := marks_of(tables)) != self.labels_held or time.monotonic() >= self.tidy_at:
            self.labels_held = marks
            try:
                hold_labelled(self.station_folder, tables, [f for f in files if f.is_relative_to(self.station_folder)])
            except (InputError, OSError) as error:
                log.warning("labelled files are not safe from deletion: %s", printable(str(error)))

    def _name(self, path: Path) -> str:
        return unicode_name(path.relative_to(self.station_folder) if path.is_relative_to(self.station_folder) else path)

    def _tidy(self, files: list[Path]) -> None:
        """Other folders may keep their events in the same store, and their files are not missed."""
        present = set(map(self._name, files))
        station_folder, folder = (Path(unicode_name(each)) for each in (self.station_folder, self.folder))
        with suppress(sqlite3.OperationalError):  # The loop reports a full disk.
            self.database.forget_files(
                lambda name: name not in present and (station_folder / name).is_relative_to(folder), time.time()
            )
        self.tidy_at = time.monotonic() + TIDY_S

    def _chunks(self, plan: list[tuple[Path, Facts, int]], chunk: Chunk) -> Iterator[Chunk]:
        """Files are opened again one by one, since a long backlog of them would not fit in memory."""
        waiting = sum(count for *_, count in plan)
        for path, facts, count in plan:
            waiting -= count
            if not (unread := self._unread(path, facts, chunk)):
                chunk.skipped += count * (not path.exists())
                continue
            snapshots, done = unread.source.recording.snapshots, unread.bookmark.done
            while done < unread.stop:
                taken = snapshots[done : min(done + CHUNK - len(chunk.items), unread.stop)]
                done += len(taken)
                chunk.items += ((unread.source, snapshot) for snapshot in taken)
                mark = unread.bookmark.mark if done == unread.stop else ""
                chunk.bookmarks.append(replace(unread.bookmark, done=done, mark=mark))
                if len(chunk.items) == CHUNK:
                    yield replace(chunk, waiting=waiting + unread.stop - done)
                    chunk = Chunk()
        yield chunk

    def _unread(self, path: Path, facts: Facts, chunk: Chunk) -> Unread | None:
        """None if there is nothing to read now. Where that is final, the bookmark goes into `chunk`."""
        name = self._name(path)
        if not (marks := marks_of(dict.fromkeys((path, samples_file(path))))):
            return None
        (inode, _, modified_ns, _), settled = marks[-1], is_settled(marks)
        # A file is looked at again when it changes, and also when the facts about it do.
        mark = digest(repr((marks, [getattr(facts, key) for key in Facts.model_fields])).encode())
        whole = settled or self.once
        if self.database.mark(name) == mark or (path.suffix == DATA and not whole):
            return None
        try:
            recording = open_with(path, facts, growing=not settled)
            length, samples, read_as = whole_snapshots(recording, whole), fingerprint(recording), layout(recording)
            before = self.database.bookmark(name, str(inode), samples)
            if not before or before.layout not in ("", read_as):  # Version 1 kept no layout.
                before = Bookmark(name)
            stop = written_snapshots(recording, before.done, length, whole)
            if fingerprint(recording) != samples:  # Its first samples have been written this very moment.
                return None
        except (InputError, OSError) as error:
            if whole:
                log.warning("%s", printable(str(error)))
                chunk.bookmarks.append(replace(self.database.bookmark(name) or Bookmark(name), mark=mark))
            return None
        bookmark = Bookmark(name, mark * whole, str(inode), samples, before.done, before.began_utc_s, read_as, length)
        if bookmark.done >= stop:
            seen = before.length if before.done or before.name == name else 0  # Files of zeros are all alike.
            if blank := length > max(stop, seen):
                chunk.blank.add(recording.snapshots[-1].receiver)
            if whole and not stop:
                log.warning("%s holds only zeros: it is read if it is filled", printable(str(path)))
            chunk.bookmarks += [bookmark] * (whole or blank)
            return None
        source, last = Source.of(recording, name), recording.snapshots[stop - 1]
        if source.time_of(last)[0] is None and is_unbroken(recording):
            # The last snapshot was written when the file last changed. The clock never goes back within a file.
            began_utc_s = max(modified_ns / 1e9 - last.start_s - last.duration_s, bookmark.began_utc_s or 0)
            source = replace(source, began_utc_s=began_utc_s, clock="modified")
        return Unread(source, replace(bookmark, began_utc_s=source.began_utc_s), stop)
