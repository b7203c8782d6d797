"""One word for how each station is doing. Silence is never taken for good news."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from common.protocol.status_report import Status

OK, REMOVED = "ok", "removed"
LATE_S = 60.0  # Stations report, and monitors save, every 10 s.


@dataclass(frozen=True)
class StationHealth:
    name: str
    number: int = 0  # in the store, from 1
    state: str = "never reported"
    detail: str = "is its service running, with send_events = true?"
    status: Status | None = None


def network_health(db: sqlite3.Connection, expected: Iterable[str], now_utc_s: float) -> list[StationHealth]:
    """Those in trouble come first."""
    stations = {name: StationHealth(name) for name in expected}
    for name, number, received_utc_s, text in db.execute("SELECT name, number, received_utc_s, status FROM stations"):
        status = Status.model_validate_json(text)
        verdict = judge(status, received_utc_s, now_utc_s) if name in stations else (REMOVED, "its key is not admitted")
        stations[name] = StationHealth(name, number, *verdict, status)
    return sorted(stations.values(), key=lambda each: (each.state == REMOVED, each.state == OK, each.name))


def judge(status: Status, received_utc_s: float, now_utc_s: float) -> tuple[str, str]:
    """Every age is a difference on one clock, so that a station's wrong clock hides nothing."""
    if (age_s := now_utc_s - received_utc_s) > LATE_S:
        return "unreachable", f"no report for {lasting(age_s)}"
    if status.monitor == "unreadable":
        return "unreadable", "its events.sqlite cannot be read"
    if status.updated_utc_s is None:
        return "no monitor", "none has saved its health in the folder"
    if (idle_s := status.sent_utc_s - status.updated_utc_s) > LATE_S:
        return "stopped", f"its monitor has saved nothing for {lasting(idle_s)}"
    for name, receiver in sorted(status.receivers.items(), key=lambda item: item[1].state):
        if receiver.state == "dead":
            return "dead", f"{name} gives only zeros or unusable samples"
        if receiver.state == "silent":
            return "silent", f"nothing from {name} for {lasting(status.sent_utc_s - receiver.heard_utc_s)}"
    if not status.receivers:
        return "silent" if status.never_heard else "waiting", "no receiver has been heard"
    if abs(ahead_s := status.sent_utc_s - received_utc_s) > LATE_S:
        return "wrong clock", f"it is {lasting(abs(ahead_s))} {'ahead' if ahead_s > 0 else 'behind'}"
    return OK, "; ".join(status.receivers)


def lasting(seconds: float) -> str:
    for unit, unit_s in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:,.0f} {unit}"
    return f"{seconds:.0f} s"
