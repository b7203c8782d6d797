"""The exchange of tasks and replies over Flower's Message API, with nodes that come, go and hang."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Event

from flwr.serverapp import Grid

from common.protocol.flower_internals import NodeInfo
from common.protocol.messages import Reply, Request, Response, Task
from common.protocol.records import unpack
from server.transport.delivery import Delivery

POLL_S = 0.05
REASON_LENGTH = 300


@dataclass
class GridExchange:
    """In a deployment, a station is the node whose key was registered under its name, whatever any node claims.

    In a simulation any node serves any station, and at most `at_once` tasks are under way, which bounds memory.
    """

    grid: Grid
    deployed: bool
    at_once: int | None = None
    under_way: dict[int, Delivery] = field(default_factory=dict)  # by node
    overdue: dict[int, Delivery] = field(default_factory=dict)  # Their nodes get nothing new until they stir.
    seen_at: dict[str, float] = field(default_factory=lambda: defaultdict(time.monotonic))
    news: Event = field(default_factory=Event)

    def __call__(self, outbox: deque[Request]) -> Iterator[Response]:
        # Simulated stations queue for a few actors, so their clock starts anew with every answer. Each also times
        # itself, and the doubled limit lets its own word arrive first.
        limit_s = outbox[0][0].scenario.time_limit_s
        allowed_s = limit_s if self.deployed else 2 * limit_s
        deadline = time.monotonic() + allowed_s
        while outbox or self.under_way:
            self.news.clear()
            nodes = {node.node_id: node for node in self.grid.get_nodes()}
            self.seen_at.update((node.name, time.monotonic()) for node in nodes.values())
            responses = self._collect(nodes, outbox)
            if responses and not self.deployed:
                deadline = time.monotonic() + allowed_s
            if time.monotonic() < deadline:
                self._dispatch(nodes, outbox)
                responses += [] if self.under_way.keys() & nodes else self._give_up(nodes, outbox)
            else:
                responses += self._time_out(nodes, outbox, limit_s)
            yield from responses
            if not responses:
                self.news.wait(20 * POLL_S)

    def _collect(self, nodes: dict[int, NodeInfo], outbox: deque[Request]) -> list[Response]:
        """The replies that have come. A task whose node is gone for good goes back into the outbox."""
        for node, delivery in list(self.overdue.items()):
            if delivery.reply.done() or node not in nodes:
                self.overdue.pop(node).abandon()
        responses = []
        for node, delivery in list(self.under_way.items()):
            if delivery.reply.done():
                responses.append(self._read(self.under_way.pop(node)))
            elif node not in nodes and self._connected(delivery.request[0], nodes):  # Another has taken its place.
                self.under_way.pop(node).abandon()
                outbox.append(delivery.request)
        return responses

    def _dispatch(self, nodes: dict[int, NodeInfo], outbox: deque[Request]) -> None:
        free = [node for key, node in nodes.items() if key not in self.under_way and key not in self.overdue]
        for node in free:
            request = next((request for request in outbox if self._serves(node, request[0])), None)
            if request and len(self.under_way) != self.at_once:
                outbox.remove(request)
                self.under_way[node.node_id] = self._send(request, node)

    def _give_up(self, nodes: dict[int, NodeInfo], outbox: deque[Request]) -> list[Response]:
        """With nothing else under way, only a station that was here a moment ago is worth waiting for."""
        responses = []
        for node, delivery in list(self.under_way.items()):
            if self._gone(delivery.request[0]):
                self.under_way.pop(node).abandon()
                outbox.append(delivery.request)
        for request in list(outbox):
            if self._gone(task := request[0]) or self._connected(task, nodes):
                outbox.remove(request)
                responses.append(self._unsent(task, nodes))
        return responses

    def _time_out(self, nodes: dict[int, NodeInfo], outbox: deque[Request], limit_s: float) -> list[Response]:
        reason = f"it did not answer within {limit_s:g} s"
        responses = [_failed(delivery.request[0], reason) for delivery in self.under_way.values()]
        responses += [self._unsent(task, nodes) for task, _ in outbox]
        self.overdue |= self.under_way
        self.under_way.clear()
        outbox.clear()
        return responses

    def _serves(self, node: NodeInfo, task: Task) -> bool:
        return node.name == task.station.name or not self.deployed

    def _connected(self, task: Task, nodes: dict[int, NodeInfo]) -> bool:
        return any(self._serves(node, task) for node in nodes.values())

    def _gone(self, task: Task) -> bool:
        return self.deployed and time.monotonic() - self.seen_at[task.station.name] > task.scenario.link.patience_s

    def _unsent(self, task: Task, nodes: dict[int, NodeInfo]) -> Response:
        connected = self._connected(task, nodes)
        return _failed(task, "it is still busy with an earlier task" if connected else "it is not connected")

    def _send(self, request: Request, node: NodeInfo) -> Delivery:
        delivery = Delivery(self.grid, request, node.node_id, self._poll_s)
        delivery.reply.add_done_callback(lambda _: self.news.set())
        delivery.start(probing=self.deployed)
        return delivery

    def _poll_s(self) -> float:
        return POLL_S * (10 + len(self.under_way) if self.deployed else 1)

    def _read(self, delivery: Delivery) -> Response:
        task = delivery.request[0]
        try:
            message = delivery.reply.result()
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
