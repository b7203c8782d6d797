from pathlib import Path

import numpy as np
import pytest
from flwr.app import Error, Message
from flwr.supercore.task_identity import TaskIdentity

from common.errors import RunError
from common.messages import Reply, Task
from common.scenario import Scenario
from common.wire import pack, pack_members, unpack
from server.grid import exchange

SCENARIO = Scenario(stations=[{"name": str(number)} for number in range(5)])
TASKS = [Task(step="learn", station=station, scenario=SCENARIO, run=Path()) for station in SCENARIO.stations]


@pytest.fixture(autouse=True)
def inside_a_run(monkeypatch):
    for name in ("_run_id", "_task_id", "_node_id"):
        monkeypatch.setattr(TaskIdentity, name, 1)


class LastFirstGrid:
    """Nodes that finish in the reverse of the order in which they were asked."""

    def __init__(self, nodes, answer):
        self.nodes, self.answer, self.sent, self.busy, self.done = nodes, answer, [], [], set()

    def get_node_ids(self):
        return range(1, self.nodes + 1)

    def push_messages(self, messages):
        self.busy.append(str(len(self.sent)))
        self.sent += messages
        return self.busy[-1:]

    def pull_messages(self, ids):
        self.done.update(self.busy[-1:])
        del self.busy[-1:]
        return [self.answer(self.sent[int(one)]) for one in ids if one in self.done]


def add_own_number(message):
    task, members = unpack(message.content, Task)
    number = int(task.station.name)
    return Message(pack(Reply(examples=number), pack_members([members[0] + number])), reply_to=message)


@pytest.mark.parametrize("nodes", [1, 2, 8])
def test_replies_come_in_the_order_of_the_tasks_on_any_number_of_nodes(nodes):
    grid = LastFirstGrid(nodes, add_own_number)
    replies = list(exchange(grid, None, TASKS, [np.zeros(1, np.float32)]))
    assert [(reply.examples, members[0][0]) for reply, members in replies] == [(n, n) for n in range(5)]
    assert len({message.metadata.dst_node_id for message in grid.sent}) == min(nodes, 5)


def test_a_crash_names_the_station():
    grid = LastFirstGrid(2, lambda message: Message(Error(1, "out of memory"), reply_to=message))
    with pytest.raises(RunError, match=r"station 0 failed .* out of memory"):
        list(exchange(grid, None, TASKS, []))
