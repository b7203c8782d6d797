"""Snapshots in, events out: the one path of `classify` and `monitor`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from pathlib import Path
from statistics import median_low

import numpy as np

from common.errors import InputError
from common.parallel import in_threads
from station.data.cache import compute
from station.events.detection import Heard, hear, usable_chunks
from station.events.event import Event
from station.events.measuring import Measurement, measure
from station.events.profile import GAIN_DB
from station.events.source import Item, Source
from station.events.tracking import Rule, Sighting, Streak, Tracker
from station.floor import NO_FLOOR, as_float32
from station.inference.classifier import Classifier, Decision
from station.recordings import Recording
from station.recordings.clip import Clip
from station.recordings.clock import utc_text
from station.spectrogram import FOLD, ZOOM

SWEEPING = "chirp"
DOUBTFUL = 0.4  # A probability of interference this close to one half is worth a person's look.


@dataclass(frozen=True)
class Evidence:
    """A snapshot that is kept as evidence."""

    sighting: Sighting
    clip: Clip
    floor_db: list[float] | None
    level_db: float | None = None  # of the floor
    dc: tuple[float, float] | None = None  # the receiver's offset, where the snapshot has a tone beside it

    @cached_property
    def measurement(self) -> Measurement:
        floor_db = None if self.floor_db is None else np.array(self.floor_db)
        return measure(self.clip.read(), floor_db, self.level_db, None if self.dc is None else complex(*self.dc))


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

    def look(self, classifier: Classifier, items: Sequence[Item], records: np.ndarray | None = None) -> list[Decision]:
        """Answer and track a chunk of snapshots. One that cannot be read raises InputError before any is tracked."""
        if records is None:
            records, faults = compute([(source.recording, snapshot) for source, snapshot in items])
            for fault in faults.values():
                raise fault
        heard, first = hear(classifier, self.tracker.memories, items, records), self.tracker.sightings
        sightings = [
            _sighting(each, serial, classifier.version, contrast)
            for serial, (each, contrast) in enumerate(zip(heard, _contrasts(heard), strict=True), first)
        ]
        for each, sighting in zip(heard, sightings, strict=True):
            self.tracker.see(sighting, self.rule, each.on_top)
            self.tracker.levels_db[sighting.receiver] = round(each.level_db, 1)
            if each.change:
                self.tracker.change(sighting, *each.change)

        certainty, least_sure = min((abs(each.decision.interference - 0.5), row) for row, each in enumerate(heard))
        wanted = {each.serial for each in self.tracker.held()}
        wanted |= {first + least_sure} if certainty < DOUBTFUL else set()
        self.evidence = {serial: kept for serial, kept in self.evidence.items() if serial in wanted}
        for row in (serial - first for serial in wanted if serial >= first):
            with suppress(InputError):  # Its file has gone this very moment. The event stands without it.
                self.evidence[first + row] = _evidence(heard[row], sightings[row])
        return [each.decision for each in heard]

    def take(self, ongoing: bool) -> list[Finding]:
        """The events that have ended since the last call and, if wanted, those that began or grew."""
        return in_threads(self._finding, [run for run in self.tracker.take() if ongoing or not run.ongoing])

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
    uncompared: bool  # Nothing came or went, and no station's floor says that this is clean sky.


def search(recordings: Sequence[Recording], run: Path, station: str | None, gap_s: float, least: int | None) -> Search:
    classifier, rule = Classifier(run, station), Rule(gap_s, least)
    for recording in recordings:
        classifier.check(recording)
    sources = [Source.of(recording, recording.path) for recording in recordings]
    sources.sort(key=lambda source: source.time_of(source.recording.snapshots[0])[0] or inf)
    pipeline, answers = Pipeline(station, rule), defaultdict[str, Counter[str]](Counter)
    events: list[Event] = []
    for items, records in usable_chunks(sources):
        for (source, _), decision in zip(items, pipeline.look(classifier, items, records), strict=True):
            answers[source.name][decision.label] += 1
        events += (finding.event for finding in pipeline.take(ongoing=False))
    pipeline.tracker.finish(rule)
    events += (finding.event for finding in pipeline.take(ongoing=False))
    blind = any(classifier.floor(each.recording.snapshots[0].receiver) is NO_FLOOR for each in sources)
    uncompared = blind and not events
    return Search(sources, dict(answers), sorted(events, key=lambda event: event.id), uncompared)


def _contrasts(heard: Sequence[Heard]) -> list[float]:
    """The folded view holds only what stays or repeats, so its contrast ranks jammers and ignores passing bursts."""
    views = as_float32(np.array([each.record["views"][FOLD, ::2, ::2] for each in heard]))
    return (views - np.array([each.floor.shape_db for each in heard])[:, FOLD, ::2, None]).std(axis=(1, 2)).tolist()


def _sighting(heard: Heard, serial: int, model: str, contrast: float) -> Sighting:
    source, snapshot = heard.item
    strength = contrast + max(heard.level_db - heard.floor.level_db - GAIN_DB / 2, 0) / 4 + 1e-6
    place = source.name, snapshot.index, snapshot.capture, round(source.first_s + snapshot.start_s, 9)
    label, confidence, _ = heard.decision
    return Sighting(
        serial,
        *place,
        snapshot.duration_s,
        *source.time_of(snapshot),
        snapshot.receiver,
        model,
        label,
        confidence,
        strength,
    )


def _evidence(heard: Heard, sighting: Sighting) -> Evidence:
    """A floor that began from jammed snapshots alone is no measure of the noise."""
    (source, snapshot), floor = heard.item, heard.floor
    offset = floor.dc * min(10 ** ((heard.level_db - floor.level_db) / 20), 1)  # Gain control lowers it too.
    dc = (offset.real, offset.imag) if heard.has_tone else None
    floor_db, level_db = (floor.shape_db[ZOOM].tolist(), floor.level_db) if heard.floor_is_clean else (None, None)
    return Evidence(sighting, Clip.of(source.recording, snapshot), floor_db, level_db, dc)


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
