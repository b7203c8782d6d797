"""A station's own classes in station.toml. One comes with its first label, and goes with its last."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from common.classes import CHANGE
from common.errors import InputError
from station.data.folder import LABELS_FILE, TRUTH_FILE
from station.data.table import BYTE_ORDER_MARK, read_table
from station.recordings import StationSettings
from station.recordings.facts import SETTINGS_FILE, nearest_settings_file
from station.recordings.finding import walk
from station.recordings.formats.sigmf import META
from station.review.files import read, refusal_to_write, write
from station.review.labelled import LabelledFolder


def word_for(label: str, settings: StationSettings) -> str:
    """What this station's tables call `label`. Raises InputError for a name that no class can have."""
    if not label:
        raise InputError("a class needs a name")
    words = [word for word in (label, *settings.label_map) if settings.label_map.get(word, word) == label]
    if not words:
        raise InputError(
            f"label_map in {SETTINGS_FILE} reads '{label}' as '{settings.label_map[label]}': use another name"
        )
    if label not in settings.labels:
        if label == CHANGE:
            raise InputError(f"'{CHANGE}' is what events call a lasting change of the receiver: use another name")
        StationSettings.parse({"new_classes": [label]}, "that name")
    return words[0]


def declare(folder: Path, label: str) -> None:
    with _settings(nearest_settings_file(folder) or folder / SETTINGS_FILE) as document:
        document.setdefault("new_classes", []).insert(0, label)


def forget_if_unused(folder: LabelledFolder, label: str) -> Path | None:
    """Returns a file for whose sake the class stays, which may be another station's that shares the station.toml."""
    path = nearest_settings_file(folder.path)
    if not path or label not in folder.settings.new_classes:
        return None
    if label in folder.settings.label_map.values() or refusal_to_write(path):
        return path
    own = (each.table or folder.path / each.file for each in folder.statements if each.label == label)
    others = (file for file in walk(path.parent, complain=lambda _: None) if _uses(file, label))
    if user := next(own, None) or next(others, None):
        return user
    with _settings(path) as document:
        names = document.setdefault("new_classes", [])
        del names[folder.settings.new_classes.index(label)]
        if not names and "#" not in names.as_string() + names.trivia.comment:
            del document["new_classes"]
    folder.reread()
    return None


def _uses(file: Path, label: str) -> bool:
    try:
        if file.name.lower() in (LABELS_FILE, TRUTH_FILE):
            return any(row.text("label").lower() == label for row in read_table(file))
        return file.suffix == META and f'"{label}"' in read(file).lower()
    except InputError:
        return True  # It may, once it is mended.


@contextmanager
def _settings(path: Path) -> Iterator[tomlkit.TOMLDocument]:
    """Saved at the end, with its comments and line endings."""
    before = read(path)
    document = tomlkit.parse(before.removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n"))
    yield document
    after = document.as_string().replace("\n", "\r\n" if "\r\n" in before else "\n")
    write(path, BYTE_ORDER_MARK * before.startswith(BYTE_ORDER_MARK) + after)
