"""Which detections belong together.

False alarms come singly, and jammers stay. So only a run of detections counts, and runs that lie close are one event.
"""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

from common.classes import CHANGE, NONE
from station.events import GAP_S
from station.events.event import Clock
from station.events.memory import Memory

MOST_CLEAN = 2  # snapshots in a row within a run
LEAST = 5
LEAST_SPARSE, SPARSE_S = 3, 1.0  # Fewer snapshots a second give chance fewer tries.
CLOCK_JITTER_S = 1.0
STRONGEST = 5
LEAST_BEATS, MOST_BRIEF = 3, 12  # short streaks
ON_TOP, FAINTEST = " (on top)", 1e-6


@dataclass(frozen=True, slots=True)
class Rule:
    gap_s: float = GAP_S
    least: int | None = None


@dataclass(frozen=True, slots=True)
class Sighting:
    """One answered snapshot."""

    serial: int
    file: str
    index: int
    capture: int
    start_s: float
    duration_s: float
    utc_s: float | None
    clock: Clock | None
    receiver: str
    model: str
    label: str
    confidence: float
    strength: float  # positive, and grows with the JNR

    @property
    def time_s(self) -> float:
        return self.start_s if self.utc_s is None else self.utc_s

    def since(self, earlier: Sighting) -> float:
        """The seconds between the two."""
        return round(self.time_s - earlier.time_s - earlier.duration_s, 6)

    def follows(self, earlier: Sighting, gap_s: float) -> bool:
        """Without a clock, nothing is known about the time between two files or captures."""
        if self.utc_s is None or earlier.utc_s is None:
            same = (self.file, self.capture, self.utc_s) == (earlier.file, earlier.capture, earlier.utc_s)
            return same and 0 <= self.since(earlier) <= gap_s
        return -CLOCK_JITTER_S <= self.since(earlier) <= gap_s


@dataclass(slots=True)
class Streak:
    """Detections, summed up in constant space. The stronger ones have more say about the class."""

    first: Sighting
    last: Sighting
    count: int
    weight: float
    votes: dict[str, float]
    strongest: list[Sighting]
    number: int = 0  # given once it is an event
    ongoing: bool = True

    @classmethod
    def of(cls, one: Sighting) -> Self:
        return cls(one, one, 1, one.strength, {one.label: one.strength * one.confidence}, [one])

    def absorb(self, later: Streak) -> Self:
        self.last, self.count, self.weight = later.last, self.count + later.count, self.weight + later.weight
        for label, vote in later.votes.items():
            self.votes[label] = self.votes.get(label, 0) + vote
        self.strongest = sorted(self.strongest + later.strongest, key=lambda each: -each.strength)[:STRONGEST]
        return self

    @property
    def label(self) -> str:
        return max(self.votes, key=self.votes.__getitem__)

    @property
    def duration_s(self) -> float:
        return max(self.last.time_s - self.first.time_s, 0) + self.last.duration_s


@dataclass(slots=True)
class Track:
    """One receiver, since the last break in what it showed."""

    last: Sighting
    clean: int = 0  # snapshots since the last detection
    always_jammed: bool = True
    run: Streak | None = None  # not yet long enough to count
    event: Streak | None = None
    brief: list[Streak] = field(default_factory=list)  # the latest streaks that were too short
    last_beat: int = -1  # the serial that began the latest of those that has been counted


@dataclass
class Tracker:
    """Plain data, so that a monitor can save it and go on later."""

    tracks: dict[str, Track] = field(default_factory=dict)
    sightings: int = 0
    events: int = 0
    changed: dict[int, Streak] = field(default_factory=dict)
    memories: dict[str, Memory] = field(default_factory=dict)
    levels_db: dict[str, float] = field(default_factory=dict)  # by receiver, of its latest snapshot

    def see(self, sighting: Sighting, rule: Rule, on_top: bool = False) -> None:
        """A detection `on_top` of something that has come to stay belongs to an event of its own."""
        self.sightings += 1
        upper, below = sighting.receiver + ON_TOP, self.tracks.get(sighting.receiver)
        if on_top or upper in self.tracks:
            self._follow(upper, sighting if on_top else replace(sighting, label=NONE), rule).always_jammed = False
        if on_top:
            standing = below.event.label if below and below.event and not below.clean else NONE
            sighting = replace(sighting, label=standing, strength=FAINTEST)
        self._follow(sighting.receiver, sighting, rule)

    def change(self, sighting: Sighting, since_s: float, was_no_jammer: bool) -> None:
        """The receiver has shown something new since `since_s`. An alarm that this raised becomes its report."""
        track, report = self.tracks[sighting.receiver], Streak.of(replace(sighting, confidence=1))
        if track.event and was_no_jammer and since_s - track.event.first.time_s < sighting.time_s - since_s:
            report = track.event
        else:
            self._close(track)
            self.events = report.number = self.events + 1
        report.votes, track.event, track.run = {CHANGE: report.weight}, report, None
        self._close(track)

    def _follow(self, key: str, sighting: Sighting, rule: Rule) -> Track:
        track = self.tracks.get(key)
        if track and not sighting.follows(track.last, rule.gap_s):
            self._end(track, rule)
            track = None
        track = self.tracks[key] = track or Track(sighting)
        track.last = sighting
        if sighting.label == NONE:
            track.clean, track.always_jammed = track.clean + 1, False
            if track.clean > MOST_CLEAN and track.run:
                self._count_if_regular(track, rule)
        else:
            goes_on = track.event and not track.run and track.clean <= MOST_CLEAN
            track.run = track.run.absorb(Streak.of(sighting)) if track.run else Streak.of(sighting)
            track.clean = 0
            if goes_on or _long_enough(track.run, rule):
                self._count(track, rule)
        if track.event and not track.run and sighting.since(track.event.last) >= rule.gap_s and track.clean:
            self._close(track)
        return track

    def pause(self, rule: Rule) -> None:
        """No more has come for now. What was jammed throughout counts, however short it is."""
        for track in self.tracks.values():
            self._count_if_always_jammed(track, rule)

    def finish(self, rule: Rule) -> None:
        """No more will come."""
        while self.tracks:
            self._end(self.tracks.popitem()[1], rule)

    def take(self) -> list[Streak]:
        """The events that began, grew or ended since the last call."""
        changed, self.changed = self.changed, {}
        return [changed[number] for number in sorted(changed)]

    def held(self) -> list[Sighting]:
        """The snapshots that may yet be asked for as evidence."""
        unfinished = [run for track in self.tracks.values() for run in (track.run, track.event) if run]
        return [sighting for run in (*unfinished, *self.changed.values()) for sighting in run.strongest]

    def _count(self, track: Track, rule: Rule) -> None:
        assert track.run
        if track.event and track.run.first.since(track.event.last) <= rule.gap_s:
            event = track.event.absorb(track.run)
        else:
            self._close(track)
            self.events += 1
            event = track.run
            event.number = self.events
        track.run, track.event, self.changed[event.number] = None, event, event

    def _count_if_regular(self, track: Track, rule: Rule) -> None:
        """A streak has ended too soon to count. With others that came at even intervals, it is a jammer that pauses."""
        assert track.run
        track.brief = [*track.brief[-MOST_BRIEF:], track.run]
        track.run, beats = None, _regular(track.brief, rule.gap_s)
        fresh = [streak for streak in beats if streak.first.serial > track.last_beat]
        if len(beats) >= LEAST_BEATS and sum(streak.count for streak in beats) >= (rule.least or LEAST):
            track.run, track.last_beat = reduce(Streak.absorb, deepcopy(fresh)), beats[-1].first.serial
            self._count(track, rule)

    def _count_if_always_jammed(self, track: Track, rule: Rule) -> None:
        if track.run and track.always_jammed and rule.least is None:
            self._count(track, rule)

    def _end(self, track: Track, rule: Rule) -> None:
        self._count_if_always_jammed(track, rule)
        self._close(track)

    def _close(self, track: Track) -> None:
        if event := track.event:
            event.ongoing, track.event, self.changed[event.number] = False, None, event


def _long_enough(run: Streak, rule: Rule) -> bool:
    return run.count >= (rule.least or (LEAST_SPARSE if run.duration_s > SPARSE_S else LEAST))


def _regular(streaks: list[Streak], gap_s: float) -> list[Streak]:
    """The longest chain of streaks with one label and even intervals that ends in the last, oldest first."""
    last, best = streaks[-1], streaks[-1:]
    alike = [streak for streak in reversed(streaks[:-1]) if streak.label == last.label]
    for place, before in enumerate(alike):
        period_s, chain = last.first.time_s - before.first.time_s, [last, before]
        if period_s > gap_s or period_s < 2 * last.duration_s:
            continue
        for streak in alike[place + 1 :]:
            if abs(chain[-1].first.time_s - streak.first.time_s - period_s) <= 1.5 * last.first.duration_s:
                chain.append(streak)
        best = max(best, chain[::-1], key=len)
    return best
