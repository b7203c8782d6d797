"""A strategy in one round. It gets the Flower messages that it expects, while ours travel small and screened.

It sees all members as one model, in which each has keys of its own. So member m meets only member m: a shared average
would make every later vote unanimous by construction.
"""

import logging
import math
import random
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Self, cast

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy

from common.errors import InputError, RunError
from common.model.file import Model, ModelCard
from common.model.layout import BATCH_NORM_EPSILON, MEAN, VARIANCE
from common.protocol.flower_internals import NORM_BIT, allow_messages
from common.protocol.messages import Members, Reply
from common.seeds import generator
from common.settings.method import Training
from common.settings.scenario import Scenario
from common.settings.strategy import SEEDED_NOISE
from common.user_code import short
from server.strategies.building import Private, ServerOptimizer
from server.strategies.fedavg import CLASS_WEIGHTS, WEIGHT, Arrays, InformedFedAvg, Say, mean_change, says

log = logging.getLogger(__name__)

CLIPPED = 0.999  # of the clipping norm: a change that large has been cut down to it


@dataclass(frozen=True)
class Nodes:
    """All of a Grid that a strategy gets: it may choose among the stations, and not talk to them."""

    names: dict[int, str]

    def get_node_ids(self) -> list[int]:
        return list(self.names)


@dataclass(frozen=True)
class Host:
    strategy: Strategy
    scenario: Scenario
    model: Model
    sent: dict[str, Message] = field(default_factory=dict)

    @property
    def round(self) -> int:
        return self.model.card.round + 1

    @property
    def is_default(self) -> bool:
        return type(self.strategy) is InformedFedAvg

    @property
    def trainings(self) -> dict[str, Training]:
        """The stations that the strategy has chosen, and how it wants each to train."""
        return {name: self._training(message) for name, message in self.sent.items()}

    def configured(self, stations: Sequence[str]) -> Self:
        nodes = Nodes({int.from_bytes(sha256(name.encode()).digest()[:7]): name for name in sorted(stations)})
        arrays = _record({} if self.is_default else self._shown(self.model.members))
        with self._calling("configure"):
            for message in self.strategy.configure_train(self.round, arrays, ConfigRecord(), cast(Grid, nodes)):
                self.sent[nodes.names[message.metadata.dst_node_id]] = message
                if [record is arrays or record == arrays for record in message.content.array_records.values()] != [
                    True
                ]:
                    raise ValueError("every station must be sent the round's model, and no other arrays")
            if not self.sent:
                raise ValueError("it chose no station")
        return self

    def aggregate(self, replies: Mapping[str, Reply], changes_of: Callable[[str], Members]) -> Members:
        """The change to each member, from the sound `replies` in their order."""
        card, private = self.model.card, isinstance(self.strategy, Private)
        weights = says(replies, card, "equal" if private else self.scenario.averaging.weights)
        result: Arrays = {}
        # The default needs no messages, and so holds one update at a time. To a server's optimiser, BatchNorm's
        # statistics are no parameters: they are averaged, too.
        if self.is_default or isinstance(self.strategy, ServerOptimizer):
            result = mean_change((weights[name], _named(changes_of(name), card)) for name in replies)
        if replies and not self.is_default:
            result |= self._decided([self._reply(n, replies[n], weights[n], changes_of(n)) for n in replies])
        changes = [np.zeros(card.size, np.float32) for _ in self.model.members]
        for key, place in _named(changes, card).items():
            if key in result:
                place[...] = result.pop(key)
        return changes

    def _decided(self, replies: list[Message]) -> Arrays:
        if isinstance(self.strategy, Private):  # Flower would size the noise for the stations that were asked.
            self.strategy.num_sampled_clients = len(replies)
        # Every station knows the scenario's seed, and could take noise that follows from it off again.
        secret = isinstance(self.strategy, Private) and not self.scenario.strategy.arguments.get(SEEDED_NOISE)
        start = self._shown(self.model.members)
        with self._calling("aggregate", secret):
            arrays, _ = self.strategy.aggregate_train(self.round, replies)
            if arrays is None:
                log.warning("Round %d: the strategy leaves the model as it is", self.round)
                return {key: np.zeros_like(old) for key, old in start.items()}
            if {key: tuple(a.shape) for key, a in arrays.items()} != {key: a.shape for key, a in start.items()}:
                raise ValueError("its result has other keys or shapes than the model")
            changes = {key: (arrays.pop(key).numpy() - old).astype(np.float32) for key, old in start.items()}
            for key, change in changes.items():
                if not np.isfinite(change).all():
                    raise ValueError(f"its result for {key} is not finite")
                if key.endswith(VARIANCE):
                    change[start[key] + change <= -BATCH_NORM_EPSILON] = 0
        return changes

    def _shown(self, members: Members) -> Arrays:
        """What the strategy decides on. Frozen stages never move, so they need neither memory nor noise."""
        hidden = (MEAN, VARIANCE) if isinstance(self.strategy, ServerOptimizer | Private) else ()
        return {
            key: array
            for key, array in _named(members, self.model.card).items()
            if key.split(".")[1] not in self.scenario.training.frozen and not key.endswith(hidden)
        }

    def _reply(self, name: str, reply: Reply, say: Say, changes: Members) -> Message:
        sent, start, shown = self.sent[name], self._shown(self.model.members), self._shown(changes)
        metrics = MetricRecord({"num-examples": reply.examples, WEIGHT: say.whole, CLASS_WEIGHTS: say.classes})
        if limit := self._training(sent).clipping_norm:
            metrics[NORM_BIT] = int(math.hypot(*map(np.linalg.norm, shown.values())) >= CLIPPED * limit)
        [key], weights = sent.content.array_records, _record({key: start[key] + own for key, own in shown.items()})
        content = RecordDict({key: weights, "metrics": metrics, "station": ConfigRecord({"name": name})})
        return Message(content, reply_to=sent)

    def _training(self, message: Message) -> Training:
        """A key of the message's config stands for the `training` setting of that name."""
        wishes: dict[str, Any] = {"fixed_statistics": True} if isinstance(self.strategy, Private) else {}
        for config in message.content.config_records.values():
            wishes |= {key.replace("-", "_"): value for key, value in config.items() if key != "server-round"}
        source = f"the config of strategy {short(self.scenario.strategy.name)}"
        if "frozen" in wishes:
            raise InputError(f"{source}: `frozen` is the scenario's to set")
        return Training.parse(self.scenario.training.model_dump() | wishes, source)

    @contextmanager
    def _calling(self, purpose: str, secret: bool = False) -> Iterator[None]:
        """Strategies draw from the global generators, and Flower's tell of every step. Both are put back."""
        seed = None if secret else int(generator(self.scenario.seed, purpose, self.round).integers(2**32))
        flower_log = logging.getLogger("flwr")
        before = random.getstate(), np.random.get_state(), flower_log.level  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        flower_log.setLevel(logging.WARNING)
        allow_messages()
        try:
            yield
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = "" if frame.filename == __file__ else f" ({frame.filename}, line {frame.lineno})"
            cause = f"{type(error).__name__}: {error}{place}" if place else error
            name = short(self.scenario.strategy.name)
            raise RunError(f"strategy {name} failed in round {self.round}: {cause}") from error
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])  # noqa: NPY002
            flower_log.setLevel(before[2])


def _named(members: Members, card: ModelCard) -> Arrays:
    slots = card.slots
    return {f"{index}.{name}": slot.of(flat) for index, flat in enumerate(members) for name, slot in slots.items()}


def _record(arrays: Arrays) -> ArrayRecord:
    return ArrayRecord({key: Array(array) for key, array in arrays.items()})
