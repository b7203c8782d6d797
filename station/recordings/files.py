"""The checks that any file must pass before its format matters."""

from pathlib import Path
from stat import S_ISREG

from common.errors import InputError

_LFS_POINTER = b"version https://git-lfs"


def checked_size(path: Path) -> int:
    """The size in bytes of a file that is readable, not empty, and not a stand-in for the data."""
    try:
        status = path.stat()
        if not S_ISREG(status.st_mode):
            raise InputError(f"{path}: not a regular file: name a recording that is saved on disk")
        with path.open("rb", buffering=0) as file:
            start = file.read(len(_LFS_POINTER))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not start:
        raise InputError(f"{path}: the file is empty: record or copy it again, or remove it")
    if start == _LFS_POINTER:
        raise InputError(f"{path}: a Git LFS pointer, not the data: run 'git lfs pull' in its repository")
    return status.st_size
