"""Which files of a folder are recordings. Whatever might be one counts, so that opening it can complain."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from common.errors import InputError
from station.recordings.formats import ion_xml
from station.recordings.formats.pocketsdr import TAG
from station.recordings.formats.sigmf import DATA, META, dataset_name

_OTHER_SUFFIXES = {
    *(".md", ".rst", ".txt", ".pdf", ".html", ".doc", ".docx", ".odt", ".log", ".bib", ".cff"),
    *(".csv", ".tsv", ".xls", ".xlsx", ".ods", ".toml", ".json", ".jsonl", ".yaml", ".yml", ".xml", ".ini", ".cfg"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".bmp", ".tif", ".tiff", ".webp"),
    *(".py", ".pyc", ".ipynb", ".sh", ".m", ".grc", ".conf", ".md5", ".sha256", ".sigmf-collection"),
    *(".htm", ".err", ".pid", ".lock", ".nmea", ".gpx", ".kml", ".sha1", ".sha512", ".url", ".service"),
    *(".bak", ".old", ".orig", ".save", ".swp", ".swo", TAG, *ion_xml.SUFFIXES),
    *(".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload"),  # not yet whole
}
_OTHER_NAMES = {
    *("readme", "license", "licence", "copying", "notice", "authors", "changelog", "makefile"),
    *("md5sums", "sha256sums", "thumbs.db", "nohup.out"),
}
_BACKUP_OR_OLD_LOG = re.compile(r".*~|#.*#|~\$.*|slurm-.*\.out|.*\.(log|out|err)[.-]\d+(\.\w+)?")


def find_recordings(path: Path) -> list[Path]:
    """The file `path`, or the recordings at any depth in the folder `path`, sorted."""
    if not path.is_dir():
        if not (path.exists() or path.with_name(path.name + META).exists()):
            raise InputError(f"{path}: no such file or folder")
        return [path]
    if not (found := recordings_among(list(walk(path)))):
        raise InputError(f"{path}: holds no recordings: add SigMF, raw IQ, WAV, SBF, UBX or .npy files")
    return found


def recordings_among(files: list[Path]) -> list[Path]:
    """The `files` that are neither documents, sidecars, backups and logs, nor the samples of a SigMF pair."""
    paired = {samples_file(file) for file in files if file.suffix == META}
    return [file for file in files if file not in paired and not _is_other(file)]


def _is_other(file: Path) -> bool:
    name = file.name.lower()
    return file.suffix.lower() in _OTHER_SUFFIXES or name in _OTHER_NAMES or bool(_BACKUP_OR_OLD_LOG.fullmatch(name))


def samples_file(path: Path) -> Path:
    """Where the samples of the recording `path` lie."""
    if path.suffix != META:
        return path
    data = path.with_suffix(DATA)
    return data if os.path.lexists(data) else path.with_name(dataset_name(path) or data.name)


def walk(folder: Path, seen: set[Path] | None = None, complain: Callable[[str], None] | None = None) -> Iterator[Path]:
    """Every file that is not hidden, sorted. Links are followed, and no folder is entered twice.

    A folder that cannot be listed is an error, unless there is someone to `complain` to.
    """
    seen = set() if seen is None else seen
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        with os.scandir(folder) as scan:
            children = sorted((child.name, child.is_dir()) for child in scan)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and folder.parent.resolve() in seen and not folder.is_symlink():
            return  # It has been removed since it was listed.
        problem = f"{error.filename}: {error.strerror}"
        if complain is None:
            raise InputError(problem) from None
        complain(problem)
        return
    for name, is_folder in children:
        if not name.startswith(".") and name not in ("__MACOSX", "lost+found"):
            yield from walk(folder / name, seen, complain) if is_folder else [folder / name]
