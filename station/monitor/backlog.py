"""What a stream has delivered and the monitor has not yet answered.

When it is full, every second block is dropped, old and new alike. So a monitor that cannot keep up looks at all times
equally, and an event keeps its length.
"""

import time
from dataclasses import dataclass, field
from threading import Condition

from station.events.source import Source

TURN_S = 1.5  # The backlog holds what the monitor can answer in this time.
GATHER_S = 0.25  # Many snapshots at once cost less than a few at a time.
LEAST_ROOM = 128  # snapshots


@dataclass
class Turn:
    """Every `stride`th of the blocks that have come since the last turn began."""

    blocks: list[Source] = field(default_factory=list)
    stride: int = 1
    offered: int = 0  # blocks
    held: int = 0  # snapshots
    skipped: int = 0
    is_last: bool = False

    def add(self, block: Source) -> None:
        if self.offered % self.stride:
            self.skipped += _size(block)
        else:
            self.blocks.append(block)
            self.held += _size(block)
        self.offered += 1

    def thin_to(self, room: int) -> None:
        while self.held > room and len(self.blocks) > 2:
            dropped = sum(map(_size, self.blocks[1::2]))
            self.blocks, self.stride = self.blocks[::2], 2 * self.stride
            self.held, self.skipped = self.held - dropped, self.skipped + dropped


class Backlog:
    """One thread puts, and another takes. Room is counted in snapshots."""

    def __init__(self, most_room: int) -> None:
        self.room = self.most_room = max(most_room, 1)
        self.turn, self.changed, self.taken_at = Turn(), Condition(), time.monotonic()
        self.is_pressed = False  # The stream cannot wait for a whole turn.

    def put(self, block: Source, wait_s: float | None) -> None:
        """Wait so long for room, or for ever if it is None, and then make some."""
        with self.changed:
            self.is_pressed = wait_s is not None and wait_s < TURN_S
            if not self.changed.wait_for(lambda: not self._is_full(), wait_s):
                self.turn.thin_to(self.room - 1)
            self.turn.add(block)
            if self._is_full():
                self.changed.notify()

    def end(self) -> None:
        with self.changed:
            self.turn.is_last = True
            self.changed.notify()

    def take(self) -> Turn:
        with self.changed:
            gathering_s = self.taken_at + GATHER_S - time.monotonic()
            self.changed.wait_for(lambda: self.turn.is_last or self._is_full(), gathering_s)
            turn, self.turn, self.taken_at = self.turn, Turn(), time.monotonic()
            if self.is_pressed:  # The room may just have shrunk.
                turn.thin_to(2 * self.room)
            self.changed.notify()
        return turn

    def fit(self, answered: int, took_s: float) -> None:
        """Only a long turn takes room away: a short one is mostly overhead, and understates the monitor's pace."""
        is_telling = took_s > TURN_S and answered >= LEAST_ROOM
        fitting = round(answered * TURN_S / max(took_s, 1e-6))
        self.room = min(max(fitting, LEAST_ROOM if is_telling else self.room), self.most_room)

    def _is_full(self) -> bool:
        return self.turn.held >= self.room or self.turn.stride > 1


def _size(block: Source) -> int:
    return len(block.recording.snapshots)
