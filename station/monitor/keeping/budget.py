"""The room that `heard/` may take. The oldest goes first, and nothing goes that has a label."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from station.data.heard import HEARD, SORTS, Sort, TimedClip, receiver_mark, save_clips, stamp
from station.data.live import label_tables, labels_locked, named_files
from station.recordings.clock import utc_in_name
from station.recordings.finding import walk
from station.recordings.formats.sigmf import META

SHARES: dict[Sort, float] = {"passes": 0.5, "quiet": 0.4, "doubtful": 0.1}
WEEK_S = 7 * 86_400
FEWEST = 16  # of a sort, which stay past their week. A country road has few passes.
BLOCK_BYTES = 4096
LEFT_FREE_BYTES = 2**27  # for the events
BATCH_NAME = re.compile(r"\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{8}")  # Whatever else lies there is somebody else's.
LEFT_OVER = re.compile(
    rf"\.(draft-\w+|{BATCH_NAME.pattern})"
)  # by a monitor that was killed while it wrote or removed one


class Batch(NamedTuple):
    sort: Sort
    utc_s: float
    size_bytes: int


@dataclass
class Budget:
    folder: Path  # the station's
    most_bytes: float
    batches: dict[Path, Batch] = field(default_factory=dict)  # less those that were found to be labelled

    @classmethod
    def resume(cls, folder: Path, most_bytes: float) -> Self:
        budget = cls(folder, most_bytes)
        for sort in SORTS:
            for path in (folder / HEARD / sort).glob("*"):
                if LEFT_OVER.fullmatch(path.name):
                    shutil.rmtree(path, ignore_errors=True)
                elif BATCH_NAME.fullmatch(path.name) and (utc_s := utc_in_name(path)):
                    budget.batches[path] = Batch(sort, utc_s, _size_bytes(path))
        return budget

    def share_bytes(self, sort: Sort) -> float:
        return SHARES[sort] * self.most_bytes

    def latest_utc_s(self, sort: Sort, receiver: str) -> float:
        own = (each for path, each in self.batches.items() if path.name.endswith(receiver_mark(receiver)))
        return max((each.utc_s for each in own if each.sort == sort), default=0)

    def add(self, sort: Sort, receiver: str, clips: Sequence[TimedClip]) -> None:
        """Room is made first, so the budget holds at every moment. What there is no room for is not kept."""
        utc_s = clips[-1].utc_s
        path = self.folder / HEARD / sort / f"{stamp(utc_s)}-{receiver_mark(receiver)}"
        size_bytes = sum(len(clip.data) + BLOCK_BYTES for _, clip in clips) + 4 * BLOCK_BYTES  # at most
        if path.exists() or size_bytes > self.share_bytes(sort):
            return
        with labels_locked(self.folder):
            for each in SORTS:
                self._make_room(each, size_bytes * (each == sort), utc_s)
        if shutil.disk_usage(self.folder).free >= LEFT_FREE_BYTES + size_bytes:
            save_clips(path, clips)
            self.batches[path] = Batch(sort, utc_s, _size_bytes(path))

    def _make_room(self, sort: Sort, size_bytes: int, utc_s: float) -> None:
        """What a wrong clock has put in the future grows old too."""
        ages_s = {path: abs(utc_s - each.utc_s) for path, each in self.batches.items() if each.sort == sort}
        due = []
        for rank, path in enumerate(sorted(ages_s, key=ages_s.__getitem__)):
            size_bytes += self.batches[path].size_bytes
            if size_bytes > self.share_bytes(sort) or (rank >= FEWEST and ages_s[path] > WEEK_S):
                due.append(path)
        labelled = self._labelled(due) if due else set()
        for path in due:
            if path not in labelled and path.exists():
                shutil.rmtree(path.rename(path.with_name(f".{path.name}")))
            del self.batches[path]

    def _labelled(self, batches: list[Path]) -> set[Path]:
        """By a row or an annotation. While a table cannot be read, this raises InputError, and nothing goes."""
        files = [file for path in batches for file in path.glob("*")]
        annotated = (file for file in files if file.suffix == META and b"core:label" in file.read_bytes())
        return {file.parent for file in (*named_files(label_tables(walk(self.folder)), files), *annotated)}


def _size_bytes(folder: Path) -> int:
    return BLOCK_BYTES + sum(-(-file.stat().st_size // BLOCK_BYTES) * BLOCK_BYTES for file in folder.iterdir())
