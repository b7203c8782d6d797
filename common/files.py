"""Files that are either whole or absent, and that have one writer at a time."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from common.errors import InputError

SCRATCH_NAME = re.compile(r"\.[0-9a-f]{32}(\.\w+)?|\.tmp\w{6}")  # ours, and those of safetensors


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has ended well, and its content is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        scratch.touch(mode)
        allowed = scratch.stat().st_mode
        yield scratch
        scratch.chmod(allowed)  # safetensors makes its files private, whatever the umask.
        with scratch.open("rb") as file:
            os.fsync(file)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    with replacing(path, mode) as scratch:
        scratch.write_text(text, encoding="utf-8")


def sweep(folder: Path) -> None:
    """Remove the scratch files that killed writers have left below `folder`."""
    for file in folder.rglob(".*"):
        if SCRATCH_NAME.fullmatch(file.name) and file.is_file():
            file.unlink(missing_ok=True)


def unicode_name(path: object) -> str:
    """A file's name may be any bytes."""
    return os.fsencode(str(path)).decode(errors="backslashreplace")


def change_mark(file: Path) -> tuple[int, ...]:
    stat = file.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


@contextmanager
def exclusive(path: Path, refusal: str) -> Iterator[None]:
    """Hold the lock file `path`, or raise InputError if another does. It is freed however this process ends."""
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(refusal) from None
        yield


@dataclass(frozen=True)
class Inside:
    """As a class attribute: a file or folder inside the object's `path`."""

    name: str

    def __get__(self, folder: Any, _: type | None = None) -> Path:
        return folder.path / self.name
