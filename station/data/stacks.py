"""A table's `index` column, which picks one array of a stack, unless it only counts the table's rows."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from station.data.table import INDEX, SPAN, Row, read_table
from station.recordings import Recording

READ = INDEX[0]  # The others may count from 1, or through several files.


@dataclass
class IndexColumns:
    """Of one table. No row that seems to mean a part of a file ever labels the whole."""

    table: Path
    _named: set[Recording] = field(default_factory=set)

    def picked(self, row: Row, recording: Recording) -> range | None:
        """The snapshots that the row's index picks, or None where it picks none. Raises ValueError if in doubt."""
        column = next(filter(row.text, INDEX), None)
        if not column or len(recording.snapshots) == 1 or any(map(row.text, SPAN)):
            return None
        spectrograms, again = recording.kind == "spectrogram", recording in self._named
        self._named.add(recording)
        stacked = spectrograms or (recording.path.suffix.lower() == ".npy" and recording.snapshots[-1].capture > 0)
        if stacked and column == READ and not self._counts_rows:
            return self._array(row, recording)
        if not (spectrograms or again):
            return None
        if stacked and column == READ:
            cause, mend = "may only count the rows", "give start_s and end_s"
        elif stacked:
            cause, mend = "is not read", f"rename it to '{READ}' if it counts each file's arrays from 0"
        else:
            cause, mend = "is read only for stacks of arrays", "give start_s and end_s"
        raise ValueError(
            f"{self.table}: the column '{column}' {cause}, so a label would cover all of {recording.path.name}: "
            f"{mend}, or rename the column to 'remark' if that is meant"
        )

    def _array(self, row: Row, stack: Recording) -> range:
        """An array of samples may be long enough for several snapshots."""
        place = attrgetter("index" if stack.kind == "spectrogram" else "capture")
        index, last = _whole_number(row), place(stack.snapshots[-1])
        if index is None or index > last:
            raise ValueError(
                f"{self.table}, row {row.line}: {stack.path.name} has no array {row.text(READ)!r}: "
                f"give an index from 0 to {last}"
            )
        return range(*(bisect_left(stack.snapshots, edge, key=place) for edge in (index, index + 1)))

    @cached_property
    def _counts_rows(self) -> bool:
        """As when pandas has written it: 0, 1, 2, or 1, 2, 3, beside another file in each row."""
        files: set[str] = set()
        first = None
        for count, row in enumerate(read_table(self.table, READ)):
            first = first if count else _whole_number(row)
            if first not in (0, 1) or _whole_number(row) != first + count or row.text("file") in files:
                return False
            files.add(row.text("file"))
        return len(files) > 1


def _whole_number(row: Row) -> int | None:
    """A column with empty cells comes from pandas as 0.0, 1.0, 2.0."""
    digits = row.text(READ).removesuffix(".0").removesuffix(",0")
    return int(digits) if digits.isdecimal() and len(digits) < 20 else None
