"""The snapshots that the page can show: a monitor's evidence, a sample of the station folder, and labelled ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from zlib import crc32

from common.errors import InputError
from station.events.source import Source
from station.events.tracking import Sighting
from station.monitor.database import REVIEWED, Database, has_database, open_database
from station.recordings.clip import NAMES, Clip
from station.recordings.spectrum import spread
from station.review.labelled import LabelledFolder, Place, Statement

FROM_DATABASE, FROM_FOLDER = 400, 600


@dataclass(frozen=True)
class Candidate:
    digest: str  # the same for the same samples
    file: str
    start_s: float
    duration_s: float
    utc_s: float | None
    receiver: str
    place: Place | None  # in the station folder, if it has one
    serial: int | None = None  # in the database
    event: int | None = None

    @property
    def id(self) -> str:
        return f"{self.digest}{crc32(f'{self.file} {self.start_s:.9f}'.encode()):08x}"

    @property
    def copy(self) -> str:
        """The folder in which it becomes a recording, if it is labelled and has none."""
        return f"{REVIEWED}/{self.digest}"


class Candidates:
    def __init__(self, folder: LabelledFolder) -> None:
        self.folder = folder
        self._digests: dict[int, str] = {}  # of the evidence, by serial

    def unlabelled(self) -> list[Candidate]:
        """Those that have no label and are not held out for testing."""
        entries = self.folder.entries
        sample = (entries[place] for place in spread(len(entries), FROM_FOLDER)) if entries else ()
        places = ((self.folder.name(entry.recording), entry.snapshot.index) for entry in sample)
        own = filter(None, (self._own(place) for place in places if not _spoken_for(self.folder.about(place))))
        each = {candidate.digest: candidate for candidate in [*own, *reversed(self.evidence())]}
        return [candidate for candidate in each.values() if not _spoken_for(self.about(candidate))]

    def labelled(self, statements: Iterable[Statement]) -> list[Candidate]:
        """The middle snapshot of each."""
        places = dict.fromkeys((each.file, each.snapshots[len(each.snapshots) // 2]) for each in statements)
        return self.at(places)

    def at(self, places: Iterable[Place]) -> list[Candidate]:
        return list(filter(None, map(self._own, places)))

    def evidence(self, event: int | None = None) -> list[Candidate]:
        """The newest first or, of one event, the strongest: the monitor keeps that when the event ends."""
        if not has_database(self.folder.path):
            return []
        with open_database(self.folder.path) as database:
            kept = database.evidence(FROM_DATABASE, event)
            if event:
                kept = sorted(kept, key=lambda each: _jnr_db(database, each[0]), reverse=True)
            return list(filter(None, (self._kept(database, *each) for each in kept)))

    def labelled_evidence(
        self, database: Database, evidence: Iterable[tuple[Sighting, int | None]]
    ) -> Iterator[Candidate]:
        """That which a row may be about. As few samples as possible are read to find it."""
        copies = any(name.startswith(f"{REVIEWED}/") for name in self.folder.recordings)
        for seen, event in evidence:
            places = [(seen.file, seen.index), *(_copies(self._digest(database, seen)) if copies else ())]
            if self.folder.about(*places) and (candidate := self._kept(database, seen, event)):
                yield candidate

    def about(self, candidate: Candidate) -> list[Statement]:
        return self.folder.about(*filter(None, {candidate.place, *_copies(candidate.digest)}))

    def label(self, candidate: Candidate) -> str | None:
        return next((each.label for each in self.about(candidate) if each.label), None)

    def clip(self, candidate: Candidate) -> Clip:
        if clip := self.in_database(candidate) or self.in_folder(candidate):
            return clip
        raise InputError(f"{candidate.file}: the snapshot at {candidate.start_s:.9g} s is gone: load the page again")

    def in_database(self, candidate: Candidate) -> Clip | None:
        if candidate.serial is None:
            return None
        with open_database(self.folder.path) as database:
            exhibit = database.exhibit(candidate.serial)
        return exhibit.clip if exhibit else None

    def in_folder(self, candidate: Candidate) -> Clip | None:
        """Its samples, if its recording still holds them."""
        clip = self._clip(candidate.place) if candidate.place else None
        return clip if clip and clip.digest == candidate.digest else None

    def _own(self, place: Place) -> Candidate | None:
        if not (clip := self._clip(place)):
            return None
        name, recording = place[0], self.folder.recordings[place[0]]
        snapshot = recording.snapshots[place[1]]
        utc_s, _ = Source.of(recording, name).time_of(snapshot)
        return Candidate(clip.digest, name, snapshot.start_s, snapshot.duration_s, utc_s, snapshot.receiver, place)

    def _kept(self, database: Database, seen: Sighting, event: int | None) -> Candidate | None:
        if not (digest := self._digest(database, seen)):
            return None
        there = self._clip(place := (seen.file, seen.index))
        origin = seen.file, seen.start_s, seen.duration_s, seen.utc_s, seen.receiver
        return Candidate(digest, *origin, place if there and there.digest == digest else None, seen.serial, event)

    def _digest(self, database: Database, seen: Sighting) -> str:
        if seen.serial not in self._digests:
            exhibit = database.exhibit(seen.serial)
            self._digests[seen.serial] = exhibit.clip.digest if exhibit else ""
        return self._digests[seen.serial]

    def _clip(self, place: Place) -> Clip | None:
        try:
            recording = self.folder.recordings[place[0]]
            return Clip.of(recording, recording.snapshots[place[1]])
        except LookupError, InputError:
            return None


def _jnr_db(database: Database, seen: Sighting) -> float:
    exhibit = database.exhibit(seen.serial)
    jnr_db = exhibit.measurement.jnr_db if exhibit else None
    return -inf if jnr_db is None else jnr_db


def _spoken_for(statements: Iterable[Statement]) -> bool:
    return any(each.label or each.test for each in statements)


def _copies(digest: str) -> list[Place]:
    return [(f"{REVIEWED}/{digest}/{name}", 0) for name in NAMES]
