"""ResNet18: its layers, and where a member's flat array keeps each. Training and inference both build on this."""

from functools import cache
from typing import NamedTuple

from common.model.front_end import SHAPE

BATCH_NORM_EPSILON = 1e-5
DETAIL_STAGE = 2  # from 0
POOL_SIZE, POOL_STRIDE = 3, 2  # of the maximum that follows the stem


class Layer(NamedTuple):
    """A convolution, with a row of weights for each output channel, and the BatchNorm that follows it."""

    inputs: int
    rows: int
    size: int
    stride: int
    kernel: slice
    batch_norm: slice  # weight, bias, running mean and running variance

    @property
    def variances(self) -> slice:
        return slice(self.batch_norm.stop - self.rows, self.batch_norm.stop)


class ResidualBlock(NamedTuple):
    first: Layer
    second: Layer
    shortcut: Layer | None


class ResNet18(NamedTuple):
    stem: Layer
    stages: tuple[tuple[ResidualBlock, ResidualBlock], ...]
    layers: tuple[Layer, ...]  # all of them, in the order of torchvision's state dict


@cache
def resnet18(width: float) -> ResNet18:
    """With every channel count scaled by `width`."""
    made: list[Layer] = []

    def layer(inputs: int, rows: int, size: int, stride: int) -> Layer:
        start = made[-1].batch_norm.stop if made else 0
        stop = start + rows * inputs * size * size
        made.append(Layer(inputs, rows, size, stride, slice(start, stop), slice(stop, stop + 4 * rows)))
        return made[-1]

    def block(rows: int, stride: int) -> ResidualBlock:
        inputs = made[-1].rows
        first, second = layer(inputs, rows, 3, stride), layer(rows, rows, 3, 1)
        return ResidualBlock(first, second, layer(inputs, rows, 1, stride) if stride > 1 else None)

    stem = layer(SHAPE[0], round(64 * width), 7, 2)
    stages = tuple((block(stem.rows << n, 2 if n else 1), block(stem.rows << n, 1)) for n in range(4))
    return ResNet18(stem, stages, tuple(made))


def layers(width: float) -> tuple[Layer, ...]:
    return resnet18(width).layers


def head_start(width: float) -> int:
    """Where the convolutions end. What follows depends on the details and the classes."""
    return layers(width)[-1].batch_norm.stop
