"""A station folder as a list of snapshots with their labels."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from operator import attrgetter
from pathlib import Path

from common.errors import InputError
from station.data.labels import Catalogue, Span, annotation_spans, by_recording, paint, table_spans
from station.data.paper_datasets import dataset_named, read_lists, refuse_unnamed_dataset
from station.recordings import Facts, Recording, Snapshot, StationSettings
from station.recordings.facts import nearest_settings
from station.recordings.finding import recordings_among, walk
from station.recordings.opener import open_with
from station.recordings.recording import Kind

log = logging.getLogger(__name__)

LABELS_FILE, TRUTH_FILE = "labels.csv", "truth.csv"
MAX_ENTRIES = 5_000_000
MAX_LINES_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Entry:
    recording: Recording
    snapshot: Snapshot
    label: str | None
    test: bool


@dataclass(frozen=True, slots=True)
class Truth:
    label: str
    jnr_db: float | None


@dataclass(frozen=True, eq=False)
class StationFolder:
    path: Path
    settings: StationSettings
    kind: Kind
    recordings: list[Recording]
    entries: list[Entry]


@dataclass(frozen=True)
class Survey:
    """As much of a station as could be read, what is wrong with it, and what was passed over."""

    station: StationFolder
    problems: list[str]
    notes: list[str]


def read_station(folder: Path, dataset: str | None = None, split_list: str | None = None) -> StationFolder:
    """Open every recording and place every label, or raise one InputError that lists what is wrong."""
    found = survey(folder, Facts(), dataset, split_list)
    refuse(folder, found.problems)
    for note in _capped(found.notes, MAX_LINES_SHOWN):
        log.warning("%s", note)
    return found.station


def read_truth(station: StationFolder) -> list[Truth | None]:
    """What truth.csv says about each entry. This is for scoring only."""
    if not (path := station.path / TRUTH_FILE).exists():
        return [None] * len(station.entries)
    problems: list[str] = []
    catalogue = Catalogue({recording.path: recording for recording in station.recordings})
    spans = by_recording(table_spans(path, "jnr_db", catalogue, station.settings, problems))
    truths = {
        recording: paint(len(recording.snapshots), spans[recording], _truth, problems)
        for recording in station.recordings
    }
    refuse(station.path, problems)
    return [truths[entry.recording][entry.snapshot.index] for entry in station.entries]


def _truth(span: Span) -> Truth | None:
    return Truth(span.label, span.jnr_db) if span.label else None


def survey(folder: Path, facts: Facts, dataset: str | None = None, split_list: str | None = None) -> Survey:
    """Read all that can be read of a station, without touching its samples."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a' if folder.exists() else 'no such'} folder: name a station's folder")
    chosen = {key: value for key, value in {"dataset": dataset, "split_list": split_list}.items() if value}
    settings = nearest_settings(folder).model_copy(update=chosen)
    problems: list[str] = []
    notes: list[str] = []
    read = _read_dataset if settings.dataset else _read_files
    recordings, spans = read(folder, settings, facts, problems, notes)
    notes += (f"{recording.path}: {note}" for recording in recordings for note in recording.notes)
    examples = {recording.kind: recording.path for recording in recordings}
    if len(examples) > 1:
        problems.append(
            f"{folder}: holds both IQ ({examples['iq']}) and spectrograms ({examples['spectrogram']}): "
            "give each kind its own station"
        )
    if not recordings and not problems:
        problems.append(f"{folder}: holds no recordings: add SigMF, raw IQ, WAV, SBF, UBX or .npy files")
    grouped = by_recording(spans)
    entries = [entry for recording in recordings for entry in _entries(recording, grouped[recording], problems)]
    station = StationFolder(folder, settings, next(iter(examples), "iq"), recordings, entries)
    return Survey(station, list(dict.fromkeys(problems)), notes)


def _read_files(
    folder: Path, settings: StationSettings, facts: Facts, problems: list[str], notes: list[str]
) -> tuple[list[Recording], list[Span]]:
    files = list(walk(folder))
    tables = [file for file in files if file.name.lower() == LABELS_FILE]
    if not tables:
        refuse_unnamed_dataset(folder)
        misnamed = (file for file in files if file.name.lower().startswith("labels."))
        problems += (f"{file}: labels are read from {LABELS_FILE} only: save it under that name" for file in misnamed)
    opened = _open_all(recordings_among(files), cache(lambda parent: facts.over(nearest_settings(parent))), problems)
    recordings = list(filter(None, opened.values()))
    catalogue = Catalogue(opened)
    spans = chain(
        *(table_spans(table, "split", catalogue, settings, problems) for table in tables),
        *(annotation_spans(recording, catalogue, settings, notes) for recording in recordings if recording.annotations),
    )
    return recordings, list(spans)


def _read_dataset(
    folder: Path, settings: StationSettings, facts: Facts, problems: list[str], notes: list[str]
) -> tuple[list[Recording], list[Span]]:
    facts = facts.over(settings.over(dataset_named(str(settings.dataset), folder).facts))
    listed = read_lists(folder, settings, problems, notes)
    opened = _open_all(dict.fromkeys(line.path for line in listed), lambda _: facts, problems)
    spans = [
        Span(line.source, recording, range(len(recording.snapshots)), line.label, line.split)
        for line in listed
        if (recording := opened[line.path])
    ]
    if unused := sum(file.suffix == ".npy" and file not in opened for file in walk(folder)):
        notes.append(f"{folder}: {unused:,} .npy files in all are not used, being unlisted or of a class left out")
    return list(filter(None, opened.values())), spans


def _open_all(
    paths: Iterable[Path], facts_in: Callable[[Path], Facts], problems: list[str]
) -> dict[Path, Recording | None]:
    opened: dict[Path, Recording | None] = dict.fromkeys(paths)
    entries = 0
    for path in opened:
        try:
            recording = open_with(path, facts_in(path.parent))
            entries += len(recording.snapshots)
            opened[path] = recording
        except InputError as error:
            problems.append(str(error))
        if entries > MAX_ENTRIES:
            raise InputError(f"{path}: takes its station past the limit of {MAX_ENTRIES:,} snapshots: keep fewer files")
    return opened


def _entries(recording: Recording, spans: list[Span], problems: list[str]) -> list[Entry]:
    snapshots = recording.snapshots
    labels = paint(len(snapshots), spans, attrgetter("label"), problems)
    splits = paint(len(snapshots), spans, attrgetter("split"), problems)
    return [Entry(recording, snapshots[i], labels[i], splits[i] == "test") for i in range(len(snapshots))]


def refuse(folder: Path, problems: Sequence[str], most: int = MAX_LINES_SHOWN) -> None:
    """Raise one InputError for all `problems`, if there are any."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        raise InputError("\n  ".join([f"{folder} has {len(problems):,} problems:", *_capped(problems, most)]))


def _capped(lines: Sequence[str], most: int) -> Sequence[str]:
    rest = f"and {len(lines) - most:,} more: 'jamwatch inspect' lists them all"
    return lines if len(lines) <= most else [*lines[:most], rest]
