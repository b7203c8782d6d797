"""The server's part of one round: choose the stations, check every update, and hand the sound ones to the strategy.

They reach it in the order of the stations' names, however they arrived.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from common.errors import RunError
from common.metrics import Metrics, StationLog
from common.model.file import Model, ModelCard
from common.parallel import in_threads
from common.protocol.compression import decode
from common.protocol.messages import Members, Payload, Reply, Response, Task
from common.settings.scenario import Scenario
from common.settings.strategy import DEFAULT
from server import screening
from server.strategies.building import build_strategy
from server.strategies.hosting import Host
from server.strategies.state import StrategyStates

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Updates:
    """A round's updates wait on disk until all can be compared, so memory does not grow with the stations."""

    card: ModelCard
    file: BinaryIO
    places: dict[str, tuple[int, list[int]]] = field(default_factory=dict)

    def put(self, name: str, payload: Payload) -> None:
        self.places[name] = self.file.seek(0, 2), [self.file.write(data) for data in payload]

    def get(self, name: str) -> Members:
        start, sizes = self.places[name]
        self.file.seek(start)
        return in_threads(lambda data: decode(data, self.card.architecture, self.card.size), map(self.file.read, sizes))


@dataclass(frozen=True)
class ServerRound:
    scenario: Scenario
    model: Model
    stations: Sequence[str]  # those that may learn
    states: Path  # the folder for what the strategy remembers
    after: int  # the latest round whose result was taken

    def configured(self, tasks: Iterable[Task]) -> list[Task]:
        """The tasks of the stations that the strategy chooses, each with the training that it asks of them."""
        chosen = self._host.trainings
        return [
            task.model_copy(update={"scenario": task.scenario.model_copy(update={"training": chosen[name]})})
            for task in tasks
            if (name := task.station.name) in chosen
        ]

    def aggregate(self, responses: Iterable[Response], metrics: Metrics) -> Members:
        """The change to each member. It may be asked for again, with other responses: the last time counts."""
        round_, host = self.model.card.round + 1, self._host
        with TemporaryFile() as file:
            updates = Updates(self.model.card, file)
            replies, left_out = _screen(responses, updates, self.model, metrics)
            _record(round_, replies, left_out, metrics)
            screening.check_quorum(f"round {round_}", len(replies), left_out, self.scenario.link.quorum)
            used = {name: reply for name, reply in replies.items() if reply.examples and name not in left_out}
            if not used and any(replies[name].examples for name in left_out):
                reasons = "; ".join(f"{name}: {reason}" for name, reason in sorted(left_out.items()))
                raise RunError(f"round {round_} brought no usable update ({reasons})")
            host = replace(host, strategy=deepcopy(host.strategy))
            changes = host.aggregate(used, updates.get)
        if self._remembers:
            self._states.save(host.strategy, round_, self.after)
        return changes

    @cached_property
    def _host(self) -> Host:
        """The strategy is made anew in every round, so a resumed run cannot differ from an unbroken one."""
        strategy = build_strategy(self.scenario, len(self.stations))
        if self._remembers:
            self._states.restore(strategy, self.after)
        return Host(strategy, self.scenario, self.model).configured(self.stations)

    @property
    def _remembers(self) -> bool:
        return self.scenario.strategy.name != DEFAULT

    @property
    def _states(self) -> StrategyStates:
        """A class that joins changes the model's shape, and the strategy then starts afresh."""
        return StrategyStates(self.states, f"{self.scenario.strategy.model_dump_json()} {self.model.card.size}")


def _screen(
    responses: Iterable[Response], updates: Updates, model: Model, metrics: Metrics
) -> tuple[dict[str, Reply], dict[str, str]]:
    """The replies in the order of the stations' names, and the reason for each that is left out."""
    replies, left_out, norms = {}, {}, {}
    for task, reply, payload in responses:
        replies[name := task.station.name] = reply
        reason = reply.failure or _reply_fault(reply, metrics.stations[name], model.card)
        if not reason and reply.examples:
            reason, changes = _unpacked(updates, name, payload, model)
            if not reason:
                norms[name] = screening.norms(changes, model.card)
                reason = screening.variance_fault(changes, model)
        if reason:
            left_out[name] = reason
    outliers = screening.outliers(norms, screening.norms(model.members, model.card))
    return dict(sorted(replies.items())), left_out | outliers


def _record(round_: int, replies: Mapping[str, Reply], left_out: Mapping[str, str], metrics: Metrics) -> None:
    for name, reply in replies.items():
        entry = metrics.stations[name].at(round_)
        entry.vote, entry.examples, entry.refused = reply.vote, reply.examples, left_out.get(name)
        if entry.refused:
            log.warning("Round %d: %s is left out, since %s", round_, name, entry.refused)
        elif reply.holdings:
            metrics.stations[name].hold(reply.holdings)


def _reply_fault(reply: Reply, station: StationLog, card: ModelCard) -> str | None:
    holdings = reply.holdings or station.holdings
    return screening.holdings_fault(holdings, card.input) or screening.count_fault(reply, holdings)


def _unpacked(updates: Updates, name: str, payload: Payload, model: Model) -> tuple[str | None, Members]:
    if len(payload) != len(model.members):
        return f"it holds {len(payload)} members, not {len(model.members)}", []
    updates.put(name, payload)
    try:
        changes = updates.get(name)
    except ValueError:
        return "its members have the wrong shape", []
    return screening.fault(changes, len(model.members), model.card.size), changes
