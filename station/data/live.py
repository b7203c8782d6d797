"""A folder that changes while it is read. Training and the monitor go by these same rules."""

import fcntl
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from common.errors import InputError
from common.files import change_mark
from station.data.labels import Catalogue
from station.data.table import read_table
from station.recordings import Facts, Recording
from station.recordings.finding import recordings_among, samples_file, walk
from station.recordings.opener import open_with

log = logging.getLogger(__name__)

HOME = ".jamwatch"  # The monitor's. Hidden, so that nothing in it is taken for a recording.
LINKS = Path(HOME, "labelled")
LABELS_FILE = "labels.csv"
SETTLED_S = 5.0  # A file that has not changed for this long is taken to be whole.


def is_monitored(folder: Path) -> bool:
    return (folder / HOME).is_dir()


def marks_of(files: Iterable[Path]) -> list[tuple[int, ...]]:
    """The change marks of those that are still there."""
    marks = []
    for file in files:
        with suppress(OSError):
            marks.append(change_mark(file))
    return marks


def is_settled(marks: Sequence[tuple[int, ...]]) -> bool:
    return abs(time.time() - max((changed_ns for *_, changed_ns in marks), default=0) / 1e9) > SETTLED_S


def open_live(path: Path, facts: Facts) -> Recording:
    """A file that has only just changed may end anywhere."""
    return open_with(path, facts, growing=not is_settled(marks_of([path])))


def label_tables(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.name.lower() == LABELS_FILE]


@contextmanager
def labels_locked(folder: Path) -> Iterator[None]:
    """For whoever gives a label, or removes what has none."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def stride_for(count: int, limit: int) -> int:
    """A power of two, so that a sample stays much the same while its folder grows."""
    return 2 ** (max(count - 1, 0) // limit).bit_length()


def sampled(recording: Recording, stride: int) -> range:
    """Every file begins at a place of its own, so short ones get their share."""
    return range(crc32(os.fsencode(recording.path.name)) % stride, len(recording.snapshots), stride)


class LiveCatalogue(Catalogue):
    """In a monitored folder, a row may outlive its recording. That costs the row, and not the station."""

    def __init__(self, recordings: dict[Path, Recording | None], notes: list[str]) -> None:
        super().__init__(recordings)
        self.notes = notes

    def find(self, folder: Path, name: str) -> Recording | None:
        try:
            return super().find(folder, name)
        except ValueError as error:
            self.notes.append(f"a label is not used: {error}")
            return None


def named_files(tables: Iterable[Path], files: Iterable[Path]) -> set[Path]:
    """The `files` that a row may mean, and their sidecars. Raises InputError if a table cannot be read."""
    stems = {
        stem
        for table in tables
        for name in {row.text("file") for row in read_table(table)} - {""}
        for stem in _stems(table.parent / name.replace("\\", "/"))
    }
    named = {file for file in files if stems & _stems(file)}
    return named | {samples_file(file) for file in named}


def _stems(path: Path) -> set[str]:
    plain = os.path.abspath(path).casefold()  # noqa: PTH100 (a link keeps its own name)
    return {plain, os.path.splitext(plain)[0]}  # noqa: PTH122


def hold_labelled(folder: Path, tables: Sequence[Path], files: Sequence[Path]) -> None:
    """Give each labelled file a second, hidden name, which takes no room and outlasts the recorder's deleting it."""
    named = named_files(tables, files)
    for link in walk(folder / LINKS, complain=lambda _: None):
        with suppress(OSError):  # One that is the last name of its samples is never removed.
            if (file := folder / link.relative_to(folder / LINKS)) not in named and link.samefile(file):
                link.unlink()
    for file in named:
        if not (link := folder / LINKS / file.relative_to(folder)).exists() and not file.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                link.hardlink_to(file)


def stand_ins(folder: Path, opened: Mapping[Path, Recording | None]) -> Iterator[tuple[Path, Path]]:
    """Each labelled recording that has gone, and the link that holds its samples."""
    for link in recordings_among(list(walk(folder / LINKS, complain=lambda _: None))):
        if not opened.get(path := folder / link.relative_to(folder / LINKS)):
            yield path, link


def open_stand_in(path: Path, link: Path, facts: Facts) -> Recording | None:
    """It goes by the name that its labels know."""
    try:
        return replace(open_with(link, facts, growing=True), path=path)
    except InputError as error:
        log.warning("%s", error)
        return None
