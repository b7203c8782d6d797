"""How a station and each of its receivers are doing, so that a dead mast does not pass for a quiet road."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from statistics import median_low
from typing import Literal

from pydantic import BaseModel

from station.alerts.alert import AlertKind

DEAD_S = 10.0
SILENCE_S = 20.0
PATIENCE = 2.5  # A recorder is silent after this many of its usual pauses.
FIRST_FILE_S = 900.0  # The wait for a recorder whose pace is not yet known.
FORGOTTEN_S = 30 * 86400.0

ReceiverState = Literal["ok", "silent", "dead"]
News = tuple[AlertKind, str | None, str]  # with the receiver and a sentence


class ReceiverHealth(BaseModel):
    state: ReceiverState = "ok"
    heard_utc_s: float  # when its last snapshot came, good or bad
    answered: int = 0
    skipped: int = 0
    level_db: float | None = None  # dBFS


class Health(BaseModel):
    """As of `updated_utc_s`. A monitor renews it every 10 s at least, so an old one means that none is running."""

    format_version: Literal[1] = 1
    station: str | None = None
    model: str | None = None
    updated_utc_s: float | None = None
    never_heard: bool = False  # No receiver at all has come in the time allowed.
    receivers: dict[str, ReceiverHealth] = {}


@dataclass
class Pace:
    """The pauses that are usual between one receiver's deliveries."""

    latest_s: deque[float] = field(default_factory=lambda: deque(maxlen=5))
    long_s: float = 0.0  # the last pause that was longer than the least allowed
    recurring_s: float = 0.0
    since_long_s: float = 0.0

    def note(self, pause_s: float) -> None:
        """A recorder may write in bursts. One long pause is an outage, but two in a row are its habit."""
        self.latest_s.append(pause_s)
        if pause_s > SILENCE_S / PATIENCE:
            self.recurring_s = min(pause_s, self.long_s)
            self.long_s, self.since_long_s = pause_s, 0
        else:
            self.since_long_s += pause_s
            if self.since_long_s > self.long_s:
                self.long_s = self.recurring_s = 0

    @property
    def allowed_s(self) -> float:
        if not self.latest_s:
            return FIRST_FILE_S
        return max(PATIENCE * max(median_low(self.latest_s), self.recurring_s), SILENCE_S)


@dataclass
class Watchdog:
    """Keeps `health` up to date. Times are of a monotonic clock, since a mast's UTC may jump."""

    health: Health
    began_s: float
    silence_s: float | None = None  # None goes by each receiver's own pace.
    heard_s: dict[str, float] = field(default_factory=dict)
    failing_since_s: dict[str, float] = field(default_factory=dict)
    paces: dict[str, Pace] = field(default_factory=lambda: defaultdict(Pace))
    behind: bool = False  # While a backlog is worked off, pauses say nothing about a recorder.

    def hear(self, came: Mapping[str, int], answered: Counter[str], now_s: float, utc_s: float) -> Iterator[News]:
        """Of the snapshots that `came` from each receiver, so many were `answered`."""
        for name, count in came.items():
            receiver = self.health.receivers.setdefault(name, ReceiverHealth(heard_utc_s=utc_s))
            if name in self.heard_s and not self.behind:
                self.paces[name].note(now_s - self.heard_s[name])
            self.heard_s[name], receiver.heard_utc_s = now_s, utc_s
            receiver.answered += answered[name]
            receiver.skipped += count - answered[name]
            if not answered[name]:
                self.failing_since_s.setdefault(name, now_s)
                continue
            self.failing_since_s.pop(name, None)
            if receiver.state != "ok" or self.health.never_heard:
                receiver.state, self.health.never_heard = "ok", False
                yield "recovered", name, f"the receiver '{name}' is working again"
        for name, receiver in list(self.health.receivers.items()) if came else ():
            if receiver.state == "silent" and utc_s - receiver.heard_utc_s > FORGOTTEN_S:
                del self.health.receivers[name]

    def drop(self, count: int) -> None:
        """Snapshots that were never seen count for the receiver that was heard last."""
        if count and self.health.receivers:
            max(self.health.receivers.values(), key=lambda each: each.heard_utc_s).skipped += count

    def check(self, now_s: float, behind: bool = False) -> Iterator[News]:
        self.behind = behind
        for name, receiver in self.health.receivers.items():
            quiet_s = now_s - self.heard_s.get(name, self.began_s)
            if quiet_s > (self.silence_s or self.paces[name].allowed_s) and not behind:
                yield from self._silence(name, f"nothing has come for {quiet_s:,.0f} s")
            elif now_s - self.failing_since_s.get(name, inf) >= DEAD_S and receiver.state != "dead":
                receiver.state = "dead"
                yield "dead", name, f"the receiver '{name}' is dead: it gives only zeros or unusable samples"
        if not self.health.receivers and now_s - self.began_s > (self.silence_s or FIRST_FILE_S):
            yield from self.give_up(f"nothing has come for {now_s - self.began_s:,.0f} s")

    def restart(self, now_s: float) -> None:
        """The monitor has not been listening, which is no receiver's fault."""
        self.began_s, self.heard_s = now_s, {}

    def give_up(self, cause: str) -> Iterator[News]:
        """Every receiver is silent."""
        for name in self.health.receivers:
            yield from self._silence(name, cause)
        if not (self.health.receivers or self.health.never_heard):
            self.health.never_heard = True
            yield "silent", None, f"no receiver has been heard: {cause}"

    def _silence(self, name: str, cause: str) -> Iterator[News]:
        self.failing_since_s.pop(name, None)
        if (receiver := self.health.receivers[name]).state != "silent":
            receiver.state = "silent"
            yield "silent", name, f"the receiver '{name}' is silent: {cause}"
