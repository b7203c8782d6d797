"""What an operator is told."""

from typing import Literal

from pydantic import BaseModel

Clock = Literal["recording", "name", "modified", "arrival"]


class Event(BaseModel, frozen=True):
    """One jammer's stay. What could not be known or measured is None."""

    format_version: Literal[1] = 1
    id: int
    station: str | None
    start_utc: str | None
    end_utc: str | None
    clock: Clock | None
    duration_s: float
    label: str
    confidence: float
    detections: int
    peak_jnr_db: float | None
    center_hz: float | None
    offset_hz: float | None  # of the jammer's centre from the receiver's
    bandwidth_hz: float | None
    sweep_period_s: float | None
    file: str
    start_s: float
    end_file: str
    end_s: float
    receiver: str
    model: str
    ongoing: bool


class ReviewedEvent(Event, frozen=True):
    """An event of a station folder. `label` stays the model's."""

    reviewed_as: str | None  # the label that people have given to its evidence
