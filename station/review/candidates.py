"""The snapshots that could be asked about: a monitor's evidence, and a sample of the station folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from common.errors import InputError
from station.data.folder import Entry, survey
from station.events.pipeline import Source, unicode_name
from station.events.tracking import Sighting
from station.monitor.database import REVIEWED, has_database, open_database
from station.recordings import Facts
from station.recordings.clip import NAMES, Clip
from station.recordings.spectrum import spread

FROM_DATABASE, FROM_FOLDER = 400, 600


@dataclass(frozen=True)
class Candidate:
    id: str  # the same for the same samples
    file: str
    start_s: float
    duration_s: float
    utc_s: float | None
    receiver: str
    entry: Entry | None  # its place in the station folder, if it has one
    serial: int | None = None  # in the database
    event: int | None = None


class Candidates:
    """The station folder as it is now."""

    def __init__(self, folder: Path, facts: Facts) -> None:
        found = survey(folder, facts)
        self.folder, self.station = folder, found.station
        self.problems = [problem for problem in found.problems if "holds no recordings" not in problem]
        self.firsts: dict[str, int] = {}  # each recording's first entry, by its name
        first = 0
        for recording in self.station.recordings:
            self.firsts[self._name(recording.path)] = first
            first += len(recording.snapshots)

    def candidates(self) -> list[Candidate]:
        """Those that have no label and are not held out for testing."""
        entries = self.station.entries
        sample = (entries[place] for place in spread(len(entries), FROM_FOLDER)) if entries else ()
        own = [candidate for entry in sample if not (entry.label or entry.test) and (candidate := self._own(entry))]
        each = {candidate.id: candidate for candidate in [*own, *reversed(self.evidence())]}
        return [candidate for candidate in each.values() if not self.said(candidate)]

    def evidence(self, event: int | None = None) -> list[Candidate]:
        if not has_database(self.folder):
            return []
        with open_database(self.folder) as database:
            kept = database.evidence(FROM_DATABASE, event)
            return [
                self._kept(sighting, its_event, exhibit.clip)
                for sighting, its_event in kept
                if (exhibit := database.exhibit(sighting.serial))
            ]

    def said(self, candidate: Candidate) -> str | None:
        """The label that the folder has for it already, or 'test' if it is held out."""
        names = (f"{REVIEWED}/{candidate.id}/{name}" for name in NAMES)
        own = candidate.entry and self._entry(
            self._name(candidate.entry.recording.path), candidate.entry.snapshot.index
        )
        entries: Sequence[Entry | None] = [own, *(self._entry(name, 0) for name in names)]
        return next((entry.label or "test" for entry in entries if entry and (entry.label or entry.test)), None)

    def clip(self, candidate: Candidate) -> Clip:
        if candidate.serial is not None:
            with open_database(self.folder) as database:
                if exhibit := database.exhibit(candidate.serial):
                    return exhibit.clip
        if clip := self.in_folder(candidate):
            return clip
        raise InputError(f"{candidate.file}: the snapshot at {candidate.start_s:.9g} s is gone: load the page again")

    def in_folder(self, candidate: Candidate) -> Clip | None:
        """Its samples, if its recording still holds them."""
        clip = candidate.entry and _clip(candidate.entry)
        return clip if clip and clip.digest == candidate.id else None

    def _own(self, entry: Entry) -> Candidate | None:
        if not (clip := _clip(entry)):
            return None
        snapshot, name = entry.snapshot, self._name(entry.recording.path)
        utc_s, _ = Source.of(entry.recording, name).time_of(snapshot)
        return Candidate(clip.digest, name, snapshot.start_s, snapshot.duration_s, utc_s, snapshot.receiver, entry)

    def _kept(self, seen: Sighting, event: int | None, clip: Clip) -> Candidate:
        entry = self._entry(seen.file, seen.index)
        same = entry is not None and _clip(entry) == clip
        place = seen.file, seen.start_s, seen.duration_s, seen.utc_s, seen.receiver
        return Candidate(clip.digest, *place, entry if same else None, seen.serial, event)

    def _entry(self, name: str, index: int) -> Entry | None:
        if (first := self.firsts.get(name)) is None:
            return None
        entries = self.station.entries
        return entries[first + index] if index < len(entries[first].recording.snapshots) else None

    def _name(self, path: Path) -> str:
        return unicode_name(path.relative_to(self.folder))


def _clip(entry: Entry) -> Clip | None:
    try:
        return Clip.of(entry.recording, entry.snapshot)
    except InputError:
        return None
