"""Which snapshots are kept: whole passes, doubtful ones, and quiet sky from all hours.

A snapshot waits until it is known whether an event lies near it.
"""

import logging
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from pathlib import Path

import numpy as np

from common.classes import CHANGE, NONE
from common.errors import InputError
from station.data.heard import HEARD, Eras, Sort, TimedClip
from station.events.event import Event
from station.events.pipeline import DOUBTFUL
from station.events.source import Item
from station.inference.classifier import Decision
from station.monitor.keeping.budget import BLOCK_BYTES, WEEK_S, Budget
from station.recordings.clip import Clip

log = logging.getLogger(__name__)

STEP_S = 0.5
MARGIN_S = 8  # of a pass, before its first detection and after its last
WAIT_S = 40  # A jammer that pauses is recognised after three gaps.
PASS_SNAPSHOTS, BATCH_SNAPSHOTS = 48, 16
BATCH_S = 3 * 3600
USUAL_PAUSE_S = 300  # between two quiet snapshots, or two doubtful ones


@dataclass(slots=True)
class Pick:
    utc_s: float
    decision: Decision
    held: Item | Clip | None

    def clip(self) -> Clip | None:
        """From now on it needs neither its file nor its stretch of the stream."""
        if isinstance(self.held, tuple):
            try:
                self.held = Clip.of(self.held[0].recording, self.held[1])
            except InputError:
                self.held = None
        return self.held


@dataclass(slots=True)
class Step:
    """Of STEP_S of snapshots: the first, which no answer has chosen, and the one most likely to be jammed."""

    first: Pick
    likeliest: Pick


@dataclass
class Stay:
    """An event's time, and those of its snapshots that have stopped waiting."""

    start_utc_s: float
    end_utc_s: float = inf
    picks: list[Pick] = field(default_factory=list)

    def is_near(self, step: Step) -> bool:
        return self.start_utc_s - MARGIN_S <= step.first.utc_s <= self.end_utc_s + MARGIN_S

    def pick(self, step: Step) -> Pick:
        """A brief jammer may fall between two first snapshots."""
        within = self.start_utc_s - 1e-3 <= step.likeliest.utc_s <= self.end_utc_s
        return step.likeliest if within and step.first.decision.label == NONE else step.first


@dataclass
class Trail:
    """One receiver's recent past."""

    waiting: deque[Step] = field(default_factory=deque)
    ongoing: dict[int, Stay] = field(default_factory=dict)  # by event
    ended: list[Stay] = field(default_factory=list)
    batches: dict[Sort, list[Pick]] = field(default_factory=lambda: defaultdict(list))
    last_utc_s: dict[Sort, float] = field(default_factory=dict)


class Keeper:
    """Whatever goes wrong here costs snapshots of the sample, and never an event."""

    def __init__(self, folder: Path, budget_mb: float) -> None:
        self.folder, self.budget, self.eras = folder, Budget.resume(folder, 1e6 * budget_mb), Eras.load(folder)
        self.trails: dict[str, Trail] = defaultdict(Trail)
        self.complaint = ""

    def hear(self, items: Sequence[Item], decisions: Sequence[Decision]) -> None:
        for item, decision in zip(items, decisions, strict=True):
            if (utc_s := item[0].time_of(item[1])[0]) is None:
                continue
            if (receiver := item[1].receiver) not in self.eras.began_utc_s:
                self._begin_era(receiver, utc_s)
            waiting = self.trails[receiver].waiting
            if not waiting or waiting[-1].first.utc_s // STEP_S != utc_s // STEP_S:
                waiting.append(Step(pick := Pick(utc_s, decision, item), pick))
            elif decision.interference > waiting[-1].likeliest.decision.interference:
                waiting[-1].likeliest = Pick(utc_s, decision, item)

    def settle(self, events: Iterable[Event]) -> None:
        """Given the events that have begun, grown or ended with what was last heard."""
        for event in events:
            if event.start_utc:
                self._follow(event, datetime.fromisoformat(event.start_utc).timestamp())
        for receiver, trail in self.trails.items():
            waiting = trail.waiting
            while len(waiting) > 2 and not 0 <= waiting[-1].first.utc_s - waiting[0].first.utc_s <= WAIT_S:
                self._place(receiver, waiting.popleft())
            trail.ended = [stay for stay in trail.ended if any(map(stay.is_near, waiting))]
            for stay in trail.ongoing.values():
                stay.picks = thinned(stay.picks, 2 * PASS_SNAPSHOTS)
            held = [pick for step in waiting for pick in (step.first, step.likeliest)]
            for pick in (*held, *(pick for stay in trail.ongoing.values() for pick in stay.picks)):
                pick.clip()

    def close(self) -> None:
        for receiver, trail in self.trails.items():
            while trail.waiting:
                self._place(receiver, trail.waiting.popleft())
            for stay in trail.ongoing.values():
                self._save("passes", receiver, stay.picks)
            for sort, batch in trail.batches.items():
                self._save(sort, receiver, batch)
        self.trails.clear()

    def _follow(self, event: Event, start_utc_s: float) -> None:
        trail = self.trails[event.receiver]
        stay = trail.ongoing.setdefault(event.id, Stay(start_utc_s))
        if event.ongoing:
            return
        stay.end_utc_s = start_utc_s + event.duration_s
        trail.ended.append(trail.ongoing.pop(event.id))
        if event.label == CHANGE:
            self._begin_era(event.receiver, start_utc_s)
        else:
            self._save("passes", event.receiver, [*stay.picks, *map(stay.pick, filter(stay.is_near, trail.waiting))])

    def _place(self, receiver: str, step: Step) -> None:
        trail = self.trails[receiver]
        if near := [stay for stay in (*trail.ongoing.values(), *trail.ended) if stay.is_near(step)]:
            for stay in near:
                stay.picks.append(stay.pick(step))
            return
        is_taken = self._offer("quiet", receiver, step.first) and step.first is step.likeliest
        if not is_taken and step.likeliest.decision.interference > 0.5 - DOUBTFUL:
            self._offer("doubtful", receiver, step.likeliest)

    def _offer(self, sort: Sort, receiver: str, pick: Pick) -> bool:
        """It is taken if its time has come: soon while an era is young, and never faster than a week has room for."""
        trail = self.trails[receiver]
        if sort not in trail.last_utc_s:
            trail.last_utc_s[sort] = self.budget.latest_utc_s(sort, receiver)
        since_s, age_s = (abs(pick.utc_s - at) for at in (trail.last_utc_s[sort], self.eras.began_utc_s[receiver][-1]))
        if since_s < min(age_s / BATCH_SNAPSHOTS, USUAL_PAUSE_S) or not (clip := pick.clip()):
            return False
        room = self.budget.share_bytes(sort) / len(self.trails) / (len(clip.data) + BLOCK_BYTES)  # in snapshots
        if since_s < min(age_s / BATCH_SNAPSHOTS, WEEK_S / room):
            return False
        trail.last_utc_s[sort], batch = pick.utc_s, trail.batches[sort]
        batch.append(pick)
        if len(batch) >= min(BATCH_SNAPSHOTS, room / 8) or not 0 <= pick.utc_s - batch[0].utc_s < BATCH_S:
            self._save(sort, receiver, trail.batches.pop(sort))
        return True

    def _save(self, sort: Sort, receiver: str, picks: Sequence[Pick]) -> None:
        clips = [TimedClip(pick.utc_s, clip) for pick in thinned(picks, PASS_SNAPSHOTS) if (clip := pick.clip())]
        if clips:
            last = clips[-1].clip
            room = int(self.budget.share_bytes(sort) / 2 / (len(last.data) + BLOCK_BYTES))
            alike = [each for each in clips if each.clip.format == last.format]
            with self._despite_faults():
                self.budget.add(sort, receiver, thinned(alike, max(room, 1)))

    def _begin_era(self, receiver: str, utc_s: float) -> None:
        self.eras.begin(receiver, utc_s)
        with self._despite_faults():
            self.eras.save(self.folder)

    @contextmanager
    def _despite_faults(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            if (complaint := getattr(error, "strerror", None) or str(error)) != self.complaint:
                log.warning("nothing more is kept in %s for now: %s", self.folder / HEARD, complaint)
            self.complaint = complaint


def thinned[Timed: (Pick, TimedClip)](snapshots: Sequence[Timed], most: int) -> list[Timed]:
    """In order of time, and as evenly spread over it as they allow."""
    ordered = sorted(snapshots, key=lambda each: each.utc_s)
    if len(ordered) <= most:
        return ordered
    times_s = np.array([each.utc_s for each in ordered])
    wanted_s = np.linspace(times_s[0], times_s[-1], most)
    return [ordered[place] for place in np.unique(np.abs(times_s - wanted_s[:, None]).argmin(axis=1))]
