"""One task's way to a node and its reply's way back, over a link that may lose either.

After a TLS error in a download or an upload, a Flower node drops the message, stays online, and tells nobody.
But a node works through its messages in order: if it answers a probe that was sent after a task, and has not answered
the task, then the task or its reply is lost. The task is sent again under the same ticket, by which the station finds
the reply that it has kept.
"""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event
from uuid import uuid4

from flwr.app import Message, MessageType, RecordDict
from flwr.serverapp import Grid

from common.parallel import in_background
from common.protocol.messages import Payload, Receipt, Request
from common.protocol.records import pack, unpack

log = logging.getLogger(__name__)
TASK_TTL_S = 30 * 24 * 3600  # The paper's schedules can outlast Flower's default of 12 hours.
PROBE_S = 30  # A probe expires when the next is due, so that none pile up behind a long task.
GRACE_S = 15  # Flower looks for the last piece of an upload only every 8 to 12 s.


@dataclass(frozen=True)
class Delivery:
    """It ends when `reply` is set, which may be to an error of the node's, or when it is abandoned."""

    grid: Grid
    request: Request
    node_id: int
    poll_s: Callable[[], float]
    ticket: str = field(default_factory=lambda: uuid4().hex)
    reply: Future[Message] = field(default_factory=Future)
    ended: Event = field(default_factory=Event)

    def start(self, probing: bool) -> None:
        ended = self.ended  # A reference back to us would keep whole models alive.
        self.reply.add_done_callback(lambda _: ended.set())
        attempt = self._send(self.request[1])
        if probing:
            self._in_background(lambda: self._insist(attempt))

    def abandon(self) -> None:
        self.ended.set()

    def _insist(self, attempt: Future[None]) -> None:
        task, payload = self.request
        while True:
            wait([attempt], PROBE_S)
            receipt = self._probe_until_idle()
            wait([attempt], GRACE_S)
            if self.ended.is_set() or not receipt:
                return
            lost = "reply" if receipt.kept else "task"
            log.warning("Station %s: the %s was lost on the way, and is sent again", task.station.name, lost)
            attempt = self._send([] if receipt.kept else payload)

    def _send(self, payload: Payload) -> Future[None]:
        """Each attempt is awaited in a thread of its own, since Flower blocks on a reply whose upload has stalled."""
        task = self.request[0]
        kind = MessageType.EVALUATE if task.step in ("check", "assess") else MessageType.TRAIN
        sent = self._push(pack(task, payload), kind, TASK_TTL_S)

        def receive() -> None:
            if message := self._answer(sent):
                self.reply.set_result(message)

        return self._in_background(receive)

    def _probe_until_idle(self) -> Receipt | None:
        """None if the delivery ends first."""
        while not self.ended.wait(self.poll_s()):
            if self.node_id in self.grid.get_node_ids() and (answer := self._probe()):
                return unpack(answer.content, Receipt)[0] if answer.has_content() else Receipt(kept=False)
        return None

    def _probe(self) -> Message | None:
        sent = self._push(RecordDict(), MessageType.QUERY, PROBE_S)
        answer = in_background(lambda: self._answer(sent, PROBE_S))
        return answer.result() if wait([answer], PROBE_S).done else None

    def _push(self, content: RecordDict, kind: str, ttl_s: float) -> list[str]:
        return list(self.grid.push_messages([Message(content, self.node_id, kind, ttl=ttl_s, group_id=self.ticket)]))

    def _answer(self, sent: list[str], limit_s: float = math.inf) -> Message | None:
        """None if the time or the delivery ends first. Flower does not say when a message has expired."""
        deadline = time.monotonic() + limit_s
        while not (answers := list(self.grid.pull_messages(sent))):
            if self.ended.wait(self.poll_s()) or time.monotonic() > deadline:
                return None
        return answers[0]

    def _in_background(self, work: Callable[[], None]) -> Future[None]:
        """The first result or exception of any thread settles the delivery."""

        def run() -> None:
            with suppress(InvalidStateError):
                try:
                    work()
                except Exception as error:
                    self.reply.set_exception(error)

        return in_background(run)
