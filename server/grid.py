"""The exchange of tasks and replies over Flower's Message API."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import cycle

from flwr.app import Message, MessageType
from flwr.serverapp import Grid

from common.errors import RunError
from common.messages import Members, Reply, Task
from common.wire import pack, pack_members, unpack

POLL_S = 0.05
NODES_TIMEOUT_S = 120
TASK_TTL_S = 30 * 24 * 3600  # The paper's schedules can outlast Flower's default of 12 hours.


def exchange(
    grid: Grid, at_once: int | None, tasks: Sequence[Task], members: Members
) -> Iterator[tuple[Reply, Members]]:
    """Yield the replies in the order of `tasks`, however they arrive.

    A task names its station, so any node can serve it. No node has two, and at most `at_once` are under way,
    which bounds memory.
    """
    nodes, weights = _nodes(grid), pack_members(members)
    waiting: deque[tuple[Task, str]] = deque()
    for task, node in zip(tasks, cycle(nodes)):
        if len(waiting) in (len(nodes), at_once):
            yield _receive(grid, *waiting.popleft())
        kind = MessageType.EVALUATE if task.step == "assess" else MessageType.TRAIN
        [sent] = grid.push_messages([Message(pack(task, weights), node, kind, ttl=TASK_TTL_S)])
        waiting.append((task, sent))
    while waiting:
        yield _receive(grid, *waiting.popleft())


def _nodes(grid: Grid) -> list[int]:
    """Nodes may still be registering when the ServerApp starts, so wait until their number stands still."""
    deadline = time.monotonic() + NODES_TIMEOUT_S
    nodes: list[int] = []
    while time.monotonic() < deadline:
        before, nodes = nodes, sorted(grid.get_node_ids())
        if nodes and nodes == before:
            return nodes
        time.sleep(POLL_S)
    raise RunError(f"no Flower node joined within {NODES_TIMEOUT_S} s")


def _receive(grid: Grid, task: Task, sent: str) -> tuple[Reply, Members]:
    while not (arrived := list(grid.pull_messages([sent]))):
        time.sleep(POLL_S)
    [message] = arrived
    if message.has_error():
        raise RunError(f"station {task.station.name} failed in step '{task.step}': {message.error.reason}")
    try:
        return unpack(message.content, Reply)
    except (KeyError, ValueError) as error:
        raise RunError(f"station {task.station.name} sent a reply that cannot be read: {error}") from None
