"""The XML of the ION GNSS SDR metadata standard, and which such file describes a file of samples."""

import os
import time
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from pathlib import Path
from xml.etree import ElementTree

from common.errors import InputError
from common.files import change_mark
from station.recordings.facts import MAX_HZ
from station.recordings.recording import checked_size, read_start

OWN_SUFFIXES = (".sdrx", ".smfx", ".usbx", ".tgx")
SUFFIXES = (*OWN_SUFFIXES, ".xml")
MAX_METADATA_BYTES = 2**22
_UNITS_HZ = {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_TICK_NS = 20_000_000  # A change within one tick of the file system's clock leaves no trace in the folder's time.


@dataclass(frozen=True, slots=True)
class Node:
    """An element, which complains in the name of its file."""

    path: Path
    root: ElementTree.Element
    element: ElementTree.Element

    @property
    def name(self) -> str:
        return self.element.get("id", "")

    @property
    def file_name(self) -> str:
        """Of a <file>. Its samples are looked for beside the metadata, wherever they once lay."""
        return self.text("url").replace("\\", "/").rpartition("/")[2]

    def all(self, tag: str) -> list[Node]:
        return [Node(self.path, self.root, self._defined(each)) for each in self.element.findall(tag)]

    def one(self, tag: str) -> Node:
        if len(found := self.all(tag)) != 1:
            raise self.refusal(f"a <{self.element.tag}> with {len(found)} of <{tag}> is not read: it needs one")
        return found[0]

    def text(self, tag: str) -> str:
        return (self.element.findtext(tag) or "").strip()

    def says(self, tag: str, word: str) -> bool:
        """Writers spell Right as R too."""
        return self.text(tag).lower() in (word, word[0])

    def count(self, tag: str, least: int, most: int, default: int | None = None) -> int:
        if not (text := self.text(tag)) and default is not None:
            return default
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise self.refusal(f"<{tag}> must be a whole number from {least} to {most:,}, not {text[:20]!r}")
        return int(text)

    def hertz(self, tag: str) -> float | None:
        if (element := self.element.find(tag)) is None:
            return None
        try:
            hz = float(self.text(tag)) * _UNITS_HZ[element.get("format", "Hz").lower()]
        except ValueError, KeyError:
            hz = float("nan")
        if not isfinite(hz) or abs(hz) > MAX_HZ:
            raise self.refusal(f"<{tag}> must be a number of Hz, kHz, MHz or GHz, below 1 THz")
        return round(hz, 3)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")

    def _defined(self, element: ElementTree.Element) -> ElementTree.Element:
        """An empty element stands for the full one of the same id."""
        alike = (each for each in self.root.iter(element.tag) if len(each) and each.get("id") == element.get("id"))
        return element if len(element) else next(alike, element)


def is_metadata(path: Path) -> bool:
    """Any .xml may be something else."""
    suffix = path.suffix.lower()
    return suffix in OWN_SUFFIXES or (suffix == ".xml" and bool(_files_or_none(path)))


def read_files(path: Path) -> list[Node]:
    """The <file> elements of the metadata at `path`."""
    if checked_size(path) > MAX_METADATA_BYTES:
        raise InputError(f"{path}: metadata past the limit of {MAX_METADATA_BYTES >> 20} MiB: describe fewer files")
    return _parsed(path, change_mark(path))


def describing(path: Path) -> Node | None:
    """The <file> that names `path`, from the metadata of the same name or else from any in its folder."""
    for stem in dict.fromkeys((path.stem, path.name)):
        for namesake in (f"{path.parent}/{stem}{suffix}" for suffix in SUFFIXES):
            if os.path.isfile(namesake) and is_metadata(Path(namesake)):  # noqa: PTH113 (a name may be too long)
                files = read_files(Path(namesake))
                renamed = len(files) == 1 and not os.path.isfile(path.parent / files[0].file_name)  # noqa: PTH113
                if found := next((file for file in files if renamed or file.file_name == path.name), None):
                    return found
    changed_ns = path.parent.stat().st_mtime_ns
    listing = _listed.__wrapped__ if abs(time.time_ns() - changed_ns) < _TICK_NS else _listed
    files = [
        file for name in listing(path.parent.absolute(), changed_ns) for file in _files_or_none(path.parent / name)
    ]
    return next((file for file in files if file.file_name == path.name), None)


@lru_cache(maxsize=64)
def _listed(folder: Path, changed_ns: int) -> list[str]:
    """Without the cache, opening each file of a folder would list it again."""
    return sorted(name for name in os.listdir(folder) if name.lower().endswith(SUFFIXES))  # noqa: PTH208 (faster)


def _files_or_none(path: Path) -> list[Node]:
    try:
        return read_files(path)
    except InputError:
        return []


@lru_cache(maxsize=256)
def _parsed(path: Path, mark: tuple[int, ...]) -> list[Node]:
    try:
        root = ElementTree.fromstring(read_start(path, MAX_METADATA_BYTES).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not valid XML ({error}): mend it, or copy it again") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    files = [file for file in Node(path, root, root).all("file") if file.file_name not in ("", ".", "..")]
    if root.tag != "metadata" or not files:
        raise InputError(f"{path}: not ION GNSS SDR metadata: it needs a <metadata> with a <file> and its <url>")
    return files
