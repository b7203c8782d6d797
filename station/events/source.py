"""A recording with a name and a clock."""

from dataclasses import dataclass

from common.files import unicode_name
from station.events.event import Clock
from station.recordings import Recording, Snapshot
from station.recordings.timing import began_utc_s


@dataclass(frozen=True)
class Source:
    """A recording under the name that events give it, and with the time of its start if it has no clock itself."""

    recording: Recording
    name: str
    began_utc_s: float | None = None
    clock: Clock | None = None
    first_s: float = 0  # where it lies in a longer stream

    @classmethod
    def of(cls, recording: Recording, name: object) -> Source:
        named_utc_s = began_utc_s(recording)
        return cls(recording, unicode_name(name), named_utc_s, None if named_utc_s is None else "name")

    def time_of(self, snapshot: Snapshot) -> tuple[float | None, Clock | None]:
        if snapshot.utc_s is not None:
            return snapshot.utc_s, "recording"
        return None if self.began_utc_s is None else self.began_utc_s + snapshot.start_s, self.clock


Item = tuple[Source, Snapshot]
