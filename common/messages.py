"""Everything that passes between the server and a station, besides the members' weights."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from common.metrics import Holdings, Score, VoteCount
from common.model_file import ModelCard
from common.scenario import Scenario, StationSpec

Members = list[np.ndarray]
Step = Literal["prepare", "pretrain", "labels-only", "learn", "assess"]


class Task(BaseModel, frozen=True):
    step: Step
    station: StationSpec
    scenario: Scenario
    run: Path
    card: ModelCard | None = None  # describes the members sent along, or those to be made
    round: int = 0
    make: tuple[int, ...] = ()  # the members to pre-train


class Reply(BaseModel, frozen=True):
    holdings: Holdings | None = None
    score: Score | None = None  # of the members as they arrived, before any training
    threshold: float | None = None
    vote: VoteCount | None = None
    examples: NonNegativeInt = 0
    taught: tuple[str, ...] = ()  # the new classes among those examples
    mistake: str | None = None  # something that the user must mend


# Sends the same members with every task, and yields the replies in the order of the tasks.
Exchange = Callable[[Sequence[Task], Members], Iterator[tuple[Reply, Members]]]
