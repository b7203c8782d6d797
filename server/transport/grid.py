"""The exchange of tasks and replies over Flower's Message API, with nodes that come, go and hang."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Event

from flwr.app import Message, MessageType
from flwr.serverapp import Grid

from common.parallel import in_background
from common.protocol.flower_internals import ErrorCode, NodeInfo
from common.protocol.messages import Reply, Request, Response, Task
from common.protocol.records import pack, unpack

POLL_S = 0.05
TASK_TTL_S = 30 * 24 * 3600  # The paper's schedules can outlast Flower's default of 12 hours.
REASON_LENGTH = 300


@dataclass(frozen=True)
class Flight:
    """A task that a node has been sent."""

    request: Request
    node: NodeInfo
    reply: Future[Message | None]
    dropped: Event

    def lost(self, nodes: dict[int, NodeInfo]) -> bool:
        """Whether the node has gone or restarted without answering."""
        if self.reply.done():
            message = None if self.reply.exception() else self.reply.result()
            return bool(message and message.has_error() and message.error.code == ErrorCode.NODE_UNAVAILABLE)
        node = nodes.get(self.node.node_id)
        return not node or node.last_activated_at != self.node.last_activated_at


@dataclass
class GridExchange:
    """In a deployment, a station is the node whose key was registered under its name, whatever any node claims.

    In a simulation any node serves any station, and at most `at_once` tasks are under way, which bounds memory.
    """

    grid: Grid
    deployed: bool
    at_once: int | None = None
    flights: dict[int, Flight] = field(default_factory=dict)  # by node
    overdue: dict[int, Flight] = field(default_factory=dict)  # Their nodes get nothing new until they stir.
    seen_at: dict[str, float] = field(default_factory=lambda: defaultdict(time.monotonic))
    news: Event = field(default_factory=Event)

    def __call__(self, outbox: deque[Request]) -> Iterator[Response]:
        # Simulated stations queue for a few actors, so their clock starts anew with every answer. Each also times
        # itself, and the doubled limit lets its own word arrive first.
        limit_s = outbox[0][0].scenario.time_limit_s
        allowed_s = limit_s if self.deployed else 2 * limit_s
        deadline = time.monotonic() + allowed_s
        while outbox or self.flights:
            self.news.clear()
            nodes = {node.node_id: node for node in self.grid.get_nodes()}
            self.seen_at.update((node.name, time.monotonic()) for node in nodes.values())
            responses = self._collect(nodes, outbox)
            if responses and not self.deployed:
                deadline = time.monotonic() + allowed_s
            if time.monotonic() < deadline:
                self._dispatch(nodes, outbox)
                responses += [] if self.flights else self._give_up(nodes, outbox)
            else:
                responses += self._time_out(nodes, outbox, limit_s)
            yield from responses
            if not responses:
                self.news.wait(20 * POLL_S)

    def _collect(self, nodes: dict[int, NodeInfo], outbox: deque[Request]) -> list[Response]:
        """The replies that have come. A task that was lost with its node goes back into the outbox."""
        responses = []
        for node, flight in (self.flights | self.overdue).items():
            if (lost := flight.lost(nodes)) or flight.reply.done():
                flight.dropped.set()
                if self.overdue.pop(node, None):
                    continue
                del self.flights[node]
                if lost:
                    outbox.append(flight.request)
                else:
                    responses.append(self._read(flight))
        return responses

    def _dispatch(self, nodes: dict[int, NodeInfo], outbox: deque[Request]) -> None:
        free = [node for key, node in nodes.items() if key not in self.flights and key not in self.overdue]
        for node in free:
            request = next((request for request in outbox if self._serves(node, request[0])), None)
            if request and len(self.flights) != self.at_once:
                outbox.remove(request)
                self.flights[node.node_id] = self._send(request, node)

    def _give_up(self, nodes: dict[int, NodeInfo], outbox: deque[Request]) -> list[Response]:
        """With nothing else under way, only a station that was here a moment ago is worth waiting for."""
        responses = []
        for request in list(outbox):
            task = request[0]
            gone = self.deployed and time.monotonic() - self.seen_at[task.station.name] > task.scenario.link.patience_s
            if gone or any(self._serves(node, task) for node in nodes.values()):
                outbox.remove(request)
                responses.append(self._unsent(task, nodes))
        return responses

    def _time_out(self, nodes: dict[int, NodeInfo], outbox: deque[Request], limit_s: float) -> list[Response]:
        responses = [_failed(f.request[0], f"it did not answer within {limit_s:g} s") for f in self.flights.values()]
        responses += [self._unsent(task, nodes) for task, _ in outbox]
        self.overdue |= self.flights
        self.flights.clear()
        outbox.clear()
        return responses

    def _serves(self, node: NodeInfo, task: Task) -> bool:
        return node.name == task.station.name or not self.deployed

    def _unsent(self, task: Task, nodes: dict[int, NodeInfo]) -> Response:
        connected = any(self._serves(node, task) for node in nodes.values())
        return _failed(task, "it is still busy with an earlier task" if connected else "it is not connected")

    def _send(self, request: Request, node: NodeInfo) -> Flight:
        """Each reply is awaited in a thread of its own, since Flower blocks on one whose upload has stalled."""
        kind = MessageType.EVALUATE if request[0].step == "assess" else MessageType.TRAIN
        sent = list(self.grid.push_messages([Message(pack(*request), node.node_id, kind, ttl=TASK_TTL_S)]))
        dropped = Event()

        def await_reply() -> Message | None:
            while True:
                for message in self.grid.pull_messages(sent):
                    if message.metadata.reply_to_message_id in sent:
                        return message
                if dropped.wait(POLL_S * (10 + len(self.flights) if self.deployed else 1)):
                    return None

        reply = in_background(await_reply)
        reply.add_done_callback(lambda _: self.news.set())
        return Flight(request, node, reply, dropped)

    def _read(self, flight: Flight) -> Response:
        task = flight.request[0]
        try:
            message = flight.reply.result()
            assert message
            if message.has_error():
                return _failed(task, f"it crashed ({str(message.error.reason)[-REASON_LENGTH:]})")
            reply, payload = unpack(message.content, Reply)
        except Exception as error:  # Whatever a node sends, the others go on.
            return _failed(task, f"its reply cannot be read ({error})")
        if reason := reply.failure or (self.deployed and reply.mistake):  # One operator's slip stops nobody else.
            return _failed(task, reason)
        return task, reply, payload


def _failed(task: Task, reason: str) -> Response:
    printable = "".join(letter if letter.isprintable() else " " for letter in reason[: 2 * REASON_LENGTH])
    return task, Reply(failure=printable), []
