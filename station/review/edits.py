"""How labels are given, changed and removed in a station's files."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from common.errors import InputError
from station.data.live import labels_locked
from station.data.table import Cells, can_name, edited
from station.recordings.opener import open_recording
from station.review import classes
from station.review.candidates import Candidate, Candidates
from station.review.files import read, refusal_to_write, write
from station.review.labelled import LabelledFolder, Statement


def relabel(candidates: Candidates, candidate: Candidate, shown: str | None, label: str | None) -> None:
    """Give, change or remove a snapshot's label, provided that the files still have the `shown` one."""
    folder = candidates.folder
    with _editing(folder):
        if (filed := candidates.label(candidate)) == label:
            return
        if filed != shown:
            said = f"labelled '{filed}'" if filed else "unlabelled"
            raise InputError(f"this snapshot has been {said} meanwhile, in another tab or in {folder.table.name}")
        if refusal := refusal_to_change(folder, candidates.about(candidate)):
            raise InputError(refusal)
        if filed and candidate.place and not candidates.in_folder(candidate):
            raise InputError(f"{candidate.file} has changed since it was shown: load the page again")
        word = None if label is None else classes.word_for(label, folder.settings)
        rows = [each for each in candidates.about(candidate) if each.label]
        if word and not rows:
            _add(candidates, candidate, word, label)
        else:
            _save(folder, _edited((row, _parted(folder, row, candidate, word)) for row in rows), label)
        if not label and candidates.in_database(candidate):
            _remove_copy(folder, candidate)
        if filed:
            classes.forget_if_unused(folder, filed)


def rename(folder: LabelledFolder, old: str, new: str) -> Path | None:
    """Give `new` to all that has the station's own class `old`. Returns a file for whose sake `old` stays declared."""
    with _editing(folder):
        if old not in folder.settings.new_classes:
            raise InputError(f"'{old}' is not one of this station's new classes")
        if new == old:
            return None
        word = classes.word_for(new, folder.settings)
        _save(folder, _edited((row, [{"label": word}]) for row in folder.statements if row.label == old), new)
        return classes.forget_if_unused(folder, old)


def refusal_to_change(folder: LabelledFolder, statements: Sequence[Statement]) -> str | None:
    if folder.settings.dataset:
        return f"this station's labels are the lists of the data set '{folder.settings.dataset}': change them there"
    if any(each.test for each in statements):
        return "this snapshot is held out for testing, so the page leaves its label alone"
    if annotated := next((each.file for each in statements if each.label and not each.table), None):
        return f"this label is an annotation in {annotated}, and no recording is altered: change it there"
    return None


@contextmanager
def _editing(folder: LabelledFolder) -> Iterator[None]:
    """From the files as they are now, and never at the same time as another `jamwatch review` or the monitor."""
    with labels_locked(folder.path):
        folder.refresh()
        yield


def _parted(folder: LabelledFolder, row: Statement, candidate: Candidate, word: str | None) -> list[Cells]:
    """What takes the place of a row. Its other snapshots keep their label."""
    own: list[Cells] = [{"label": word}] if word else []
    if len(row.snapshots) == 1:
        return own
    assert candidate.place  # A copy has only one snapshot.
    snapshots, index = folder.recordings[row.file].snapshots, candidate.place[1]

    def span(first: int, last: int) -> Cells:
        """Both ends are written, since a row may have had an index in their place."""
        return {"start_s": snapshots[first].start_s, "end_s": snapshots[last].start_s + snapshots[last].duration_s}

    before = [span(row.snapshots[0], index - 1)] if index > row.snapshots[0] else []
    after = [span(index + 1, row.snapshots[-1])] if index < row.snapshots[-1] else []
    return [*before, *({**cells, **span(index, index)} for cells in own), *after]


def _edited(changes: Iterable[tuple[Statement, Sequence[Cells]]]) -> dict[Path, str]:
    """The new text of each table."""
    tables: dict[Path, dict[int, Sequence[Cells]]] = defaultdict(dict)
    for row, cells in changes:
        if row.table:
            tables[row.table][row.line] = cells
    return {table: edited(table, read(table), rows) for table, rows in tables.items()}


def _add(candidates: Candidates, candidate: Candidate, word: str, label: str | None) -> None:
    """A row for its own recording where that is still there, and otherwise for a copy."""
    folder, table, row = candidates.folder, candidates.folder.table, dict[str, str | float](label=word)
    if can_name(candidate.file) and candidates.in_folder(candidate):
        row |= {"file": candidate.file, "start_s": candidate.start_s, "end_s": candidate.start_s + candidate.duration_s}
        _save(folder, {table: edited(table, read(table), {}, [row])}, label)
        return
    clip, copy = candidates.clip(candidate), folder.path / candidate.copy
    row["file"] = name = f"{candidate.copy}/{clip.file_name}"
    texts = {table: edited(table, read(table), {}, [row])}
    _refuse_unwritable(texts)
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=copy.parent) as scratch:  # It appears whole, or not at all.
            clip.save(Path(scratch) / copy.name, candidate.utc_s)
            (Path(scratch) / copy.name).rename(copy)
    folder.recordings[name] = open_recording(folder.path / name)
    _save(folder, texts, label)


def _save(folder: LabelledFolder, texts: Mapping[Path, str], label: str | None) -> None:
    """The class goes first, so that a round that begins meanwhile never finds a row without it."""
    _refuse_unwritable(texts)
    if folder.changed():
        raise InputError(f"{folder.table} was saved at this very moment: try again")
    if label and label not in folder.settings.labels:
        classes.declare(folder.path, label)
    for table, text in texts.items():
        write(table, text)
    if any(table.name in problem for table in texts for problem in folder.problems):
        folder.reopen()  # The edit may have mended it.
    else:
        folder.reread()


def _refuse_unwritable(tables: Iterable[Path]) -> None:
    if refusal := next(filter(None, map(refusal_to_write, tables)), None):
        raise InputError(refusal)


def _remove_copy(folder: LabelledFolder, candidate: Candidate) -> None:
    """Unless a row still names it."""
    names = [name for name in folder.recordings if name.startswith(f"{candidate.copy}/")]
    if names and not folder.about(*((name, 0) for name in names)):
        shutil.rmtree(copy := folder.path / candidate.copy)
        for name in names:
            del folder.recordings[name]
        with suppress(OSError):
            copy.parent.rmdir()
