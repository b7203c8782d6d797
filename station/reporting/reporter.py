"""A station folder's health and changes, as reports for whoever collects them."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from pathlib import Path

from common.errors import InputError, RunError
from common.files import change_mark
from common.protocol import status_report as limits
from common.protocol.status_report import Cursor, ReportedEvent, ReportedReceiver, Status, StatusReport
from station.data.folder import LABELS_FILE
from station.events.event import Event
from station.monitor.database import has_database, open_database
from station.monitor.status import changes_since, read_health
from station.recordings.facts import SETTINGS_FILE, nearest_settings
from station.recordings.finding import walk
from station.review.verdicts import read_verdicts

log = logging.getLogger(__name__)

REREAD_S = 3600.0

Deliver = Callable[[StatusReport], Cursor]


@dataclass
class Reporter:
    folder: Path
    held: Cursor | None = None  # the collector's last receipt
    labels_told: object = None  # the state of the label files when their verdicts were last delivered
    labels_told_at: float = -inf
    tables: list[Path] = field(default_factory=list)
    complaints: set[str] = field(default_factory=set)

    def catch_up(self, deliver: Deliver) -> None:
        """Deliver the status, and all that the collector lacks. If that fails, the next call makes up for it."""
        self.held = self.held or self.check_in(deliver)
        while (status := self._status()).monitor == "found":
            report, is_last = self._next(self.held, status)
            self.held = deliver(report)
            if not report.after or self.held != Cursor(store=report.after.store, revision=report.revision):
                self.labels_told = None  # The collector has lost something.
            elif is_last:
                self._tell_verdicts(self.held, deliver)
                return
        self.held = deliver(StatusReport(status=status))

    def check_in(self, deliver: Deliver) -> Cursor:
        """Deliver the status alone."""
        return deliver(StatusReport(status=self._status()))

    def _next(self, held: Cursor, status: Status) -> tuple[StatusReport, bool]:
        """It is the last if it has room to spare. An event that goes on would always have changed again."""
        with open_database(self.folder) as database:
            store, newest = database.db.execute("SELECT store, revision FROM state").fetchone()
        if store != held.store or newest < held.revision:  # a new store, or one that is back from a backup
            held, self.labels_told = Cursor(store=store), None
        changes = changes_since(self.folder, held.revision, limits.MOST_CHANGES)
        hours = {hour: bits for hour, bits in changes.hours.items() if 0 <= 3600 * hour <= limits.END_OF_TIME_S}
        events = list(self._reported(changes.events))
        report = StatusReport(status=status, after=held, revision=changes.cursor, events=events, hours=hours)
        return report, len(changes.events) + len(changes.hours) < limits.MOST_CHANGES

    def _tell_verdicts(self, held: Cursor, deliver: Deliver) -> None:
        """Finding them opens every recording, so it waits until a file of labels has changed."""
        files = self.folder / LABELS_FILE, self.folder / SETTINGS_FILE, *self.tables
        marks = {file: change_mark(file) for file in files if file.exists()}
        if marks == self.labels_told and time.monotonic() - self.labels_told_at < REREAD_S:
            return
        with open_database(self.folder) as database:
            verdicts = dict(sorted(read_verdicts(self.folder, database).items())[-limits.MOST_VERDICTS :])
        self.tables = [file for file in walk(self.folder) if file.name.lower() == LABELS_FILE]
        if deliver(StatusReport(status=self._status(), after=held, revision=held.revision, verdicts=verdicts)) == held:
            self.labels_told, self.labels_told_at = marks, time.monotonic()

    def _status(self) -> Status:
        status = Status(sent_utc_s=time.time(), position_deg=self._position())
        if not has_database(self.folder):
            return status
        try:
            health = read_health(self.folder)
        except (InputError, RunError) as error:
            self._complain(str(error))
            return status.model_copy(update={"monitor": "unreadable"})
        latest = sorted(health.receivers.items(), key=lambda item: item[1].heard_utc_s)[-limits.MOST_RECEIVERS :]
        receivers = {
            name[: limits.LONGEST_NAME]: ReportedReceiver(**_shared(dict(its), ReportedReceiver))
            for name, its in latest
        }
        return Status(**dict(status) | _shared(dict(health), Status) | {"monitor": "found", "receivers": receivers})

    def _position(self) -> tuple[float, float] | None:
        try:
            return nearest_settings(self.folder).position_deg
        except InputError as error:
            self._complain(f"the position is left out: {error}")
            return None

    def _reported(self, events: list[Event]) -> Iterator[ReportedEvent]:
        """One that the server would refuse must not hold up the rest."""
        for event in events:
            start_utc_s = datetime.fromisoformat(event.start_utc).timestamp() if event.start_utc else None
            if start_utc_s is not None and not 0 <= start_utc_s <= limits.END_OF_TIME_S:
                start_utc_s = None
            own = {"start_utc_s": start_utc_s, "receiver": event.receiver[: limits.LONGEST_NAME]}
            try:
                yield ReportedEvent.parse(_shared(dict(event), ReportedEvent) | own, f"event {event.id}")
            except InputError as error:
                log.warning("%s: not reported: %s", self.folder, error)

    def _complain(self, text: str) -> None:
        if text not in self.complaints:
            self.complaints.add(text)
            log.warning("%s", text)


def _shared(values: Mapping[str, object], kind: type[Status | ReportedEvent | ReportedReceiver]) -> dict:
    """Only what the report names leaves the station, whatever else its store may come to hold."""
    return {name: values[name] for name in kind.model_fields if name in values}
