"""What a station's files say about its snapshots, and in which row. The page knows no label but these."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common.files import change_mark
from station.data.folder import LABELS_FILE, survey
from station.data.labels import Catalogue, annotation_spans, table_spans
from station.events.source import unicode_name
from station.recordings import Facts, Recording
from station.recordings.facts import nearest_settings, nearest_settings_file
from station.recordings.finding import walk

Place = tuple[str, int]  # a recording's name in the folder, and the index of a snapshot


@dataclass(frozen=True, slots=True)
class Statement:
    """What one row says. An annotation or a data set's list has no `table`, and cannot be changed."""

    file: str
    snapshots: range
    label: str | None
    test: bool = False
    table: Path | None = None
    line: int = 0


class LabelledFolder:
    """Opening all recordings may take seconds, so an edit of our own has only the tables read again."""

    def __init__(self, path: Path, facts: Facts) -> None:
        self.path, self.facts, self.readings = path, facts, 0
        self.reopen()

    def reopen(self) -> None:
        found = survey(self.path, self.facts)
        self.entries = found.station.entries
        self.recordings = {self.name(recording): recording for recording in found.station.recordings}
        self.problems = [problem for problem in found.problems if "holds no recordings" not in problem]
        self._inner_tables = [
            file for file in walk(self.path) if file.name.lower() == LABELS_FILE and file.parent != self.path
        ]
        self.reread()

    def reread(self) -> None:
        marks, self.settings = self._marks(), nearest_settings(self.path)
        self.statements = list(self._listed() if self.settings.dataset else self._stated())
        by_file = defaultdict(list)
        for number, each in enumerate(self.statements):
            by_file[each.file].append((number, each.snapshots.start, each.snapshots.stop))
        self._spans = {file: np.array(spans).T for file, spans in by_file.items()}
        self._marks_read, self.readings = marks, self.readings + 1

    def changed(self) -> bool:
        """Whether a table or station.toml has been written since it was read."""
        return self._marks() != self._marks_read

    def refresh(self) -> None:
        if self.changed():
            self.reopen()

    def about(self, *places: Place) -> list[Statement]:
        found = []
        for file, index in places:
            if file in self._spans:
                numbers, starts, stops = self._spans[file]
                found += [self.statements[number] for number in numbers[(starts <= index) & (index < stops)]]
        return found

    def name(self, recording: Recording) -> str:
        return unicode_name(recording.path.relative_to(self.path))

    @property
    def table(self) -> Path:
        """The one that takes new rows."""
        files = sorted(file for file in self.path.iterdir() if file.name.lower() == LABELS_FILE)
        return files[0] if files else self.path / LABELS_FILE

    def _marks(self) -> dict[Path, tuple[int, ...]]:
        files = [self.table, *self._inner_tables, nearest_settings_file(self.path)]
        return {file: change_mark(file) for file in files if file and file.exists()}

    def _stated(self) -> Iterator[Statement]:
        """The annotations, then the rows, the newest last. What is wrong with the others is among `problems`."""
        names = {recording: name for name, recording in self.recordings.items()}
        catalogue = Catalogue({recording.path: recording for recording in names})
        for annotated, name in names.items():
            spans = annotation_spans(annotated, catalogue, self.settings, [])
            yield from (Statement(name, span.snapshots, span.label) for span in spans)
        for table in (*self._inner_tables, self.table):
            for span in table_spans(table, "split", catalogue, self.settings, []):
                test = span.split == "test"
                yield Statement(names[span.recording], span.snapshots, span.label, test, table, span.line)

    def _listed(self) -> Iterator[Statement]:
        for entry in self.entries:
            index = entry.snapshot.index
            yield Statement(self.name(entry.recording), range(index, index + 1), entry.label, entry.test)
