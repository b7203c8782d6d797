"""Changes to a member's weights as few bytes, and the error feedback that makes up for the rounding."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from common.files import replacing
from common.model.file import Model, ModelCard
from common.model.layout import Architecture, head_start, slots
from common.parallel import in_threads
from common.protocol.messages import Payload
from common.settings.scenario import EXACT

RESIDUAL_BITS = 8


def encode(change: np.ndarray, architecture: Architecture, bits: int) -> bytes:
    """Each row of a kernel as whole multiples of max|row| / (2 ** (bits - 1) - 1), entropy-coded.

    A kernel that did not move costs nothing. BatchNorm and the last layer are few, and go exactly: a rounded
    variance could fall below zero.
    """
    floats, codes = [], []
    for slot in slots(architecture).values():
        if not slot.is_kernel:
            floats.append(change[slot.place].tobytes())
            continue
        kernel = change[slot.place].reshape(slot.shape[0], -1)
        steps = np.maximum(kernel.max(axis=1), -kernel.min(axis=1)) / np.float32(2 ** (bits - 1) - 1)
        if steps.any() and bits == EXACT:
            steps[:] = 1
            codes.append(kernel.tobytes())
        elif steps.any():
            with np.errstate(invalid="ignore"):  # A NaN lives on in its row's step, for the receiver to refuse.
                codes.append(np.rint(kernel / np.where(steps, steps, 1)[:, None]).astype(np.int8).tobytes())
        floats.append(steps.tobytes())
    deflate = zlib.compressobj(level=int(bits < RESIDUAL_BITS), strategy=zlib.Z_RLE)
    parts = [bytes([bits]), *floats, change[head_start(architecture) :].tobytes(), *codes]
    return b"".join([*map(deflate.compress, parts), deflate.flush()])


def decode(data: bytes, architecture: Architecture, size: int) -> np.ndarray:
    """The `size` floats of a change. Bytes that are anything else raise ValueError, and never unpack to more."""
    change, inflate = np.zeros(size, np.float32), zlib.decompressobj()
    try:
        stream = memoryview(inflate.decompress(data, 5 * size))
    except zlib.error as error:
        raise ValueError(error) from None

    def take(count: int, kind: type) -> np.ndarray:
        nonlocal stream
        values: np.ndarray = np.frombuffer(stream, kind, count)
        stream = stream[values.nbytes :]
        return values

    kind = np.float32 if take(1, np.uint8)[0] == EXACT else np.int8
    kernels = []
    for slot in slots(architecture).values():
        if slot.is_kernel:
            kernels.append((change[slot.place].reshape(slot.shape[0], -1), take(slot.shape[0], np.float32)))
        else:
            change[slot.place] = take(len(change[slot.place]), np.float32)
    change[head_start(architecture) :] = take(size - head_start(architecture), np.float32)
    for kernel, step in kernels:
        if step.any():
            with np.errstate(invalid="ignore", over="ignore"):
                np.multiply(take(kernel.size, kind).reshape(kernel.shape), step[:, None], out=kernel)
    if len(stream) or not inflate.eof:
        raise ValueError("the change is of another size")
    return change


def changed(model: Model, changes: Payload, card: ModelCard) -> Model:
    """`model` plus `changes`, grown to the classes of `card`. The server and every station get the same bits."""

    def add(index: int) -> np.ndarray:
        member = decode(changes[index], model.card.architecture, model.card.size)
        return np.add(member, model.members[index], out=member)

    members = in_threads(add, range(len(model.members)))
    return Model(card, Model(model.card, members).with_classes(card.classes).members)


def digest(model: Model) -> str:
    """A name for exactly these weights."""
    return sha256(b"".join(in_threads(lambda flat: sha256(flat.data).digest(), model.members))).hexdigest()[:32]


@dataclass(frozen=True)
class Feedback:
    """A sender's memory of what rounding has held back. It is kept by round, so a round can be done again."""

    folder: Path
    architecture: Architecture
    bits: int

    def compress(self, changes: list[np.ndarray], round_: int, after: int) -> Payload:
        """Encode `changes`, which are used up, together with the residual of round `after`."""
        if self.bits == EXACT:
            return in_threads(lambda change: encode(change, self.architecture, EXACT), changes)
        earlier = self._load(after)

        def compress_one(index: int) -> tuple[bytes, np.ndarray]:
            change, trunk = changes[index], changes[index][: head_start(self.architecture)]
            with suppress(KeyError, ValueError):  # A lost residual costs one round's rounding, and no more.
                trunk += decode(earlier[str(index)].tobytes(), self.architecture, trunk.size)
            data = encode(change, self.architecture, self.bits)
            with np.errstate(invalid="ignore"):
                change -= decode(data, self.architecture, change.size)
            return data, np.frombuffer(encode(trunk, self.architecture, RESIDUAL_BITS), np.uint8)

        payload, residuals = zip(*in_threads(compress_one, range(len(changes))), strict=True)
        with replacing(self._path(round_)) as scratch:
            save_file({str(index): data for index, data in enumerate(residuals)}, scratch)
        for spent in set(range(round_)) - {after}:
            self._path(spent).unlink(missing_ok=True)
        return list(payload)

    def _load(self, round_: int) -> dict[str, np.ndarray]:
        try:
            return load_file(self._path(round_))
        except FileNotFoundError, SafetensorError:
            return {}

    def _path(self, round_: int) -> Path:
        return self.folder / f"v1-round-{round_}.safetensors"  # v1 is the format's version.
