"""A scenario: who takes part, with what data, and by which method."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from common.classes import CLASSES, INTERFERENCE, NONE, UNKNOWN
from common.settings.gate import Gate
from common.settings.method import METHODS, Alarm, Averaging, LabelsOnly, Method, Pretraining, Training, Vote
from common.settings.simulated import Simulated
from common.settings.strategy import StrategySpec
from common.settings.strict import Strict
from common.user_code import Reference, confined, is_reference

StationKind = Literal["indoor", "highway"]
ClassName = Annotated[str, Field(pattern=r"^\w[\w -]{0,39}$")]

EXACT = 32  # bits
HOUR_S = 3600


class Link(Strict):
    """What travels between the server and the stations, and how long the server waits for it."""

    bits: Literal[2, 3, 4, 5, 6, 7, 8, 32] = 4  # for each weight of a change; 32 turns compression off
    quorum: Annotated[float, Field(gt=0, le=1)] = 0.5  # the share of the stations that must answer soundly
    time_limit_s: Annotated[float, Field(gt=0, le=14 * 24 * HOUR_S)] | None = None
    patience_s: NonNegativeFloat = 60  # how long a station that is not connected is waited for, once


class StationSpec(Strict):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=64)]  # It names a folder, too.
    kind: StationKind = "highway"
    data: Path | None = None
    simulated: Simulated | None = None
    dataset: str | None = None
    split_list: str | None = None
    label_fraction: Annotated[float, Field(gt=0, le=1)] = 1
    parts: Annotated[int, Field(ge=1, le=1000)] = 1
    part: PositiveInt | None = None
    skew: PositiveFloat | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.dataset and not self.data:
            raise ValueError("`dataset` needs `data`, the folder that it was downloaded to")
        if self.part and self.part > self.parts:
            raise ValueError(f"`part` is {self.part}, but there are only {self.parts} `parts`")
        return self


class Scenario(Strict):
    stations: Annotated[tuple[StationSpec, ...], Field(min_length=1)]
    seed: NonNegativeInt = 0
    rounds: Annotated[int, Field(ge=0, le=1_000_000)] = 6
    members: Annotated[int, Field(ge=1, le=32)] = 4
    width: Annotated[float, Field(ge=1 / 16, le=2)] = 1.0
    network: Reference | None = None  # in place of ResNet18
    classes: Annotated[tuple[ClassName, ...], Field(min_length=2, max_length=1000)] = CLASSES
    method: Method = "tuned"
    strategy: StrategySpec = StrategySpec()
    federate: bool = True
    baselines: bool = True
    compare: bool = False
    start_from: Path | None = None
    cache: Path | None = None
    simulated: Simulated = Simulated()
    pretraining: Pretraining = Pretraining()
    training: Training = Training()
    labels_only: LabelsOnly = LabelsOnly()
    vote: Vote = Vote()
    averaging: Averaging = Averaging()
    alarm: Alarm = Alarm()
    gate: Gate = Gate()
    link: Link = Link()

    @property
    def time_limit_s(self) -> float:
        """For a round or any other step. Training that is counted in epochs grows with the data, and may take days."""
        by_epochs = any(t.epochs or t.first_epochs for t in (self.pretraining, self.training, self.labels_only))
        return self.link.time_limit_s or (14 * 24 * HOUR_S if by_epochs else HOUR_S)

    def with_code_from(self, folder: Path) -> Self:
        """For a deployed station, which runs only such code of the user's as its own operator has put in `folder`."""
        rule = confined(self.vote.rule, folder) if is_reference(self.vote.rule) else self.vote.rule
        network = self.network and confined(self.network, folder)
        return self.model_copy(update={"vote": self.vote.model_copy(update={"rule": rule}), "network": network})

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_method(cls, values: Any) -> Any:
        """The method fills in every setting that the scenario does not state."""
        if not isinstance(values, dict):
            return values
        sections = next((preset for name, preset in METHODS.items() if name == values.get("method")), {})
        stated = {name: values.get(name, {}) for name in sections}
        return values | {name: sections[name] | own for name, own in stated.items() if isinstance(own, dict)}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [station.name.casefold() for station in self.stations]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two stations are named '{twice}': give each its own name")
        if self.classes[0] != NONE:
            raise ValueError(f"`classes` must begin with '{NONE}', the class of clean snapshots")
        labels = (*self.classes, INTERFERENCE, UNKNOWN)
        if taken := next((name for name in labels if labels.count(name) > 1), None):
            raise ValueError(f"`classes`: '{taken}' is taken: remove it, or choose another name")
        if self.vote.dropout_passes and not self.training.dropout:
            raise ValueError("`vote.dropout_passes` needs dropout: set `training.dropout`, for example to 0.3")
        return self
