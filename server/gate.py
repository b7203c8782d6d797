"""The gate at the server: a round counts only if the stations accept its model, if need be without one's update."""

import pickle
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

from common.metrics import StationLog, Suspension
from common.protocol.messages import Reply, Response

VETO = 1 / 3  # of the stations that have checked a model
MOST_SUSPECTS = 3  # Each costs the stations another check.
FEWEST_DISPUTED = 3  # One or two such labels turn up at a sound station, too.
SUSPENDED_ROUNDS = 10
LIKELY_SOURCE = "it is the likely source of a worse model: stations reject that with its update, and accept it without"
SUSPENDED = "its labels were the likely source of a worse model in round {}, and have not changed since"


@dataclass(frozen=True)
class Spool:
    """A round's responses, kept on disk in a file of our own, so that they can be averaged again."""

    file: BinaryIO
    replies: dict[str, Reply] = field(default_factory=dict)

    def fill(self, responses: Iterable[Response]) -> None:
        for response in responses:
            self.replies[response[0].station.name] = response[1]
            pickle.dump(response, self.file)

    def without(self, names: Collection[str]) -> Iterator[Response]:
        """Those stations still count towards the quorum."""
        self.file.seek(0)
        for name in self.replies:
            task, reply, payload = pickle.load(self.file)
            yield (task, reply.model_copy(update={"examples": 0}), []) if name in names else (task, reply, payload)


def is_rejected(verdicts: Mapping[str, Reply], without: Collection[str]) -> bool:
    objections = [bool(reply.objection) for name, reply in verdicts.items() if name not in without]
    return sum(objections) >= max(VETO * len(objections), 1)


def disputing(replies: Mapping[str, Reply]) -> set[str]:
    """The stations whose labels the old model fails. Right or wrong, they cannot measure a new model by that one."""
    return {name for name, reply in replies.items() if reply.disputed >= FEWEST_DISPUTED}


def suspects(used: Mapping[str, Reply], round_: int) -> list[set[str]]:
    """The stations to leave out, attempt by attempt: first those whose `none` labels the ensemble disputes most.

    Among equals it is another's turn in each round. The last attempt is without all that have several such labels.
    """
    names = sorted(used)
    turn = round_ % max(len(names), 1)
    ranked = sorted(names[turn:] + names[:turn], key=lambda name: -used[name].disputed)
    several = disputing(used)
    attempts = [{name} for name in ranked[:MOST_SUSPECTS]] + [several] * (len(several) > 1)
    return [left_out for left_out in attempts if len(left_out) < len(names)]


def suspended(logs: Mapping[str, StationLog], replies: Mapping[str, Reply], round_: int) -> dict[str, str]:
    """Wrong labels would do their harm again in every round, in steps that may each be too small to see."""
    reasons = {}
    for name, reply in replies.items():
        if not (suspension := logs[name].suspension) or reply.failure:
            continue
        unchanged = reply.holdings and reply.holdings.labels == suspension.labels
        if 0 < round_ - suspension.round <= SUSPENDED_ROUNDS and unchanged and reply.disputed >= FEWEST_DISPUTED:
            reasons[name] = SUSPENDED.format(suspension.round)
        else:
            logs[name].suspension = None
    return reasons


def suspend(station: StationLog, reply: Reply, round_: int) -> None:
    if reply.disputed >= FEWEST_DISPUTED:
        station.suspension = Suspension(round=round_, labels=station.holdings.labels)
