"""The default strategy, and how much say each station has."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord
from flwr.serverapp import Grid
from flwr.serverapp.strategy import FedAvg

from common.model.file import ModelCard
from common.protocol.messages import Reply
from server.gate import disputing

Arrays = dict[str, np.ndarray]  # by "MEMBER.NAME", as in "0.conv1.weight". The last is a last layer's biases.
WEIGHT, CLASS_WEIGHTS = "weight", "class-weights"  # in a reply's metrics
NEW_CLASS_ODDS, DISPUTE_ODDS = 1, 0.5  # the weight of a few stations together, over that of all the others


class Say(NamedTuple):
    """A station's weight in the average."""

    whole: float
    classes: list[float]  # in each class's row of the last layer


class InformedFedAvg(FedAvg):
    """FedAvg in which only the stations that have trained on a new class shape its output."""

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        self.current_arrays = arrays
        return super().configure_train(server_round, arrays, config, grid)

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        start = {key: array.numpy() for key, array in self.current_arrays.items()}

        def update(reply: Message) -> tuple[Say, Arrays]:
            [arrays], [metrics] = reply.content.array_records.values(), reply.content.metric_records.values()
            say = Say(np.array(metrics[WEIGHT]).item(), np.array(metrics[CLASS_WEIGHTS]).tolist())
            return say, {key: arrays[key].numpy() - old for key, old in start.items()}

        mean = mean_change(update(reply) for reply in replies if reply.has_content())
        return ArrayRecord({key: Array(start[key] + change) for key, change in mean.items()}) if mean else None, None


def mean_change(updates: Iterable[tuple[Say, Arrays]]) -> Arrays:
    """sum(weight * change) / sum(weight), taken in the order of `updates`. No change is kept."""
    sums: Arrays = {}
    totals: Arrays = {}
    for say, changes in updates:
        head = next(reversed(changes)).partition(".")[2].removesuffix("bias")
        by_name = {f"{head}weight": np.array(say.classes)[:, None], f"{head}bias": np.array(say.classes)}
        for key, change in changes.items():
            weight = by_name.get(key.partition(".")[2], np.array(say.whole))
            if key not in sums:
                sums[key], totals[key] = np.zeros_like(change), np.zeros(weight.shape)
            sums[key] += change if (weight == 1).all() else weight.astype(np.float32) * change
            totals[key] += weight
    return {key: np.divide(sums[key], np.where(n, n, 1).astype(np.float32), out=sums[key]) for key, n in totals.items()}


def says(replies: Mapping[str, Reply], card: ModelCard, rule: str) -> dict[str, Say]:
    """By `averaging.weights`."""
    informed = _informed_weights(replies, card)

    def say(name: str, reply: Reply) -> Say:
        weight = float({"informed": informed[name], "equal": 1, "examples": reply.examples}[rule])
        # A station that has never seen a new class can only talk its output down, so it has no say in it.
        unseen = set(card.new_classes) - set(reply.new_classes) if rule == "informed" else set()
        return Say(weight, [0.0 if each in unseen else weight for each in card.classes])

    return {name: say(name, reply) for name, reply in replies.items()}


def _informed_weights(replies: Mapping[str, Reply], card: ModelCard) -> dict[str, float]:
    """1 for a station, and more for the few that have something to teach: a new class, or a site's harmless emitter.

    With equal weights, a large network would average their lesson away.
    """
    trainers = ({name for name, reply in replies.items() if new in reply.new_classes} for new in card.new_classes)
    weights = dict.fromkeys(replies, 1.0)
    for few, odds in [*((each, NEW_CLASS_ODDS) for each in trainers), (disputing(replies), DISPUTE_ODDS)]:
        weights |= {name: max(odds * (len(replies) / len(few) - 1), weights[name]) for name in few}
    return weights
