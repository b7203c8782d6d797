"""All that the page and the summary say about one period."""

import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from common.classes import CHANGE, NONE, suggestion
from common.errors import InputError
from common.pages.period import Period
from common.protocol.status_report import ReportedEvent
from server.network.columns import NO_CLOCK, Columns
from server.network.counts import MOST_CLASSES, WEEK_S, Bins, Counts, ranked
from server.network.health import StationHealth, network_health
from server.network.linking.devices import Device
from server.network.linking.links import link
from server.network.positions import Position
from server.network.store import open_store

MOST_LINKED = 3000
MOST_LISTED = 50


class Question(NamedTuple):
    period: Period = Period()  # by default the last week in which anything was observed
    station: str | None = None
    label: str | None = None


class Listed(NamedTuple):
    station: str
    event: ReportedEvent
    reviewed_as: str | None


@dataclass(frozen=True)
class StationRow:
    health: StationHealth
    by_class: dict[str, int]  # passes
    harmless: int  # events that people have labelled `none`
    changes: int
    passes: np.ndarray  # for each bin
    observed_h: np.ndarray  # for each bin

    @property
    def passes_a_day(self) -> float | None:
        """In 24 hours of observing."""
        return 24 * self.passes.sum() / hours if (hours := self.observed_h.sum()) >= 1 else None


@dataclass(frozen=True)
class Overview:
    question: Question
    zone: tzinfo
    made_utc_s: float
    since_utc_s: float
    until_utc_s: float
    bins: Bins
    stations: list[StationRow]
    by_class: dict[str, np.ndarray]  # passes for each bin, the commonest class first
    positions: dict[str, Position]
    devices: list[Device]
    linked_since_utc_s: float | None  # if earlier passes were too many to link
    latest: list[Listed]
    without_clock: int
    all_health: list[StationHealth]  # whichever station was asked for
    all_classes: list[str]

    @cached_property
    def period_h(self) -> float:
        return (self.until_utc_s - self.since_utc_s) / 3600


@dataclass
class Network:
    """`expected` is called before each look at the store, and names the stations that should be reporting."""

    store: Path
    expected: Callable[[], Iterable[str]]
    zone: tzinfo = UTC
    columns: Columns = field(default_factory=Columns)
    one_at_a_time: Lock = field(default_factory=Lock)

    def overview(self, question: Question = Question()) -> Overview:  # noqa: B008 (frozen)
        with self.one_at_a_time:
            expected = list(self.expected())
            with open_store(self.store) as db:
                db.execute("BEGIN")
                self.columns = self.columns.following(db)
                return self._overview(db, network_health(db, expected, time.time()), question)

    def _overview(self, db: sqlite3.Connection, stations: list[StationHealth], question: Question) -> Overview:
        columns, now_utc_s, names = self.columns, time.time(), {each.number: each.name for each in stations}
        chosen = [each for each in stations if question.station in (None, each.name)]
        if question.station and not chosen:
            raise InputError(f"no station '{question.station}': {suggestion(question.station, names.values())}")
        ends = self._ends(question.period, now_utc_s)
        events, bins, rows = columns.events_in(*ends), Bins.over(*ends, self.zone), max(names, default=0) + 1
        is_harmless, is_change = (events["label"] == columns.labels[name] for name in (NONE, CHANGE))
        is_pass, labels = ~(is_harmless | is_change), list(columns.labels)
        is_asked = np.isin(events["station"], [each.number for each in chosen])
        if question.label:
            is_asked &= events["label"] == columns.labels.get(question.label, -1)
        counts = Counts.of(events[is_pass & is_asked], columns.hours_in(*ends), labels, bins, rows)
        harmless, changes = (np.bincount(events["station"][its], minlength=rows) for its in (is_harmless, is_change))

        def row(health: StationHealth) -> StationRow:
            n = health.number
            by_class = dict(zip(counts.classes, counts.station_class[n], strict=True))
            return StationRow(health, by_class, harmless[n], changes[n], counts.station_time[n], counts.observed_h[n])

        positions = {each.name: place for each in stations if each.status and (place := each.status.position_deg)}
        linked = _newest(events, is_pass, MOST_LINKED)
        devices = link(((each.station, each.event) for each in _fetch(db, linked, names)), positions)
        return Overview(
            question,
            self.zone,
            now_utc_s,
            *ends,
            bins,
            stations=list(map(row, chosen)),
            by_class=dict(zip(counts.classes, counts.class_time, strict=True)),
            positions=positions,
            devices=[device for device in devices if _concerns(device, question)],
            linked_since_utc_s=linked["utc_s"][-1] if len(linked) < is_pass.sum() else None,
            latest=_fetch(db, _newest(events, is_asked, MOST_LISTED), names),
            without_clock=int((columns.events["utc_s"] == NO_CLOCK).sum()),
            all_health=stations,
            all_classes=ranked(labels, columns.events["label"])[0][:MOST_CLASSES],
        )

    def _ends(self, period: Period, now_utc_s: float) -> tuple[float, float]:
        since_s, until_s = period
        if until_s is None:
            until_s = self.columns.newest_utc_s(now_utc_s) if since_s is None else now_utc_s
        if since_s is not None and since_s >= until_s:
            raise InputError("since lies in the future: give an earlier time, or an until as well")
        return until_s - WEEK_S if since_s is None else since_s, until_s


def _newest(events: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """The newest first."""
    places = np.flatnonzero(among)
    if len(places) > count:
        places = places[np.argpartition(-events["utc_s"][places], count)[:count]]
    return events[places[np.argsort(-events["utc_s"][places], kind="stable")]]


def _fetch(db: sqlite3.Connection, events: np.ndarray, names: dict[int, str]) -> list[Listed]:
    fields = list(ReportedEvent.model_fields)
    query = f"SELECT station, reviewed_as, {', '.join(fields)} FROM events WHERE row = ?"
    rows = (db.execute(query, [row]).fetchone() for row in events["row"].tolist())
    return [
        Listed(names[n], ReportedEvent(**dict(zip(fields, rest, strict=True))), verdict) for n, verdict, *rest in rows
    ]


def _concerns(device: Device, question: Question) -> bool:
    """All stations' passes are linked, and only then is one station's share picked out."""
    passed = question.station is None or any(question.station in journey.route for journey in device.journeys)
    return passed and question.label in (None, device.signature.label)
