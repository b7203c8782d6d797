"""Files that are either whole or absent."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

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
