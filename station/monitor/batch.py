"""What a folder or a stream hands to the watch."""

from dataclasses import dataclass, field

from station.events.finder import Shot
from station.monitor.ledger import Bookmark


@dataclass
class Batch:
    """An empty one says that nothing is waiting."""

    shots: list[Shot] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)  # to be kept once the shots are answered
    skipped: int = 0  # snapshots since the batch before
    waiting: int = 0  # snapshots known to lie after these
