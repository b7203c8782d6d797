"""One round of FedAvg: send the model, check every reply, and average in the order of the stations' names."""

import logging
from collections.abc import Iterable

from common.classes import CLASSES
from common.errors import RunError
from common.messages import Members, Reply, Task
from common.metrics import Metrics
from common.model_file import Model
from server.averaging import Average, fault

log = logging.getLogger(__name__)


def fedavg_round(model: Model, replies: Iterable[tuple[Task, Reply, Members]], metrics: Metrics) -> Model:
    """The next model. What each station said, and any reason to refuse its update, is entered in `metrics`."""
    card, round_ = model.card, model.card.round + 1
    informed = _informed_weights(metrics)
    whole = Average(model.members)
    # A station that has never seen a new class can only talk its output down, so it has no say in it.
    outputs = {
        name: Average([flat[card.output(name)] for flat in model.members]) for name in card.classes[len(CLASSES) :]
    }
    refusals, rule = [], "equal"
    for task, reply, members in replies:
        name, rule = task.station.name, task.scenario.averaging.weights
        station = metrics.stations[name]
        station.holdings = reply.holdings or station.holdings
        entry = station.at(round_)
        entry.vote, entry.examples = reply.vote, reply.examples
        entry.refused = fault(members, len(model.members), card.size) if reply.examples else None
        if entry.refused:
            log.warning("Round %d: the update from %s is left out, since %s", round_, name, entry.refused)
            refusals.append(f"{name}: {entry.refused}")
        elif reply.examples:
            weight = {"informed": informed[name], "equal": 1, "examples": reply.examples}[rule]
            whole.add(weight, members)
            for new in outputs.keys() & reply.taught:
                outputs[new].add(weight, [flat[card.output(new)] for flat in members])
    if refusals and not whole.weight:
        raise RunError(f"round {round_} brought no usable update ({'; '.join(refusals)})")

    averaged = whole.result()
    for new, output in outputs.items() if rule == "informed" else ():
        for flat, own in zip(averaged, output.result(), strict=True):
            flat[card.output(new)] = own
    return Model(card, averaged).at_round(round_)


def _informed_weights(metrics: Metrics) -> dict[str, float]:
    """1 for a station, but the few that have labels of a new class together weigh as much as all the others."""
    knowing = {name for name, log in metrics.stations.items() if log.holdings.labels.keys() & log.holdings.new_classes}
    others = len(metrics.stations) - len(knowing)
    return {name: max(others / len(knowing), 1) if name in knowing else 1 for name in metrics.stations}
