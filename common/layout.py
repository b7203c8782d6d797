"""Where a member's flat array keeps what: ResNet18's state dict, spelled out without torch."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from common.front_end import SHAPE


class Layer(NamedTuple):
    """A convolution, with a row of weights for each output channel, and the BatchNorm that follows it."""

    rows: int
    kernel: slice
    batch_norm: slice  # weight, bias, running mean and running variance

    @property
    def variances(self) -> slice:
        return slice(self.batch_norm.stop - self.rows, self.batch_norm.stop)


@cache
def layers(width: float) -> tuple[Layer, ...]:
    found, start = [], 0
    for rows, columns in _kernel_shapes(round(64 * width)):
        kernel = slice(start, start + rows * columns)
        start = kernel.stop + 4 * rows
        found.append(Layer(rows, kernel, slice(kernel.stop, start)))
    return tuple(found)


def head_start(width: float) -> int:
    """Where the last layer begins. Its size depends on the classes."""
    return layers(width)[-1].batch_norm.stop


def _kernel_shapes(stem: int) -> Iterator[tuple[int, int]]:
    yield stem, SHAPE[0] * 7 * 7
    for stage in range(4):
        rows, inputs = stem << stage, stem << max(stage - 1, 0)
        same = rows, rows * 3 * 3
        shortcut = [(rows, inputs)] if stage else []
        yield from [(rows, inputs * 3 * 3), same, *shortcut, same, same]
