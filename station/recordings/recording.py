"""What every recording offers, whatever its format."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import ClassVar, Literal

import numpy as np

from common.errors import InputError

Kind = Literal["iq", "spectrogram"]
BYTES_PER_READ = 2**24
_SEARCH_BYTES = 8192
_LFS_POINTER = b"version https://git-lfs"


class BadSnapshot(InputError):
    """One snapshot's values cannot be a signal. The rest of its recording may be sound."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The part of a recording that gets one answer."""

    index: int  # Its place in `Recording.snapshots`.
    start_s: float
    duration_s: float
    sample_rate_hz: float | None  # Of the array that `Recording.read` returns.
    receiver: str  # Snapshots with the same key share one noise floor.
    utc_s: float | None = None  # Since 1970, where the file says.
    capture: int = 0  # Unknown time may have passed between two captures.


@dataclass(frozen=True, slots=True)
class Annotation:
    """A stretch that the file itself puts a name to."""

    text: str
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Checksum:
    """The SHA-512 that a header states for a stretch of the data file."""

    sha512: str
    first_byte: int
    size: int


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Recording(ABC):
    """A description of where the data lies. It holds neither samples nor an open file."""

    kind: ClassVar[Kind]
    path: Path
    data_path: Path
    format: str
    samples: int  # Of one channel; for spectrograms, the number of values.
    sample_rate_hz: float | None  # As recorded: twice a snapshot's, for real samples.
    center_hz: float | None
    annotations: tuple[Annotation, ...] = ()
    checksums: tuple[Checksum, ...] = ()
    sidecar: Path | None = None  # A file beside it that describes it.
    channel: int = 0  # The one that is read.
    notes: tuple[str, ...] = ()  # What was passed over or put right on opening.
    doubts: tuple[str, ...] = ()  # Signs that it is not what was stated. Opening it warns of them.

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(filter(None, (self.path, self.data_path, self.sidecar))))

    @property
    @abstractmethod
    def snapshots(self) -> Sequence[Snapshot]:
        """In order of time. Raises InputError if the recording is too short to hold one."""

    @abstractmethod
    def read(self, snapshot: Snapshot) -> np.ndarray:
        """Complex64 baseband (samples,), or float32 linear power (frequencies, times), lowest frequency first.

        Raises BadSnapshot if its values cannot be used, and another InputError if the file cannot be read.
        """

    def tuning(self, snapshot: Snapshot) -> tuple[float | None, float | None]:
        """The sample rate and the centre, in hertz, at which `snapshot` was recorded."""
        return self.sample_rate_hz, self.center_hz

    def verify(self) -> None:
        """Raise InputError if the data is not what its checksums say. This reads all of it."""
        for checksum in self.checksums:
            digest = hashlib.sha512()
            for done in range(0, checksum.size, BYTES_PER_READ):
                count = min(BYTES_PER_READ, checksum.size - done)
                digest.update(read_bytes(self.data_path, checksum.first_byte + done, count).data)
            if digest.hexdigest() != checksum.sha512.lower():
                raise InputError(f"{self.path}: the data fails its SHA-512: it is cut or changed; copy it again")


def receiver_key(sample_rate_hz: float | None, center_hz: float | None, *details: str | None) -> str:
    """Such as '60 MS/s, 1584 MHz, antenna 1'."""
    rate = f"{sample_rate_hz / 1e6:.9g} MS/s" if sample_rate_hz else None
    center = f"{center_hz / 1e6:.9g} MHz" if center_hz else None
    return ", ".join(filter(None, [rate, center, *details]))


def read_bytes(path: Path, start: int, count: int) -> np.ndarray:
    """Exactly `count` bytes, as uint8. Unlike a memory map, this leaves nothing resident."""
    try:
        with path.open("rb") as file:
            file.seek(start)
            stored = file.read(count)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(stored) < count:
        raise InputError(f"{path}: the file is cut: it ends before byte {start + count:,}; copy it again")
    return np.frombuffer(stored, np.uint8)


def read_start(path: Path, most: int) -> bytes:
    return read_bytes(path, 0, min(checked_size(path), most)).tobytes()


def first_messages(start: bytes, sync: bytes, length: Callable[[bytes], int]) -> Iterator[bytes]:
    """What may be the first messages of a receiver's log, which may begin with NMEA or in the middle of one."""
    for found in islice(re.finditer(re.escape(sync), start[:_SEARCH_BYTES]), 8):
        end = found.start() + length(start[found.start() : found.start() + 8])
        if found.start() == 0 or start[end : end + 2] in (sync, b"$G"):  # Samples hold the two bytes by chance.
            yield start[found.start() : end]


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
