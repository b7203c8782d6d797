"""What giving a label changes in a station folder, and how each change is taken back."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_IMODE
from tempfile import TemporaryDirectory

import tomlkit

from common.errors import InputError
from common.files import replacing
from station.data.folder import LABELS_FILE
from station.data.table import BYTE_ORDER_MARK, read_verbatim, with_row, without_row
from station.monitor.database import REVIEWED
from station.recordings import StationSettings
from station.recordings.clip import Clip
from station.recordings.facts import SETTINGS_FILE, nearest_settings, nearest_settings_file


@dataclass(frozen=True)
class Edit:
    path: Path
    before: str | None  # None where there was no file
    after: str

    def apply(self) -> "Edit":
        _write(self.path, self.after)
        return self

    def revert(self) -> bool:
        """Put the file back as it was, unless it has changed since."""
        if _read(self.path) != self.after:
            return False
        _write(self.path, self.before)
        return True


@dataclass(frozen=True)
class Given:
    """A label, and all that was written for it."""

    label: str
    table: Edit
    row: str
    declaration: Edit | None
    copy: Path | None

    def retract(self) -> None:
        """The row goes first, so that a round that begins meanwhile never finds it without its file or its class."""
        path = self.table.path
        if not self.table.revert():
            _write(path, without_row(path, _read(path) or "", self.row))
        table = (_read(path) or "").lower()
        if self.declaration and self.label not in table:
            self.declaration.revert()
        if self.copy and self.copy.name not in table:
            shutil.rmtree(self.copy, ignore_errors=True)
            with suppress(OSError):
                self.copy.parent.rmdir()


def give(folder: Path, label: str, place: tuple[str, float, float] | Clip, utc_s: float | None = None) -> Given:
    """Label the span (file, start_s, end_s) of a recording in `folder`, or a clip, which becomes a recording there."""
    word, declaration = prepare(folder, label)
    copy = None
    if isinstance(place, Clip):
        copy = folder / REVIEWED / place.digest
        file, span_s = f"{REVIEWED}/{copy.name}/{place.file_name}", None
    else:
        file, span_s = place[0], place[1:]
    path = table_path(folder)
    before = _read(path)
    after, row = with_row(path, before or "", file, word, span_s)
    if isinstance(place, Clip) and copy and not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=copy.parent) as scratch:  # It appears whole, or not at all.
            place.save(Path(scratch) / copy.name, utc_s)
            (Path(scratch) / copy.name).rename(copy)
    if declaration:
        declaration.apply()
    return Given(label, Edit(path, before, after).apply(), row, declaration, copy)


def prepare(folder: Path, label: str) -> tuple[str, Edit | None]:
    """The word for `label` in this station's table, and the edit of station.toml that a class new to it needs."""
    if not label:
        raise InputError("a class needs a name")
    settings = nearest_settings(folder)
    words = [word for word in (label, *settings.label_map) if settings.label_map.get(word, word) == label]
    if not words:
        raise InputError(
            f"label_map in {SETTINGS_FILE} reads '{label}' as '{settings.label_map[label]}': use another name"
        )
    if label in settings.labels:
        return words[0], None
    StationSettings.parse({"new_classes": [label]}, "that name")
    path = nearest_settings_file(folder) or folder / SETTINGS_FILE
    before = _read(path)
    text = (before or "").removeprefix(BYTE_ORDER_MARK)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    document.setdefault("new_classes", []).insert(0, label)
    after = document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
    return words[0], Edit(path, before, BYTE_ORDER_MARK * (text != (before or "")) + after)


def table_path(folder: Path) -> Path:
    return next((file for file in sorted(folder.iterdir()) if file.name.lower() == LABELS_FILE), folder / LABELS_FILE)


def _read(path: Path) -> str | None:
    return read_verbatim(path) if path.exists() else None


def _write(path: Path, text: str | None) -> None:
    path = path.resolve()  # A link stays a link.
    if text is None:
        path.unlink()
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only: allow writing to it")
    mode = S_IMODE(path.stat().st_mode) if path.exists() else None
    with replacing(path, mode or 0o666) as scratch:
        scratch.write_bytes(text.encode())
    if mode:
        path.chmod(mode)  # in full, whatever the umask
