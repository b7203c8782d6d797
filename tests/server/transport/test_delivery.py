"""The real ClientApp behind a SuperLink of Flower's habits, whose link loses what it is told to."""

from collections import deque
from pathlib import Path
from queue import SimpleQueue
from threading import Event, active_count
from types import SimpleNamespace
from uuid import uuid4

import pytest
from flwr.proto.node_pb2 import NodeInfo
from flwr.supercore.task_identity import TaskIdentity

from common.parallel import in_background
from common.protocol.messages import Reply, Task
from common.protocol.records import unpack
from common.settings.scenario import Scenario
from server.transport import delivery, grid
from station.client import app
from station.client.kept_reply import KeptReply
from tests.waiting import wait_until

MODEL, UPDATE = [b"model"], [b"member %d" % member for member in range(12)]
DONE = (Reply(examples=7), UPDATE)
STALLED = object()


class Link:
    """One node that answers in order. Each task meets the next of `faults`, and the first probes may be lost."""

    def __init__(self, state):
        self.context, self.node = SimpleNamespace(node_config={"state": str(state)}), NodeInfo(node_id=1, name="a")
        self.online, self.faults, self.lost_probes = True, deque(), 0
        self.queue, self.answers, self.payloads, self.worked_on = SimpleQueue(), {}, [], []
        self.closed, self.may_finish = Event(), Event()
        self.may_finish.set()

    def get_nodes(self):
        return [self.node] if self.online else []

    def get_node_ids(self):
        return [node.node_id for node in self.get_nodes()]

    def push_messages(self, messages):
        [message] = messages
        message.metadata.__dict__["_message_id"] = uuid4().hex
        self.queue.put(message)
        return [message.metadata.message_id]

    def pull_messages(self, ids):
        if (answer := self.answers.pop(*ids, None)) is STALLED:
            self.closed.wait()
            return []
        return [answer] if answer else []

    def serve(self, task, payload, context):
        self.worked_on.append(payload)
        self.may_finish.wait()
        return DONE

    def run_node(self):
        for message in iter(self.queue.get, None):
            probe = message.metadata.message_type == "query"
            self.answers[message.metadata.message_id] = self._probe(message) if probe else self._task(message)

    def _probe(self, message):
        self.lost_probes -= 1
        return app.app(message, self.context) if self.lost_probes < 0 else None

    def _task(self, message):
        self.payloads.append(unpack(message.content, Task)[1])
        fault = self.faults.popleft() if self.faults else None
        if fault == "task lost":
            return None
        if fault == "process dies":
            KeptReply(Path(self.context.node_config["state"]), message.metadata.group_id).begin()
            return None
        reply = app.app(message, self.context)
        self.online = fault != "outage"
        return {None: reply, "reply lost": None, "upload stalled": STALLED, "outage": None}[fault]


@pytest.fixture
def link(monkeypatch, tmp_path):
    for name in ("_run_id", "_task_id", "_node_id"):
        monkeypatch.setattr(TaskIdentity, name, 1)
    monkeypatch.setattr(grid, "POLL_S", 0.001)
    monkeypatch.setattr(delivery, "PROBE_S", 0.1)
    monkeypatch.setattr(delivery, "GRACE_S", 0.1)
    link = Link(tmp_path)
    monkeypatch.setattr(app, "_serve", link.serve)
    node = in_background(link.run_node)
    yield link
    link.closed.set()
    link.queue.put(None)
    node.result(30)


def ask(exchange, time_limit_s=30):
    scenario = Scenario(stations=[{"name": "a"}], link={"time_limit_s": time_limit_s})
    task = Task(step="learn", station=scenario.stations[0], scenario=scenario, run=Path())
    [(_, reply, payload)] = exchange(deque([(task, MODEL)]))
    return reply, payload


@pytest.mark.parametrize("fault", ["task lost", "reply lost", "upload stalled"])
@pytest.mark.parametrize("lost_probes", [0, 2])
def test_what_the_link_loses_is_sent_again_and_the_work_is_done_once(link, fault, lost_probes):
    link.faults.extend([fault, fault])
    link.lost_probes = lost_probes
    assert ask(grid.GridExchange(link, True)) == DONE
    assert link.worked_on == [MODEL]
    assert link.payloads[:3] == ([MODEL] * 3 if fault == "task lost" else [MODEL, [], []])


@pytest.mark.parametrize("deaths", [1, 2])
def test_a_task_that_kills_its_process_is_tried_twice(link, deaths):
    link.faults.extend(["process dies"] * deaths)
    exchange = grid.GridExchange(link, True)
    reply, _ = ask(exchange)
    assert reply == DONE[0] if deaths == 1 else "its process died 2 times" in reply.failure
    assert ask(exchange) == DONE


def test_nobody_goes_on_waiting_for_a_probe_that_has_expired(link):
    link.faults.append("task lost")
    link.lost_probes, threads = 1000, active_count()
    answer = in_background(lambda: ask(grid.GridExchange(link, True)))
    wait_until(lambda: link.lost_probes < 985, 30)
    assert active_count() < threads + 10
    link.lost_probes = 0
    assert answer.result(30) == DONE


def test_an_outage_costs_no_finished_work(link):
    link.faults.append("outage")
    answer = in_background(lambda: ask(grid.GridExchange(link, True)))
    wait_until(lambda: not link.online, 30)
    link.node, link.online = NodeInfo(node_id=1, name="a", last_activated_at="just now"), True
    assert answer.result(30) == DONE
    assert link.worked_on == [MODEL]


def test_a_long_task_is_not_sent_again_although_its_node_has_been_offline(link, monkeypatch):
    monkeypatch.setattr(delivery, "GRACE_S", 30)
    link.may_finish.clear()
    answer = in_background(lambda: ask(grid.GridExchange(link, True)))
    wait_until(lambda: link.worked_on, 30)
    link.node = NodeInfo(node_id=1, name="a", last_activated_at="just now")
    wait_until(lambda: link.queue.qsize() > 2, 30)
    link.may_finish.set()
    assert answer.result(30) == DONE
    assert link.payloads == [MODEL]


def test_a_node_whose_task_was_lost_is_not_busy_for_ever(link):
    link.faults.append("task lost")
    link.lost_probes = 10**6
    exchange = grid.GridExchange(link, True)
    assert ask(exchange, time_limit_s=0.5)[0].failure == "it did not answer within 0.5 s"
    link.lost_probes = 0
    exchange.overdue[1].reply.result(30)
    assert ask(exchange) == DONE


def test_the_same_task_is_done_anew_when_it_is_asked_anew(link):
    exchange = grid.GridExchange(link, True)
    assert ask(exchange) == ask(exchange) == DONE
    assert link.worked_on == [MODEL, MODEL]


def test_a_damaged_reply_counts_as_not_kept(tmp_path):
    kept = KeptReply(tmp_path, "ticket")
    kept.save(*DONE)
    assert kept.exists()
    sound = kept.path.read_bytes()
    for damaged in (sound[:100], sound.replace(UPDATE[3], b"flipped!")):
        kept.path.write_bytes(damaged)
        assert not kept.exists()
