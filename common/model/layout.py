"""A network's layers, and where a member's flat array keeps each. Training and inference both build on this."""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from common.model.front_end import SHAPE

BATCH_NORM_EPSILON = 1e-5
DETAIL_STAGE = 2  # from 0
POOL_SIZE, POOL_STRIDE = 3, 2  # of the maximum that follows the stem
MEAN, VARIANCE = "running_mean", "running_var"  # how the names of BatchNorm's statistics end
Shape = tuple[int, ...]


class Traced(BaseModel, frozen=True):
    """The user's own network as plain data, so that its model can be used without its code."""

    name: str  # for people to read, and never imported
    shapes: tuple[tuple[str, Shape], ...]  # of the body: all but the last layer
    head: str  # the last layer's name
    features: int
    graph: str  # the body as ONNX that takes its weights as inputs, in zlib and Base64


Architecture = float | Traced  # ResNet18 of that width, or the user's own


class Slot(NamedTuple):
    shape: Shape
    place: slice

    @property
    def is_kernel(self) -> bool:
        return len(self.shape) > 1

    def of(self, flat: np.ndarray) -> np.ndarray:
        return flat[self.place].reshape(self.shape)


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


def head_start(architecture: Architecture) -> int:
    """Where the body ends. What follows depends on the details and the classes."""
    return next(reversed(slots(architecture).values())).place.stop


@cache
def slots(architecture: Architecture) -> dict[str, Slot]:
    """The floats of the body, under the names of its state dict."""
    if isinstance(architecture, Traced):
        return laid_out(architecture.shapes)
    resnet = resnet18(architecture)
    named = [("conv1", "bn1", resnet.stem)]
    for number, stage in enumerate(resnet.stages, 1):
        for index, block in enumerate(stage):
            names = ("conv1", "bn1"), ("conv2", "bn2"), ("downsample.0", "downsample.1")
            within = f"layer{number}.{index}."
            named += [(within + a, within + b, layer) for (a, b), layer in zip(names, block, strict=True) if layer]
    shapes: list[tuple[str, Shape]] = []
    for convolution, batch_norm, layer in named:
        shapes.append((f"{convolution}.weight", (layer.rows, layer.inputs, layer.size, layer.size)))
        shapes += [(f"{batch_norm}.{part}", (layer.rows,)) for part in ("weight", "bias", MEAN, VARIANCE)]
    return laid_out(shapes)


def laid_out(shapes: Iterable[tuple[str, Shape]], start: int = 0) -> dict[str, Slot]:
    """One after another."""
    placed = {}
    for name, shape in shapes:
        placed[name] = Slot(shape, slice(start, start + math.prod(shape)))
        start = placed[name].place.stop
    return placed
