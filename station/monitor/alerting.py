"""A monitor's alerts: numbered, kept in its store, and handed to whoever has asked for them."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from common.classes import CHANGE
from station.alerts.alert import Alert, AlertKind
from station.alerts.sender import Sender
from station.events.event import Event
from station.events.export import describe, printable
from station.monitor.database import Database
from station.recordings.clock import utc_text

if TYPE_CHECKING:
    from station.alerts.addresses import Address

log = logging.getLogger(__name__)

FAREWELL_S = 5.0  # A monitor that stops gives its last alerts this long.


@dataclass(frozen=True)
class Outlets:
    """Who is told. By default, nobody."""

    addresses: Sequence[Address] = ()
    on_alert: Callable[[Alert], None] | None = None
    metrics_port: int | None = None


@dataclass
class Alerting:
    station: str
    on_alert: Callable[[Alert], None] | None
    senders: list[Sender]
    raised: int  # the last id
    published: int
    unsaved: list[Alert] = field(default_factory=list)

    @classmethod
    def resume(cls, database: Database, station: str | None, outlets: Outlets) -> Alerting:
        """An address gets what it had missed when the monitor stopped. A new one gets only what is new."""
        last, delivered = database.last_alert(), database.delivered()
        senders = [Sender(address, delivered.get(address.key, last)) for address in outlets.addresses]
        for sender in senders:
            sender.post(database.alerts(after=sender.delivered))
        return cls(station or _name_of(database.home.parent), outlets.on_alert, senders, last, last)

    def add(self, kind: AlertKind, receiver: str | None, text: str, event: Event | None = None) -> None:
        self.raised += 1
        about = {"station": self.station, "receiver": receiver, "text": printable(text), "event": event}
        self.unsaved.append(Alert(kind=kind, id=self.raised, utc=utc_text(time.time()), **about))

    def add_event(self, event: Event, was_ongoing: bool | None) -> None:
        """`was_ongoing` is None for an event that is new. One that has begun may turn out to be a change."""
        if was_ongoing is None and event.label != CHANGE:
            self.add("began", event.receiver, f"begun: {describe(event)}", event)
        if event.ongoing or was_ongoing is False:
            return
        if event.label == CHANGE:
            text = f"the receiver '{event.receiver}' has changed for good: {describe(event)}"
            self.add("changed", event.receiver, text, event)
        else:
            self.add("ended", event.receiver, f"ended: {describe(event)}", event)

    def publish(self) -> None:
        """Each alert once, saved or not."""
        alerts, self.published = [each for each in self.unsaved if each.id > self.published], self.raised
        for sender in self.senders if alerts else ():
            sender.post(alerts)
        for alert in alerts:
            if not (event := alert.event):
                log.warning("%s", alert.text)
            elif alert.kind == "began" and event.ongoing:
                log.warning("event %d has begun: %s in %s", event.id, event.label, printable(event.file))
            if self.on_alert:
                self.on_alert(alert)

    def delivered(self) -> dict[str, int]:
        return {sender.address.key: sender.delivered for sender in self.senders}

    def close(self) -> None:
        deadline_s = time.monotonic() + FAREWELL_S
        for sender in self.senders:
            sender.close()
        for sender in self.senders:
            sender.thread.join(max(deadline_s - time.monotonic(), 0))
            if sender.waiting:
                log.warning("%s: %d alerts wait for the next start", sender.address.name, len(sender.waiting))


def _name_of(folder: Path) -> str:
    return printable(folder.resolve().name)
