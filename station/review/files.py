"""Files that a person also edits."""

import os
from pathlib import Path
from stat import S_IMODE

from common.errors import InputError
from common.files import replacing
from station.data.table import read_verbatim

LOCKS = ".~lock.{}#", "~${}"  # LibreOffice's and Excel's, beside the file that they have open


def read(path: Path) -> str:
    return read_verbatim(path) if path.exists() else ""


def write(path: Path, text: str) -> None:
    if refusal := refusal_to_write(path):
        raise InputError(refusal)
    path = path.resolve()  # A link stays a link.
    mode = S_IMODE(path.stat().st_mode) if path.exists() else None
    with replacing(path, mode or 0o666) as scratch:
        scratch.write_bytes(text.encode())
    if mode:
        path.chmod(mode)  # in full, whatever the umask


def refusal_to_write(path: Path) -> str | None:
    for lock in (file.with_name(form.format(file.name)) for file in (path, path.resolve()) for form in LOCKS):
        if lock.exists():
            return (
                f"{path.name} is open in a spreadsheet, which would save over new labels: close it there. "
                f"If it is not open, delete {lock}"
            )
    if path.exists() and not os.access(path, os.W_OK):
        return f"{path} is read-only: allow writing to it"
    return None
