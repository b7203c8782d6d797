"""Alerts on their way to one address. Each address has a thread, so it holds up neither the monitor nor the others."""

import logging
import time
from collections import deque
from dataclasses import dataclass
from itertools import islice
from threading import Condition, Thread
from typing import TYPE_CHECKING

from station.alerts.alert import Alert

if TYPE_CHECKING:
    from station.alerts.addresses import Address

log = logging.getLogger(__name__)

MOST_WAITING = 10_000
MOST_AT_ONCE = 100  # in a message for a program
BURST = 10  # messages
PERSON_S, PROGRAM_S = 60.0, 1.0  # between messages, after the burst
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 60.0


@dataclass
class RateLimit:
    """A token bucket, kept as the time at which it will be full again."""

    interval_s: float
    full_at_s: float = 0.0

    def wait_s(self, now_s: float) -> float:
        return max(self.full_at_s - (BURST - 1) * self.interval_s - now_s, 0)

    def spend(self, now_s: float) -> None:
        self.full_at_s = max(self.full_at_s, now_s) + self.interval_s


class Sender:
    """What gathers during an outage, or while the rate limit holds, goes as one message."""

    def __init__(self, address: Address, delivered: int) -> None:
        self.address, self.delivered = address, delivered  # the id of the last alert that has arrived
        self.waiting: deque[Alert] = deque(maxlen=MOST_WAITING)
        self.limit = RateLimit(PROGRAM_S if address.for_programs else PERSON_S)
        self.change, self.closing = Condition(), False
        self.thread = Thread(target=self._work, daemon=True)
        self.thread.start()

    def post(self, alerts: list[Alert]) -> None:
        with self.change:
            self.waiting += (alert for alert in alerts if alert.id > self.delivered)
            self.change.notify()

    def close(self) -> None:
        """What waits gets one more try at once, and then the thread ends."""
        with self.change:
            self.closing = True
            self.change.notify()

    def _work(self) -> None:
        retry_s = 0.0
        while batch := self._next_batch(retry_s or self.limit.wait_s(time.monotonic())):
            last_try = self.closing
            if self.address.send(batch):
                self._strike_off(batch[-1].id)
                self.limit.spend(time.monotonic())
                if retry_s:
                    log.info("%s takes alerts again", self.address.name)
                retry_s = 0
                continue
            if not retry_s:
                log.warning("%s cannot be reached, or refuses: its alerts wait", self.address.name)
            if last_try:
                return
            retry_s = min(2 * retry_s or FIRST_RETRY_S, LAST_RETRY_S)

    def _next_batch(self, pause_s: float) -> list[Alert]:
        with self.change:
            self.change.wait_for(lambda: self.closing, pause_s)
            self.change.wait_for(lambda: self.closing or self.waiting)
            return list(islice(self.waiting, MOST_AT_ONCE if self.address.for_programs else None))

    def _strike_off(self, last_id: int) -> None:
        with self.change:
            self.delivered = last_id
            while self.waiting and self.waiting[0].id <= last_id:
                self.waiting.popleft()
