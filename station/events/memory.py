"""A receiver's floor, level and DC offset, learned from what it has heard.

Snapshots are taken a window at a time. One that is like the floor moves it, slowly. Anything else that holds still is
either a change of the receiver, which is reported and becomes the floor, or a parked jammer, which stays a jammer.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from station.events.profile import GAIN_DB, LEVEL, SHAPE, Floats, Profile
from station.floor import NO_FLOOR, Floor, plausible_floor

WINDOW = 8  # snapshots
LASTING_S = 30  # No passing vehicle holds its level for so long.
DRIFT_S = 600  # the floor's time constant, and how long a higher level must last to be taken for the receiver's gain
MOST_DRIFT_DB = 3  # of the floor's shape, between two reported changes
SETTLING = 8  # windows, over which a floor that began from a few snapshots is averaged


class Change(NamedTuple):
    since_s: float
    was_no_jammer: bool  # The alarms since then were the change's own.


@dataclass
class Steady:
    """Something other than the floor, which has held still so far."""

    profile: Profile
    since_s: float
    windows: int = 1


@dataclass
class Memory:
    """Plain data, so that a monitor can save it. Times are those of the snapshots."""

    floor: Profile
    anchor: Profile  # the floor as it was last reported
    origin: Profile  # Changes are judged against this, so that a jammer cannot become the floor step by step.
    began_s: float
    last_s: float
    windows: int  # that the floor is the mean of
    is_clean: bool  # The floor is not just what is plausible of a jammer.
    steady: Steady | None = None
    standing: Profile | None = None  # what has come to stay above the floor: passes are told from this
    waiting: list[Floats] = field(default_factory=list)  # the readings of the unfinished window

    @classmethod
    def begin(cls, records: np.ndarray, known: Floor, time_s: float) -> Self:
        """From the first snapshots, jammed or not, and the floor from training if there is one."""
        heard = Profile.quiet(records)
        floor = heard.with_shape(plausible_floor(heard.shape_db) if known is NO_FLOOR else known.level_db)
        standing = heard if len(records) >= WINDOW and not heard.is_like(floor) and heard.could_be(floor) else None
        own = known is NO_FLOOR and heard.is_like(floor)
        windows = len(records) // WINDOW if own else SETTLING
        return cls(floor, floor, floor, time_s, time_s, windows, own or known is not NO_FLOOR, standing=standing)

    @property
    def room(self) -> int:
        """For snapshots, in the unfinished window."""
        return WINDOW - len(self.waiting)

    def hear(self, each: np.ndarray, time_s: float) -> Change | None:
        """Take in at most `room` readings, of which the last is from `time_s`."""
        self.waiting += list(each)
        if self.room:
            return None
        window, self.waiting = Profile.of(np.array(self.waiting)), []
        since_s, self.last_s = min(self.last_s, time_s), time_s
        if window.is_like(self.floor):
            self.steady = self.standing = None
            self._drift(window, time_s - since_s)
        elif self.steady and window.is_like(self.steady.profile) and self.steady.since_s <= time_s:
            return self._holds(self.steady, window, time_s)
        else:
            self.steady = Steady(window, since_s)
        return None

    def _drift(self, window: Profile, elapsed_s: float) -> None:
        self.windows += 1
        weight = max(min(elapsed_s / DRIFT_S, 0.25), 1 / self.windows if self.windows <= SETTLING else 0)
        values = self.floor.values + np.float32(weight) * (window.values - self.floor.values)
        for part, most_db in ((SHAPE, MOST_DRIFT_DB), (LEVEL, GAIN_DB)):  # A jammer must not creep into the floor.
            values[part] = np.clip(values[part], self.anchor.values[part] - most_db, self.anchor.values[part] + most_db)
        self.floor = Profile(values, window.spread_db)

    def _holds(self, steady: Steady, window: Profile, time_s: float) -> Change | None:
        steady.windows += 1
        if steady.windows <= SETTLING:
            values = steady.profile.values
            steady.profile = Profile(values + (window.values - values) / steady.windows, window.spread_db)
        new, lasted_s = steady.profile, time_s - steady.since_s
        if ordinary := new.could_be(self.origin):
            needed_s, was_no_jammer = float(LASTING_S), True
        elif new.is_quieter_than(self.floor):  # A young floor may have had a jammer in it.
            needed_s, was_no_jammer = min(steady.since_s - self.began_s, DRIFT_S), True
        else:
            louder_only = new.has_shape_of(self.floor) and new.level_db > self.floor.level_db + GAIN_DB
            needed_s, was_no_jammer = DRIFT_S if louder_only else np.inf, False
        if lasted_s >= needed_s:
            self.floor, self.anchor, self.is_clean = new, new, True
            self.origin = self.origin if ordinary else new
            self.steady = self.standing = None
            return Change(steady.since_s, was_no_jammer)
        if lasted_s >= LASTING_S and not was_no_jammer:
            self.standing = new
        return None
