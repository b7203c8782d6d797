"""One round of FedAvg: check every update, and average those that pass in the order of the stations' names."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import BinaryIO

from common.classes import is_new
from common.compression import decode
from common.errors import RunError
from common.messages import Answer, Members, Payload, Reply
from common.metrics import Metrics, StationLog
from common.model_file import Model, ModelCard
from common.parallel import in_threads
from common.scenario import Scenario
from server import screening
from server.averaging import Average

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


def fedavg_round(model: Model, answers: Iterable[Answer], metrics: Metrics, scenario: Scenario) -> Members:
    """The mean change to each member. What each station said, and any reason to leave it out, goes into `metrics`."""
    round_, scale = model.card.round + 1, screening.norms(model.members, model.card.width)
    replies, left_out, norms = {}, {}, {}
    with TemporaryFile() as file:
        updates = Updates(model.card, file)
        for task, reply, payload in answers:
            name, station = task.station.name, metrics.stations[task.station.name]
            replies[name] = reply
            reason = reply.failure or _reply_fault(reply, station, model.card)
            if not reason and reply.examples:
                reason, changes = _unpacked(updates, name, payload, model)
                if not reason:
                    norms[name] = screening.norms(changes, model.card.width)
                    reason = screening.variance_fault(changes, model)
            if reason:
                left_out[name] = reason
        left_out |= screening.outliers(norms, scale)

        for name, reply in sorted(replies.items()):
            station = metrics.stations[name]
            entry = station.at(round_)
            entry.vote, entry.examples, entry.refused = reply.vote, reply.examples, left_out.get(name)
            if entry.refused:
                log.warning("Round %d: %s is left out, since %s", round_, name, entry.refused)
            elif reply.holdings:
                station.hold(reply.holdings)
        screening.check_quorum(f"round {round_}", len(replies), left_out, scenario.link.quorum)
        used = {name: replies[name] for name in sorted(norms.keys() - left_out.keys())}
        if not used and any(replies[name].examples for name in left_out):
            reasons = "; ".join(f"{name}: {reason}" for name, reason in sorted(left_out.items()))
            raise RunError(f"round {round_} brought no usable update ({reasons})")
        return _average(updates, len(model.members), used, scenario.averaging.weights)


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
    teachers = {new: [name for name in used if new in used[name].taught] for new in filter(is_new, card.classes)}
    informed = _informed_weights(used.keys(), teachers.values())
    whole = Average(members, card.size)
    # A station that has never seen a new class can only talk its output down, so it has no say in it.
    outputs = {new: Average(members, card.features + 1) for new in teachers}
    for name, reply in used.items():
        weight, changes = {"informed": informed[name], "equal": 1, "examples": reply.examples}[rule], updates.get(name)
        whole.add(weight, changes)
        for new in outputs.keys() & reply.taught:
            outputs[new].add(weight, [flat[card.output(new)] for flat in changes])

    averaged = whole.result()
    for new, output in outputs.items() if rule == "informed" else ():
        for flat, own in zip(averaged, output.result(), strict=True):
            flat[card.output(new)] = own
    return averaged


def _informed_weights(stations: Collection[str], teachers: Iterable[list[str]]) -> dict[str, float]:
    """1 for a station, but the few that have taught a new class together weigh as much as all the others."""
    weights = dict.fromkeys(stations, 1.0)
    for few in teachers:
        weights |= {name: max(len(stations) / len(few) - 1, weights[name]) for name in few}
    return weights
