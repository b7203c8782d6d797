"""The events in a set of finished recordings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf

from station.events.detector import Detector
from station.events.event import Event
from station.events.finder import Finder, Source
from station.events.tracking import Rule
from station.recordings import Recording
from station.store import CHUNK


@dataclass(frozen=True)
class Search:
    sources: list[Source]  # in the order of time, where that is known
    answers: dict[str, Counter[str]]  # by the source's name
    events: list[Event]


def search(recordings: Sequence[Recording], detector: Detector, station: str | None, rule: Rule) -> Search:
    for recording in recordings:
        detector.classifier.check(recording)
    sources = [Source.of(recording, recording.path) for recording in recordings]
    sources.sort(key=lambda source: source.time_of(source.recording.snapshots[0])[0] or inf)
    shots = ((source, snapshot) for source in sources for snapshot in source.recording.snapshots)
    finder = Finder(station, rule)
    events: list[Event] = []
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    while chunk := list(islice(shots, CHUNK)):
        for (source, _), decision in zip(chunk, finder.look(detector, chunk), strict=True):
            answers[source.name][decision.label] += 1
        events += (finding.event for finding in finder.take(ongoing=False))
    finder.tracker.finish(rule)
    events += (finding.event for finding in finder.take(ongoing=False))
    return Search(sources, dict(answers), sorted(events, key=lambda event: event.id))
