"""Everything that passes between the server and a station."""

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

from common.metrics import Holdings, Score, VoteCount
from common.model.file import ModelCard
from common.settings.method import Share
from common.settings.scenario import Scenario, StationSpec

Members = list[np.ndarray]
Payload = list[bytes]  # for each member, its floats or a compressed change to them
Step = Literal["prepare", "pretrain", "labels-only", "learn", "check", "assess"]


class Task(BaseModel, frozen=True):
    step: Step
    station: StationSpec
    scenario: Scenario
    run: Path  # A deployed station puts its own folders in place of this and every other path.
    card: ModelCard | None = None  # describes the members to work on, or those to be made
    round: int = 0
    make: tuple[int, ...] = ()  # the members to pre-train
    model: str | None = None  # the digest of the members to work on; with no payload, the station has them already
    base: str | None = None  # where the payload is a change: the digest of the members that it applies to
    last_used: int = 0  # the latest round in which this station's update was averaged
    slip: float = 0  # for `check`: what the station said in the latest round that was taken


class Reply(BaseModel, frozen=True, allow_inf_nan=False):
    holdings: Holdings | None = None
    score: Score | None = None  # of the members as they arrived, before any training
    threshold: Share | None = None
    vote: VoteCount | None = None
    examples: NonNegativeInt = 0
    new_classes: tuple[str, ...] = ()  # the new classes among those examples
    contradicted: NonNegativeInt = 0  # labels that it has not trained on, and that wait for review
    disputed: NonNegativeInt = 0  # `none` labels that it has trained on although the members alarm at them
    objection: Annotated[str, Field(pattern=r"^[ -~]{1,200}$")] | None = None  # in reply to `check`
    slip: Annotated[float, Field(ge=0, le=100)] = 0
    keeps: NonNegativeInt | None = None  # the round of an earlier model that it uses in place of this one
    holds: str | None = None  # in reply to `prepare`: the digest of the model that the station has kept
    lacks_model: bool = False  # It needs the task again, with the whole model.
    mistake: str | None = None  # something that the user must mend
    failure: str | None = None  # why the task was not done; the others go on


class Receipt(BaseModel, frozen=True):
    """The answer to a probe, which asks what has become of a task."""

    kept: bool  # The station has done it, and still has the reply.


Request = tuple[Task, Payload]
Response = tuple[Task, Reply, Payload]

# Yields one answer for every request, in any order, until the outbox is empty. The reader may add to it meanwhile.
Exchange = Callable[[deque[Request]], Iterator[Response]]


def to_payload(members: Members) -> Payload:
    return [flat.tobytes() for flat in members]


def to_members(payload: Payload) -> Members:
    return [np.frombuffer(data, np.float32, len(data) // 4) for data in payload]
