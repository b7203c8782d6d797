"""A station folder as a list of snapshots with their labels."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from operator import attrgetter
from pathlib import Path

from common.errors import InputError
from station.data import live
from station.data.heard import Sort, sort_of
from station.data.labels import Catalogue, Span, annotation_spans, by_recording, paint, table_spans
from station.data.paper_datasets import dataset_named, read_lists, refuse_unnamed_dataset
from station.recordings import Facts, Recording, Snapshot, StationSettings
from station.recordings.facts import SPECTROGRAM_DB, UBX, nearest_settings
from station.recordings.finding import recordings_among, walk
from station.recordings.opener import open_with
from station.recordings.recording import Kind

log = logging.getLogger(__name__)

LABELS_FILE, TRUTH_FILE = live.LABELS_FILE, "truth.csv"
MAX_ENTRIES = 5_000_000  # labelled ones, and as many others
MAX_MONITORED = 200_000  # unlabelled ones, where a recorder adds to them for ever
MAX_LINES_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Entry:
    recording: Recording
    snapshot: Snapshot
    label: str | None
    test: bool

    @property
    def kept(self) -> Sort | None:
        """Why the monitor kept it, if it did."""
        return sort_of(self.recording.path)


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


@dataclass(frozen=True)
class _Reading:
    """One look at a folder. A `lenient` one is the monitor's: a file may be unfinished, and a bad one costs itself."""

    folder: Path
    settings: StationSettings
    lenient: bool
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_station(folder: Path, dataset: str | None = None, split_list: str | None = None) -> StationFolder:
    """Open every recording and place every label, or raise one InputError that lists what is wrong."""
    found = survey(folder, Facts(), dataset, split_list, lenient=True)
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


def survey(
    folder: Path, facts: Facts, dataset: str | None = None, split_list: str | None = None, lenient: bool = False
) -> Survey:
    """Read all that can be read of a station, without touching its samples."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a' if folder.exists() else 'no such'} folder: name a station's folder")
    chosen = {key: value for key, value in {"dataset": dataset, "split_list": split_list}.items() if value}
    settings = nearest_settings(folder).model_copy(update=chosen)
    reading = _Reading(folder, settings, lenient)
    problems, notes = reading.problems, reading.notes
    recordings, spans = (_read_dataset if settings.dataset else _read_files)(reading, facts)
    notes += (f"{recording.path}: {note}" for recording in recordings for note in recording.notes)
    examples = {recording.kind: recording.path for recording in recordings}
    if len(examples) > 1:
        problems.append(
            f"{folder}: holds both IQ ({examples['iq']}) and spectrograms ({examples['spectrogram']}): "
            "give each kind its own station"
        )
    if not (recordings or problems or live.is_monitored(folder)):  # A new mast has yet to hear something.
        problems.append(f"{folder}: holds no recordings: add SigMF, raw IQ, WAV, SBF, UBX or .npy files")
    entries = _entries(reading, recordings, spans)
    stated: Kind = "spectrogram" if settings.format in (SPECTROGRAM_DB, UBX) else "iq"
    station = StationFolder(folder, settings, next(iter(examples), stated), recordings, entries)
    return Survey(station, list(dict.fromkeys(problems)), list(dict.fromkeys(notes)))


def _read_files(reading: _Reading, facts: Facts) -> tuple[list[Recording], list[Span]]:
    folder, settings, problems, notes = reading.folder, reading.settings, reading.problems, reading.notes
    monitored, facts_in = live.is_monitored(folder), cache(lambda parent: facts.over(nearest_settings(parent)))
    files = list(walk(folder, complain=notes.append if monitored else None))
    if not (tables := live.label_tables(files)):
        refuse_unnamed_dataset(folder)
        misnamed = (file for file in files if file.name.lower().startswith("labels."))
        problems += (f"{file}: labels are read from {LABELS_FILE} only: save it under that name" for file in misnamed)
    opened, faults = _open_all(recordings_among(files), facts_in, live.open_live if reading.lenient else open_with)
    gone = {
        path: live.open_stand_in(path, link, facts_in(path.parent)) for path, link in live.stand_ins(folder, opened)
    }
    opened |= gone
    _tell_faults(reading, {path: fault for path, fault in faults.items() if not opened[path]}, tables, opened)
    catalogue = live.LiveCatalogue(opened, notes) if monitored and reading.lenient else Catalogue(opened)
    annotated = (recording for recording in opened.values() if recording and recording.annotations)
    spans = [
        *chain(*(table_spans(table, "split", catalogue, settings, problems) for table in tables)),
        *chain(*(annotation_spans(recording, catalogue, settings, notes) for recording in annotated)),
    ]
    labelled = {span.recording for span in spans}
    return [each for path, each in opened.items() if each and (path not in gone or each in labelled)], spans


def _tell_faults(
    reading: _Reading, faults: dict[Path, str], tables: list[Path], opened: dict[Path, Recording | None]
) -> None:
    """Somebody has to mend a file that a label names, or a folder of which nothing can be read."""
    needed = set(faults)
    if faults and reading.lenient and (any(opened.values()) or live.is_monitored(reading.folder)):
        with suppress(InputError):
            needed = live.named_files(tables, faults)
    reading.problems.extend(fault for path, fault in faults.items() if path in needed)
    reading.notes.extend(f"{fault} (left out)" for path, fault in faults.items() if path not in needed)


def _read_dataset(reading: _Reading, facts: Facts) -> tuple[list[Recording], list[Span]]:
    folder, settings = reading.folder, reading.settings
    facts = facts.over(settings.over(dataset_named(str(settings.dataset), folder).facts))
    listed = read_lists(folder, settings, reading.problems, reading.notes)
    opened, faults = _open_all(dict.fromkeys(line.path for line in listed), lambda _: facts, open_with)
    reading.problems.extend(faults.values())
    spans = [
        Span(line.source, recording, range(len(recording.snapshots)), line.label, line.split)
        for line in listed
        if (recording := opened[line.path])
    ]
    if unused := sum(file.suffix == ".npy" and file not in opened for file in walk(folder)):
        note = f"{folder}: {unused:,} .npy files in all are not used, being unlisted or of a class left out"
        reading.notes.append(note)
    return list(filter(None, opened.values())), spans


def _open_all(
    paths: Iterable[Path], facts_in: Callable[[Path], Facts], open_: Callable[[Path, Facts], Recording]
) -> tuple[dict[Path, Recording | None], dict[Path, str]]:
    """Each recording or None, and what is wrong with the latter."""
    opened: dict[Path, Recording | None] = dict.fromkeys(paths)
    faults = {}
    for path in opened:
        try:
            if (recording := open_(path, facts_in(path.parent))).snapshots:
                opened[path] = recording
        except InputError as error:
            faults[path] = str(error)
        except FileNotFoundError as error:
            faults[path] = f"{path}: {error.strerror}"
    return opened, faults


def _entries(reading: _Reading, recordings: list[Recording], spans: list[Span]) -> list[Entry]:
    """Past a limit, an even sample. What a row speaks of has a limit of its own, and the monitor's sample is whole."""
    total, spoken = sum(len(each.snapshots) for each in recordings), sum(len(span.snapshots) for span in spans)
    limit = MAX_MONITORED if live.is_monitored(reading.folder) else MAX_ENTRIES
    stride, spoken_stride = live.stride_for(total - spoken, limit), live.stride_for(min(spoken, total), MAX_ENTRIES)
    grouped, entries = by_recording(spans), list[Entry]()
    for recording in recordings:
        snapshots, its = recording.snapshots, grouped[recording]
        indices: Sequence[int] = live.sampled(recording, 1 if sort_of(recording.path) else stride)
        if not its:
            entries += (Entry(recording, snapshots[index], None, False) for index in indices)
            continue
        labels = paint(len(snapshots), its, attrgetter("label"), reading.problems)
        splits = paint(len(snapshots), its, attrgetter("split"), reading.problems)
        if max(stride, spoken_stride) > 1:
            others = [index for index in indices if not (labels[index] or splits[index])]
            indices = sorted([*others, *(i for i in live.sampled(recording, spoken_stride) if labels[i] or splits[i])])
        entries += (Entry(recording, snapshots[i], labels[i], splits[i] == "test") for i in indices)
    if len(entries) < total:
        reading.notes.append(f"{reading.folder}: an even sample of {len(entries):,} of its {total:,} snapshots is used")
    return entries


def refuse(folder: Path, problems: Sequence[str], most: int = MAX_LINES_SHOWN) -> None:
    """Raise one InputError for all `problems`, if there are any."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        raise InputError("\n  ".join([f"{folder} has {len(problems):,} problems:", *_capped(problems, most)]))


def _capped(lines: Sequence[str], most: int) -> Sequence[str]:
    rest = f"and {len(lines) - most:,} more: 'jamwatch inspect' lists them all"
    return lines if len(lines) <= most else [*lines[:most], rest]
