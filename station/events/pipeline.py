"""Snapshots in, events out: the one path of `classify` and `monitor`."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from math import inf
from pathlib import Path
from statistics import median_low

import numpy as np

from common.errors import InputError
from station.data.cache import CHUNK, compute
from station.events.event import Clock, Event
from station.events.measuring import Measurement, measure
from station.events.tracking import Rule, Sighting, Streak, Tracker
from station.inference.classifier import Classifier, Decision
from station.recordings import Recording, Snapshot
from station.recordings.clip import Clip
from station.recordings.clock import utc_in_name, utc_text
from station.recordings.iq import IqRecording
from station.spectrogram import FOLD, ZOOM

SWEEPING = "chirp"
DOUBTFUL = 0.4  # A probability of interference this close to one half is worth a person's look.


@dataclass(frozen=True)
class Source:
    """A recording under the name that events give it, and with the time of its start if it has no clock itself."""

    recording: Recording
    name: str
    began_utc_s: float | None = None
    clock: Clock | None = None
    first_s: float = 0  # where it lies in a longer stream

    @classmethod
    def of(cls, recording: Recording, name: object) -> "Source":
        began_utc_s = utc_in_name(recording.path) if is_unbroken(recording) else None
        return cls(recording, unicode_name(name), began_utc_s, None if began_utc_s is None else "name")

    def time_of(self, snapshot: Snapshot) -> tuple[float | None, Clock | None]:
        if snapshot.utc_s is not None:
            return snapshot.utc_s, "recording"
        return None if self.began_utc_s is None else self.began_utc_s + snapshot.start_s, self.clock


Item = tuple[Source, Snapshot]


def unicode_name(path: object) -> str:
    """A file's name may be any bytes."""
    return os.fsencode(str(path)).decode(errors="backslashreplace")


def is_unbroken(recording: Recording) -> bool:
    return not isinstance(recording, IqRecording) or len(recording.captures) == 1


@dataclass(frozen=True)
class Evidence:
    """A snapshot that is kept as evidence."""

    sighting: Sighting
    clip: Clip
    floor_db: list[float] | None

    @cached_property
    def measurement(self) -> Measurement:
        return measure(self.clip.read(), None if self.floor_db is None else np.array(self.floor_db))


@dataclass(frozen=True)
class Finding:
    event: Event
    evidence: list[Evidence]  # the highest JNR first


@dataclass
class Pipeline:
    station: str | None
    rule: Rule = field(default_factory=Rule)
    tracker: Tracker = field(default_factory=Tracker)
    evidence: dict[int, Evidence] = field(default_factory=dict)  # of unfinished events, and one doubtful snapshot

    def look(self, classifier: Classifier, items: Sequence[Item]) -> list[Decision]:
        """Answer and track a chunk of snapshots. One that cannot be read raises InputError before any is tracked."""
        spectrograms = compute([(source.recording, snapshot) for source, snapshot in items])
        inputs = classifier.inputs(spectrograms, [snapshot.receiver for _, snapshot in items])
        decisions = classifier.decisions(inputs)
        floors_db = inputs.floors[inputs.receiver]
        # The folded view holds only what stays or repeats, so its contrast ranks jammers and ignores passing bursts.
        contrasts = (spectrograms[:, FOLD, :, ::2] - np.nan_to_num(floors_db[:, FOLD, :, None])).std(axis=(1, 2))
        first, sightings = self.tracker.sightings, []
        for (source, snapshot), decision, contrast in zip(items, decisions, contrasts.tolist(), strict=True):
            utc_s, clock = source.time_of(snapshot)
            sighting = Sighting(
                serial=self.tracker.sightings,
                file=source.name,
                index=snapshot.index,
                capture=snapshot.capture,
                start_s=round(source.first_s + snapshot.start_s, 9),
                duration_s=snapshot.duration_s,
                utc_s=utc_s,
                clock=clock,
                receiver=snapshot.receiver,
                model=classifier.version,
                label=decision.label,
                confidence=decision.confidence,
                strength=contrast + 1e-6,
            )
            sightings.append(sighting)
            self.tracker.see(sighting, self.rule)

        certainty, least_sure = min((abs(each.interference - 0.5), row) for row, each in enumerate(decisions))
        wanted = {each.serial for each in self.tracker.held()} | (
            {first + least_sure} if certainty < DOUBTFUL else set()
        )
        self.evidence = {serial: exhibit for serial, exhibit in self.evidence.items() if serial in wanted}
        for row in (serial - first for serial in wanted if serial >= first):
            (source, snapshot), floor_db = items[row], floors_db[row, ZOOM]
            with suppress(InputError):  # Its file has gone this very moment. The event stands without it.
                known = floor_db.tolist() if np.isfinite(floor_db).all() else None
                self.evidence[first + row] = Evidence(sightings[row], Clip.of(source.recording, snapshot), known)
        return decisions

    def take(self, ongoing: bool) -> list[Finding]:
        """The events that have ended since the last call and, if wanted, those that began or grew."""
        return [self._finding(run) for run in self.tracker.take() if ongoing or not run.ongoing]

    def _finding(self, run: Streak) -> Finding:
        evidence = [self.evidence[each.serial] for each in run.strongest if each.serial in self.evidence]
        evidence.sort(key=lambda each: -np.inf if each.measurement.jnr_db is None else each.measurement.jnr_db)
        evidence.reverse()
        first, last = run.first, run.last
        event = Event(
            id=run.number,
            station=self.station,
            start_utc=None if first.utc_s is None else utc_text(first.utc_s),
            end_utc=None if first.utc_s is None else utc_text(first.utc_s + run.duration_s),
            clock=first.clock,
            duration_s=round(run.duration_s, 6),
            label=run.label,
            confidence=round(run.votes[run.label] / run.weight, 3),
            detections=run.count,
            file=first.file,
            start_s=first.start_s,
            end_file=last.file,
            end_s=round(last.start_s + last.duration_s, 9),
            receiver=first.receiver,
            model=last.model,
            ongoing=run.ongoing,
            **_parameters(evidence, run.label),
        )
        return Finding(event, evidence)


@dataclass(frozen=True)
class Search:
    sources: list[Source]  # in the order of time, where that is known
    answers: dict[str, Counter[str]]  # by the source's name
    events: list[Event]


def search(recordings: Sequence[Recording], run: Path, station: str | None, gap_s: float, least: int | None) -> Search:
    classifier, rule = Classifier(run, station), Rule(gap_s, least)
    for recording in recordings:
        classifier.check(recording)
    sources = [Source.of(recording, recording.path) for recording in recordings]
    sources.sort(key=lambda source: source.time_of(source.recording.snapshots[0])[0] or inf)
    items = ((source, snapshot) for source in sources for snapshot in source.recording.snapshots)
    pipeline = Pipeline(station, rule)
    events: list[Event] = []
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    while chunk := list(islice(items, CHUNK)):
        for (source, _), decision in zip(chunk, pipeline.look(classifier, chunk), strict=True):
            answers[source.name][decision.label] += 1
        events += (finding.event for finding in pipeline.take(ongoing=False))
    pipeline.tracker.finish(rule)
    events += (finding.event for finding in pipeline.take(ongoing=False))
    return Search(sources, dict(answers), sorted(events, key=lambda event: event.id))


def _parameters(evidence: list[Evidence], label: str) -> dict[str, float | None]:
    """The peak of the snapshots' JNRs, and the median of all else."""
    found = dict.fromkeys(("peak_jnr_db", "center_hz", "offset_hz", "bandwidth_hz", "sweep_period_s"))
    if not evidence:
        return found
    measured, clip = [each.measurement for each in evidence], evidence[0].clip
    if measured[0].jnr_db is not None:
        found["peak_jnr_db"] = round(measured[0].jnr_db, 1)
    if clip.band_hz and (bands := [each.band for each in measured if each.band]):
        low_hz, high_hz = np.median(bands, axis=0) * clip.band_hz
        offset_hz = round((low_hz + high_hz) / 2, -3) + 0.0
        found |= {"offset_hz": offset_hz, "bandwidth_hz": round(high_hz - low_hz, -3)}
        found["center_hz"] = clip.center_hz + offset_hz if clip.center_hz else None
    if clip.band_hz and label == SWEEPING and (periods := [m.period_samples for m in measured if m.period_samples]):
        found["sweep_period_s"] = float(f"{median_low(periods) / clip.band_hz:.4g}")
    return found
