from collections import deque
from pathlib import Path
from threading import Event, Timer
from types import SimpleNamespace

import pytest
from flwr.app import Error, Message, RecordDict
from flwr.proto.node_pb2 import NodeInfo
from flwr.supercore.task_identity import TaskIdentity

import server.transport.grid
from common.protocol.messages import Reply, Task
from common.protocol.records import pack, unpack
from common.settings.scenario import Scenario
from server.transport.grid import GridExchange
from station.client import app


@pytest.fixture(autouse=True)
def inside_a_run(monkeypatch):
    monkeypatch.setattr(server.transport.grid, "POLL_S", 0.001)
    for name in ("_run_id", "_task_id", "_node_id"):
        monkeypatch.setattr(TaskIdentity, name, 1)


def echo(message):
    return Message(
        pack(Reply(examples=message.metadata.dst_node_id), unpack(message.content, Task)[1]), reply_to=message
    )


def hang(message):
    return None


class FakeGrid:
    """Nodes 1, 2, ... are registered under the letters of `names`. `habits` says how one answers, if not by `echo`."""

    def __init__(self, names, **habits):
        self.nodes = {name: NodeInfo(node_id=number, name=name) for number, name in enumerate(names, 1)}
        self.names, self.habits, self.sent = names, habits, []

    def get_nodes(self):
        return list(self.nodes.values())

    def get_node_ids(self):
        return [node.node_id for node in self.get_nodes()]

    def push_messages(self, messages):
        [message] = messages
        message.metadata.__dict__["_message_id"] = str(len(self.sent))
        self.sent.append(message)
        return [message.metadata.message_id]

    def pull_messages(self, ids):
        message = self.sent[int(*ids)]
        return filter(None, [self.habits.get(self.names[message.metadata.dst_node_id - 1], echo)(message)])


def tasks(names, **link):
    scenario = Scenario(stations=[{"name": name} for name in names], link={"time_limit_s": 30, "patience_s": 0} | link)
    return [Task(step="learn", station=station, scenario=scenario, run=Path()) for station in scenario.stations]


def ask(exchange, names, **link):
    """By station: the node that answered, or why none did."""
    outbox = deque((task, [task.station.name.encode()]) for task in tasks(names, **link))
    answers = list(exchange(outbox))
    assert len(answers) == len(names)
    assert all(reply.failure or payload == [task.station.name.encode()] for task, reply, payload in answers)
    return {task.station.name: reply.failure or reply.examples for task, reply, _ in answers}


@pytest.mark.parametrize("nodes", ["x", "xy", "stuvwxyz"])
def test_any_number_of_simulated_nodes_serves_all_stations(nodes):
    assert len(set(ask(GridExchange(FakeGrid(nodes), deployed=False), "abcde").values())) == min(len(nodes), 5)


def test_a_deployed_station_is_served_by_its_own_node_or_not_at_all():
    assert ask(GridExchange(FakeGrid("xba"), True), "abc") == {"a": 3, "b": 2, "c": "it is not connected"}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (Error(1, "out of\nmemory"), "it crashed (out of memory)"),
        (RecordDict(), "cannot be read"),
        (pack(Reply.model_construct(threshold=7.0), []), "cannot be read"),
        (pack(Reply(mistake="labels.csv is empty"), []), "labels.csv is empty"),
    ],
)
def test_a_bad_reply_is_that_stations_failure_alone(content, reason):
    got = ask(GridExchange(FakeGrid("ab", a=lambda message: Message(content, reply_to=message)), True), "ab")
    assert reason in got["a"]
    assert got["b"] == 2


def test_a_hung_station_costs_the_time_limit_once_and_returns_when_it_stirs():
    grid = FakeGrid("ab", a=hang)
    exchange = GridExchange(grid, True)
    assert ask(exchange, "ab", time_limit_s=2) == {"a": "it did not answer within 2 s", "b": 2}
    assert ask(exchange, "ab") == {"a": "it is still busy with an earlier task", "b": 2}
    grid.habits.clear()
    exchange.overdue[1].reply.result(10)
    assert ask(exchange, "ab") == {"a": 1, "b": 2}


def test_a_stalled_upload_holds_up_no_other_reply():
    got = ask(GridExchange(FakeGrid("ab", a=lambda _: Event().wait()), True), "ab", time_limit_s=2)
    assert got == {"a": "it did not answer within 2 s", "b": 2}


def test_a_station_that_dies_at_work_is_given_up_before_the_time_limit():
    grid = FakeGrid("ab", a=lambda _: grid.nodes.pop("a", None) and None)
    assert ask(GridExchange(grid, True), "ab") == {"a": "it is not connected", "b": 2}


def test_a_station_whose_key_is_replaced_at_work_gets_its_task_on_the_new_node():
    def replace(_):
        grid.nodes["a"] = NodeInfo(node_id=3, name="a")

    grid = FakeGrid("abc", a=replace)
    del grid.nodes["c"]
    assert ask(GridExchange(grid, True), "ab") == {"a": 3, "b": 2}


def test_a_station_that_is_a_little_late_is_waited_for():
    grid = FakeGrid("ab")
    Timer(0.2, grid.nodes.update, [{"a": grid.nodes.pop("a")}]).start()
    assert ask(GridExchange(grid, True), "ab", patience_s=20) == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("work", "reason"),
    [(lambda *_: Event().wait(5), "did not finish within 0.2 s"), (lambda *_: 1 / 0, "ZeroDivisionError")],
)
def test_a_node_answers_even_if_its_work_hangs_or_crashes(work, reason, monkeypatch):
    monkeypatch.setattr(app, "_serve", work)
    answer = app.handle(Message(pack(*tasks("a", time_limit_s=0.2), []), 1, "train"), SimpleNamespace(node_config={}))
    assert reason in unpack(answer.content, Reply)[0].failure
