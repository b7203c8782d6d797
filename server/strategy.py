"""One round of FedAvg: send the model, check every reply, and average in the order of the stations' names."""

import logging
from collections.abc import Iterable, Iterator

from common.errors import RunError
from common.messages import Members, Reply, Task
from common.metrics import Metrics
from common.model_file import Model
from server.averaging import average, fault

log = logging.getLogger(__name__)


def fedavg_round(model: Model, replies: Iterable[tuple[Task, Reply, Members]], metrics: Metrics) -> Model:
    """The next model. What each station said, and any reason to refuse its update, is entered in `metrics`."""
    round_ = model.card.round + 1
    refusals: list[str] = []
    sound: list[str] = []

    def updates() -> Iterator[tuple[float, Members]]:
        for task, reply, members in replies:
            name = task.station.name
            entry = metrics.stations[name].at(round_)
            entry.vote, entry.examples = reply.vote, reply.examples
            entry.refused = fault(members, len(model.members), model.card.size) if reply.examples else None
            if entry.refused:
                log.warning("Round %d: the update from %s is left out, since %s", round_, name, entry.refused)
                refusals.append(f"{name}: {entry.refused}")
            elif reply.examples:
                sound.append(name)
                yield reply.examples if task.scenario.averaging.weights == "examples" else 1, members

    members = average(model.members, updates())
    if refusals and not sound:
        raise RunError(f"round {round_} brought no usable update ({'; '.join(refusals)})")
    return Model(model.card, members).at_round(round_)
