"""Samples that share their bytes, as GNSS front ends write them, in the terms of the ION GNSS SDR metadata standard."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np

from station.recordings.samples import DATATYPES, Datatype

ENCODINGS = ("SIGN", "TC", "TCA", "OB", "OBA", "SM", "SMA", "MS", "MSA", "OG", "OGA")
MAX_BITS = 16


@dataclass(frozen=True, slots=True)
class Packing:
    """Where one stream's numbers lie in each chunk of bytes, and the chunks in the file."""

    name: str
    real: bool
    encoding: str
    chunk_bytes: int
    # For each number in order of time, I before Q: its bits from the highest down, each as 8 x byte + power of two.
    fields: tuple[tuple[int, ...], ...]
    negated: tuple[bool, bool] = (False, False)  # I and Q
    block_chunks: int = 0  # The chunks between a header and a footer. 0 is all of them.
    header_bytes: int = 0
    footer_bytes: int = 0

    @property
    def bits(self) -> int:
        return len(self.fields[0])

    @property
    def chunk_samples(self) -> int:
        return len(self.fields) // (1 if self.real else 2)

    @property
    def block_bytes(self) -> int:
        return self.header_bytes + self.block_chunks * self.chunk_bytes + self.footer_bytes

    @property
    def datatype(self) -> Datatype:
        """Of the unpacked samples."""
        narrow = levels(self.encoding, self.bits).itemsize == 1
        return DATATYPES[("r" if self.real else "c") + ("i8" if narrow else "i16_le")]

    def samples_in(self, size: int) -> int:
        """How many samples `size` bytes hold. The last block may be cut."""
        blocks, rest = divmod(size, self.block_bytes) if self.block_chunks else (0, size)
        chunks = max(rest - self.header_bytes, 0) // self.chunk_bytes
        return (blocks * self.block_chunks + min(chunks, self.block_chunks or chunks)) * self.chunk_samples

    def unpack(self, read: Callable[[int, int], np.ndarray], first_sample: int, count: int) -> np.ndarray:
        """Bytes (count, sample_bytes) of `datatype`, through `read(first_byte, size)`."""
        first, skipped = divmod(first_sample, self.chunk_samples)
        chunks = self._chunks(read, first, -(-(skipped + count) // self.chunk_samples))
        numbers = _numbers(self, chunks.reshape(-1, self.chunk_bytes))
        return numbers.view(np.uint8).reshape(-1, self.datatype.sample_bytes)[skipped : skipped + count]

    def _chunks(self, read: Callable[[int, int], np.ndarray], first: int, count: int) -> np.ndarray:
        start = self._first_byte(first)
        stored = read(start, self._first_byte(first + count - 1) + self.chunk_bytes - start)
        if len(stored) == count * self.chunk_bytes:
            return stored
        # After the rest of the first block, each stretch of a block's length begins with a footer and a header.
        head, rest = np.split(stored, [(self.block_chunks - first % self.block_chunks) * self.chunk_bytes])
        whole, tail = np.split(rest, [len(rest) - len(rest) % self.block_bytes])
        gap = self.footer_bytes + self.header_bytes
        return np.concatenate([head, whole.reshape(-1, self.block_bytes)[:, gap:].ravel(), tail[gap:]])

    def _first_byte(self, chunk: int) -> int:
        blocks, within = divmod(chunk, self.block_chunks) if self.block_chunks else (0, chunk)
        return blocks * self.block_bytes + self.header_bytes + within * self.chunk_bytes


@lru_cache(maxsize=32)
def levels(encoding: str, bits: int) -> np.ndarray:
    """The value of each code. An encoding that ends in A, for adjusted, has odd values that are even about zero."""
    code, half = np.arange(2**bits), 2 ** (bits - 1)
    encoding = "SMA" if encoding == "SIGN" else encoding
    adjusted = encoding.endswith("A") and bits < MAX_BITS  # At 16 bits, half a step is nothing and would not fit.
    if encoding.startswith(("SM", "MS")):
        sign, magnitude = divmod(code, half) if encoding.startswith("SM") else divmod(code, 2)[::-1]
        values = (1 - 2 * sign) * (2 * magnitude + 1 if adjusted else magnitude)
    else:
        values = {"TC": code ^ half, "OB": code, "OG": np.argsort(code ^ code >> 1)}[encoding[:2]] - half
        values = 2 * values + 1 if adjusted else values
    return values.astype(np.int8 if values.max() < 128 else "<i2")


def _numbers(packing: Packing, chunks: np.ndarray) -> np.ndarray:
    """Bytes (chunks, chunk_bytes) as numbers (chunks, fields)."""
    columns = []
    for places, table in _tables(packing):
        index = chunks[:, places[0]]
        if len(places) > 1:  # One number across several bytes.
            index = np.add.reduce([share.take(chunks[:, at]) for at, share in zip(places, table.shares, strict=True)])
        columns.append(table.numbers.take(index, axis=0))
    return columns[0] if len(columns) == 1 else np.concatenate(columns, axis=1)


@dataclass(frozen=True, slots=True)
class _Table:
    numbers: np.ndarray  # (256, numbers) by byte, or (codes, 1) by code
    shares: np.ndarray  # (bytes, 256): what each byte adds to the code


@lru_cache(maxsize=32)
def _tables(packing: Packing) -> list[tuple[list[int], _Table]]:
    """One look-up for each run of numbers that lie in the same byte, and one for each number that spans bytes."""
    plain, byte = levels(packing.encoding, packing.bits), np.arange(256)
    negative = (-np.maximum(plain, -np.iinfo(plain.dtype).max)).astype(plain.dtype)

    def places(number: int) -> list[int]:
        return sorted({bit // 8 for bit in packing.fields[number]})

    def values(number: int) -> np.ndarray:
        return negative if packing.negated[0 if packing.real else number % 2] else plain

    def share(number: int, place: int) -> np.ndarray:
        bits = enumerate(reversed(packing.fields[number]))
        return np.sum([(byte >> bit % 8 & 1) << power for power, bit in bits if bit // 8 == place], axis=0)

    tables = []
    for its_places, run in groupby(range(len(packing.fields)), places):
        shares = {number: np.array([share(number, place) for place in its_places]) for number in run}
        if len(its_places) == 1:
            by_byte = np.column_stack([values(number)[codes[0]] for number, codes in shares.items()])
            tables.append((its_places, _Table(by_byte, byte[None])))
        else:
            tables += [(its_places, _Table(values(number)[:, None], codes)) for number, codes in shares.items()]
    return tables


def _bytewise(name: str, encoding: str, bits: int) -> Packing:
    fields = [tuple(range(top, top - bits, -1)) for top in range(7, -1, -bits)]
    return Packing(name, name.startswith("r"), encoding, 1, tuple(fields[::-1] if name.endswith("_lsb") else fields))


# Two's complement, offset binary, and sign and magnitude. The first number is in the top bits, or else the lowest.
PACKINGS = {
    name: _bytewise(name, encoding, bits)
    for field in "cr"
    for kind, encoding in {"i": "TCA", "u": "OBA", "m": "SMA"}.items()
    for bits in (1, 2, 4)
    for order in ("", "_lsb")
    for name in [f"{field}{kind}{bits}{order}"]
}
