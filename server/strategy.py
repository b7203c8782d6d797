"""One round of FedAvg: check every update, and average those that pass in the order of the stations' names.

Each member has its own average. A shared one would make every later vote unanimous by construction.
"""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np

from common.classes import is_new
from common.errors import RunError
from common.metrics import Metrics, StationLog
from common.model.file import Model, ModelCard
from common.parallel import in_threads
from common.protocol.compression import decode
from common.protocol.messages import Members, Payload, Reply, Response
from common.settings.scenario import Scenario
from server import screening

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
        return in_threads(lambda data: decode(data, self.card.width, self.card.size), map(self.file.read, sizes))


class Average:
    """sum(weight * change) / sum(weight), taken in the order of adding. No change is kept."""

    def __init__(self, members: int, size: int) -> None:
        self.sums, self.weight = [np.zeros(size, np.float32) for _ in range(members)], 0.0

    def add(self, weight: float, changes: Members) -> None:
        self.weight += weight
        for total, change in zip(self.sums, changes, strict=True):
            total += change if weight == 1 else np.float32(weight) * change

    def result(self) -> Members:
        return [total / np.float32(self.weight or 1) for total in self.sums]


def fedavg_round(model: Model, responses: Iterable[Response], metrics: Metrics, scenario: Scenario) -> Members:
    """The server's part of one round: screen the stations' updates, and give the mean change to each member."""
    round_ = model.card.round + 1
    with TemporaryFile() as file:
        updates = Updates(model.card, file)
        replies, left_out = _screen(responses, updates, model, metrics)
        _record(round_, replies, left_out, metrics)
        screening.check_quorum(f"round {round_}", len(replies), left_out, scenario.link.quorum)
        used = {name: reply for name, reply in replies.items() if reply.examples and name not in left_out}
        if not used and any(replies[name].examples for name in left_out):
            reasons = "; ".join(f"{name}: {reason}" for name, reason in sorted(left_out.items()))
            raise RunError(f"round {round_} brought no usable update ({reasons})")
        return _average(updates, len(model.members), used, scenario.averaging.weights)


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
                norms[name] = screening.norms(changes, model.card.width)
                reason = screening.variance_fault(changes, model)
        if reason:
            left_out[name] = reason
    outliers = screening.outliers(norms, screening.norms(model.members, model.card.width))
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


def _average(updates: Updates, members: int, used: Mapping[str, Reply], rule: str) -> Members:
    card = updates.card
    trainers = {new: [name for name in used if new in used[name].new_classes] for new in filter(is_new, card.classes)}
    informed = _informed_weights(used.keys(), trainers.values())
    whole = Average(members, card.size)
    # A station that has never seen a new class can only talk its output down, so it has no say in it.
    outputs = {new: Average(members, card.features + 1) for new in trainers}
    for name, reply in used.items():
        weight, changes = {"informed": informed[name], "equal": 1, "examples": reply.examples}[rule], updates.get(name)
        whole.add(weight, changes)
        for new in outputs.keys() & reply.new_classes:
            outputs[new].add(weight, [flat[card.output(new)] for flat in changes])

    averaged = whole.result()
    for new, output in outputs.items() if rule == "informed" else ():
        for flat, own in zip(averaged, output.result(), strict=True):
            flat[card.output(new)] = own
    return averaged


def _informed_weights(stations: Collection[str], trainers: Iterable[list[str]]) -> dict[str, float]:
    """1 for a station, but the few that have trained on a new class together weigh as much as all the others."""
    weights = dict.fromkeys(stations, 1.0)
    for few in trainers:
        weights |= {name: max(len(stations) / len(few) - 1, weights[name]) for name in few}
    return weights
