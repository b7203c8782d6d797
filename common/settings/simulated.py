"""The world of a simulated station."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from common.settings.method import Share
from common.settings.strict import Strict

NewType = Literal["staircase", "twin-band", "pulsed-comb", "crossed", "hopping-band", "swept-comb"]
Count = Annotated[int, Field(ge=0, le=1_000_000)]

SHORTEST_SLOT = 10  # snapshots for each pass


class Simulated(Strict):
    """How many snapshots a station without `data` is given."""

    indoor: Annotated[int, Field(ge=10, le=1_000_000)] = 3000
    receivers: Annotated[int, Field(ge=1, le=1000)] = 60
    clean_labels: Count = 61
    jammed_labels: Count = 5
    unlabelled: Count = 600
    test: Count = 1000
    jammed_share: Share = 0.06
    unlabelled_jammed_share: Share | None = None  # where it differs from the test snapshots'
    emitter: bool = False  # Each highway station has a harmless emitter of its own, which comes and goes.
    drift: bool = False  # Its receiver's passband and spurs wander.
    passes: Count = 0  # With any, labels and unlabelled snapshots are one recording with a clock and whole passes.
    chirps_only: bool = False
    unusual: tuple[NewType, ...] = ()  # Half of its jammers are these devices, labelled as their nearest class.
    unusual_test: tuple[NewType, ...] | None = None  # where they differ among the test snapshots
    new_type: NewType | None = None  # a jammer of no known class that passes a highway station, too
    new_labels: Count = 0

    @model_validator(mode="after")
    def _every_receiver_records(self) -> Self:
        if self.indoor < self.receivers:
            raise ValueError("`indoor` is smaller than `receivers`: raise it, or lower `receivers`")
        return self

    @model_validator(mode="after")
    def _passes_fit(self) -> Self:
        if self.passes * SHORTEST_SLOT > self.unlabelled:
            raise ValueError(f"a pass needs {SHORTEST_SLOT} snapshots: raise `unlabelled`, or lower `passes`")
        if self.passes and self.new_type:
            raise ValueError("`new_type` comes in loose snapshots only: leave out `passes`")
        return self
