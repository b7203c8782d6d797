"""What labels.csv, truth.csv and SigMF annotations say about each snapshot."""

import os
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from math import inf
from pathlib import Path

from common.classes import INTERFERENCE, UNKNOWN, suggestion
from common.errors import InputError
from station.data.stacks import IndexColumns
from station.data.table import INDEX, Row, read_table
from station.recordings import Recording, Snapshot, StationSettings

SPLITS = ("train", "test")


@dataclass(frozen=True, slots=True)
class Span:
    """What one row or annotation says about a run of snapshots."""

    source: str  # Where it says so, for messages.
    recording: Recording
    snapshots: range
    label: str | None
    split: str | None = None
    jnr_db: float | None = None
    line: int = 0  # of a table


class Catalogue:
    """A station's recordings, under the names that a table may call them. One that failed to open is None."""

    def __init__(self, recordings: dict[Path, Recording | None]) -> None:
        self._exact = {_plain(path): recording for path, recording in recordings.items()}
        self._recordings = recordings
        self._middles_s: dict[Recording, Callable[[int], float]] = {}

    @cached_property
    def _loose(self) -> dict[str, list[Path]]:
        """Paths without regard to letter case or extension, and the data files of pairs."""
        names = defaultdict(list)
        for path, recording in self._recordings.items():
            for name in {path, path.with_suffix(""), recording.data_path if recording else path}:
                names[_plain(name).casefold()].append(path)
        return names

    def find(self, folder: Path, name: str) -> Recording | None:
        if not name:
            raise ValueError("the file is not named: fill it in, or remove the row")
        wanted = _plain(os.path.join(folder, name.replace("\\", "/")))  # noqa: PTH118 (several times faster)
        if wanted in self._exact:
            return self._exact[wanted]
        match self._loose.get(wanted.casefold(), []):
            case [path]:
                return self._recordings[path]
            case [one, other, *_]:
                raise ValueError(f"'{name}' could be {one.name} or {other.name}: write the name in full")
        raise ValueError(f"there is no recording {name!r}: give its path from {folder}")

    def covered(self, recording: Recording, start_s: float | None, end_s: float | None) -> range:
        """The snapshots whose middle lies in [start_s, end_s)."""
        snapshots = recording.snapshots
        if start_s is None and end_s is None:
            return range(len(snapshots))
        start_s, end_s = start_s or 0.0, inf if end_s is None else end_s
        if not 0 <= start_s < end_s:
            raise ValueError(f"{start_s:.9g} to {end_s:.9g} s is not a span: it needs 0 <= start_s < end_s")
        if recording not in self._middles_s:
            self._middles_s[recording] = cache(lambda index: _middle_s(snapshots[index]))
        indices, middle_s = range(len(snapshots)), self._middles_s[recording]
        first, stop = (bisect_left(indices, time_s, key=middle_s) for time_s in (start_s, end_s))
        if covered := range(first, stop):
            return covered
        last = snapshots[-1]
        raise ValueError(
            f"{start_s:.9g} to {end_s:.9g} s covers the middle of no snapshot of {recording.path.name}, whose "
            f"snapshots last {last.duration_s:.9g} s and end at {last.start_s + last.duration_s:.9g} s: mend the times"
        )


def _middle_s(snapshot: Snapshot) -> float:
    return round(snapshot.start_s + snapshot.duration_s / 2, 12)


def _plain(path: Path | str) -> str:
    return unicodedata.normalize("NFC", os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)


def parse_label(text: str, settings: StationSettings) -> str | None:
    """The label that `text` stands for, or None for no label. Raises ValueError for an unknown one."""
    word = text.strip().lower()
    label = settings.label_map.get(word, word)
    if label and label not in settings.labels:
        raise ValueError(_unknown_label(label, settings.labels))
    return label or None


@lru_cache(maxsize=64)
def _unknown_label(word: str, labels: tuple[str, ...]) -> str:
    if word == UNKNOWN:
        return f"'{UNKNOWN}' is not a label: write '{INTERFERENCE}' for a jammer of unknown type, or leave it empty"
    return f"unknown label {word!r} (not in label_map or new_classes of station.toml): {suggestion(word, labels)}"


def table_spans(
    path: Path, extra: str, catalogue: Catalogue, settings: StationSettings, problems: list[str]
) -> Iterator[Span]:
    """The good rows of a table whose own column is `extra`, split or jnr_db. The bad ones go to `problems`."""
    indices = IndexColumns(path)
    try:
        for row in read_table(path, extra, *INDEX):
            source = f"{path}, row {row.line}"
            span, faults = _row_span(row, source, path.parent, catalogue, settings)
            problems += (f"{source}: {fault}" for fault in faults)
            if span and not faults:
                try:
                    picked = indices.picked(row, span.recording)
                    yield replace(span, snapshots=picked) if picked else span
                except ValueError as fault:
                    problems.append(str(fault))
    except InputError as error:
        problems.append(str(error))


def _row_span(
    row: Row, source: str, folder: Path, catalogue: Catalogue, settings: StationSettings
) -> tuple[Span | None, list[ValueError]]:
    """What a row says, and every fault in it."""
    if row.surplus:
        return None, [ValueError("more values than columns: put quotation marks around any value with a comma in it")]
    faults = []

    def checked[T](parse: Callable[..., T], *arguments: object) -> T | None:
        try:
            return parse(*arguments)
        except ValueError as fault:
            faults.append(fault)
            return None

    label = checked(parse_label, row.text("label"), settings)
    split = checked(_parse_split, row.text("split"))
    start_s, end_s, jnr_db = (checked(row.number, column) for column in ("start_s", "end_s", "jnr_db"))
    recording = checked(catalogue.find, folder, row.text("file"))
    snapshots = checked(catalogue.covered, recording, start_s, end_s) if recording else None
    span = Span(source, recording, snapshots, label, split, jnr_db, row.line) if recording and snapshots else None
    return span, faults


def _parse_split(text: str) -> str | None:
    if text and text.lower() not in SPLITS:
        raise ValueError(f"unknown split {text!r}: {suggestion(text.lower(), SPLITS)}")
    return text.lower() or None


def annotation_spans(
    recording: Recording, catalogue: Catalogue, settings: StationSettings, notes: list[str]
) -> Iterator[Span]:
    """The annotations that carry a class name. The others are remarks, and go to `notes`."""
    passed_over: dict[str, str] = {}
    for annotation in recording.annotations:
        source = f"{recording.path}, annotation at {annotation.start_s:.9g} s"
        try:
            label = parse_label(annotation.text, settings)
            yield Span(source, recording, catalogue.covered(recording, annotation.start_s, annotation.end_s), label)
        except ValueError as error:
            passed_over.setdefault(annotation.text, f"{source} is not used: {error}")
    notes += passed_over.values()


def by_recording(spans: Iterable[Span]) -> defaultdict[Recording, list[Span]]:
    grouped = defaultdict(list)
    for span in spans:
        grouped[span.recording].append(span)
    return grouped


def paint[T](
    count: int, spans: Sequence[Span], value: Callable[[Span], T | None], problems: list[str]
) -> list[T | None]:
    """The `value` of each of a recording's `count` snapshots. Spans that disagree go to `problems`.

    One sweep in order of start writes each snapshot once, however much the spans overlap.
    """
    painted: list[T | None] = [None] * count
    furthest = None
    for span in sorted((span for span in spans if value(span) is not None), key=lambda span: span.snapshots.start):
        start, stop = span.snapshots.start, span.snapshots.stop
        if furthest and start < furthest.snapshots.stop:
            if value(span) != value(furthest):
                problems.append(
                    f"{span.source}: '{value(span)}' contradicts '{value(furthest)}' ({furthest.source}) for "
                    f"{span.recording.path.name} at {span.recording.snapshots[start].start_s:.9g} s: keep one of them"
                )
            start = furthest.snapshots.stop
        if start < stop:
            painted[start:stop] = [value(span)] * (stop - start)
            furthest = span
    return painted
