"""NumPy files of samples or of dB spectrograms. Only the header is parsed, so nothing is ever unpickled."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.lib import format as npy

from common.errors import InputError
from station.recordings.facts import SPECTROGRAM_DB, Facts, missing
from station.recordings.iq import MAX_CAPTURES, Capture, IqRecording, count_samples, describe_stream, iq_recording
from station.recordings.recording import BadSnapshot, Kind, Recording, Snapshot, checked_size, read_bytes, receiver_key
from station.recordings.samples import Datatype, checked_range, no_signal

MAX_SPECTROGRAM_VALUES = 2**24
MAX_DB = 300.0  # Linear power must fit float32, with room for sums.
_MAX_HEADER_BYTES = 4096
_BY_COLUMN = "stored column by column, so it cannot be streamed: save numpy.ascontiguousarray(array) instead"


@dataclass(frozen=True, slots=True)
class _Array:
    first_byte: int
    dtype: np.dtype
    shape: tuple[int, ...]  # Without axes of length 1.
    order: Literal["C", "F"]


@dataclass(frozen=True, slots=True)
class _Stack(Sequence[Snapshot]):
    """Spectrograms that follow each other without a gap."""

    length: int
    duration_s: float
    sample_rate_hz: float | None
    receiver: str

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(self.length)[index]]
        index = range(self.length)[index]
        return Snapshot(index, round(index * self.duration_s, 12), self.duration_s, self.sample_rate_hz, self.receiver)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class SpectrogramRecording(Recording):
    kind: ClassVar[Kind] = "spectrogram"
    array: _Array
    stack: _Stack

    @property
    def snapshots(self) -> Sequence[Snapshot]:
        return self.stack

    def read(self, snapshot: Snapshot) -> np.ndarray:
        array, shape = self.array, self.array.shape[-2:]
        size = prod(shape) * array.dtype.itemsize
        stored = read_bytes(self.data_path, array.first_byte + snapshot.index * size, size).view(array.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            power_db = stored.reshape(shape, order=array.order).astype(np.float32, order="C")
        try:
            low, high = checked_range(power_db, -np.inf, MAX_DB)
            if low == high:
                raise no_signal(low)
        except ValueError as error:
            raise BadSnapshot(f"{self.path}: the dB values at {snapshot.start_s:.9g} s {error}") from None
        return np.exp(np.maximum(power_db, -MAX_DB) * np.float32(np.log(10) / 10))


def is_npy(start: bytes) -> bool:
    return start.startswith(npy.MAGIC_PREFIX)


def open_npy(path: Path, facts: Facts) -> Recording:
    array = _read_header(path)
    if array.dtype.kind != "c" and facts.format == SPECTROGRAM_DB:
        return _spectrograms(path, array, facts)
    return _samples(path, array, facts)


def _spectrograms(path: Path, array: _Array, facts: Facts) -> SpectrogramRecording:
    if len(array.shape) not in (2, 3):
        raise InputError(
            f"{path}: shape {array.shape} is not (frequencies, times) or a stack of such: check the format"
        )
    if prod(array.shape[-2:]) > MAX_SPECTROGRAM_VALUES:
        raise InputError(
            f"{path}: shape {array.shape} is past the limit of {MAX_SPECTROGRAM_VALUES:,} values a spectrogram: "
            "cut it into shorter ones"
        )
    if len(array.shape) == 3 and array.order == "F":
        raise InputError(f"{path}: {_BY_COLUMN}")
    receiver = receiver_key(facts.sample_rate_hz, facts.center_hz, f"{array.shape[-2]} rows")
    return SpectrogramRecording(
        path=path,
        data_path=path,
        format=SPECTROGRAM_DB,
        samples=prod(array.shape),
        sample_rate_hz=facts.sample_rate_hz,
        center_hz=facts.center_hz,
        array=array,
        stack=_Stack(prod(array.shape[:-2]), facts.snapshot_s, facts.sample_rate_hz, receiver),
    )


def _samples(path: Path, array: _Array, facts: Facts) -> IqRecording:
    number, real, planar = array.dtype, False, False
    match array.dtype.kind, array.shape, array.order:
        case ("c", (length,), _) | ("c", (_, length), "C"):
            number = np.dtype(f"{number.str[0]}f{number.itemsize // 2}")
        case "c", (_, _), "F":
            raise InputError(f"{path}: {_BY_COLUMN}")
        case "c", _, _:
            raise InputError(f"{path}: shape {array.shape} is not (samples,) or (captures, samples): reshape it")
        case (_, (length, 2), "C") | (_, (2, length), "F") | (_, (_, length, 2), "C"):
            pass
        case (_, (2, length), "C") | (_, (length, 2), "F") | (_, (_, 2, length), "C"):
            planar = True
        case _, (values,), _:
            real = not (facts.format or "").startswith("c")  # A complex format means that I and Q alternate.
            length = values if real else values // 2
        case _ if facts.format is None:
            raise missing(path, "format")
        case _:
            raise InputError(f"{path}: shape {array.shape} has no axis of I and Q: is the format {SPECTROGRAM_DB}?")
    ending = {"<": "_le", ">": "_be", "|": ""}[number.str[0]]
    name = f"{'r' if real else 'c'}{number.kind}{8 * number.itemsize}{ending}"
    stream = describe_stream(path, facts, Datatype(name, number, number.itemsize, real))
    rows = count_samples(path, stream, prod(array.shape) * array.dtype.itemsize) // length
    if rows > MAX_CAPTURES:
        raise InputError(f"{path}: {rows:,} rows is past the limit of {MAX_CAPTURES:,} captures: split the file")
    starts = (array.first_byte + row * length * stream.frame_bytes for row in range(rows))
    return iq_recording(path, name, [Capture(stream, start, length, planar=planar) for start in starts])


def _read_header(path: Path) -> _Array:
    size = checked_size(path)
    with path.open("rb") as file:
        start = BytesIO(file.read(_MAX_HEADER_BYTES))
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
        shape, by_column, dtype = read(start)
    except ValueError, TypeError, SyntaxError, TokenError:
        raise InputError(f"{path}: cut, pickled or not a .npy file: save a plain array with numpy.save") from None
    if dtype.hasobject:
        raise InputError(f"{path}: holds pickled objects, which are never loaded: save a plain array of numbers")
    if dtype.kind not in "iufc":
        raise InputError(f"{path}: holds {dtype}, not numbers: save a plain array of numbers")
    if min(shape, default=0) < 1 or prod(shape) == 1:
        raise InputError(f"{path}: the array of shape {shape} is empty or a single number: save it again, or remove it")
    if start.tell() + prod(shape) * dtype.itemsize > size:
        raise InputError(f"{path}: the file is cut: {size:,} bytes cannot hold {dtype} of shape {shape}; copy it again")
    return _Array(start.tell(), dtype, tuple(length for length in shape if length > 1), "F" if by_column else "C")
