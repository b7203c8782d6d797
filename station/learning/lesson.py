"""What a member is taught in one turn, and the batches in which it is served."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from common.classes import INTERFERENCE, NONE
from common.front_end import ROWS, SHAPE
from common.method import Training
from station.floor import Pictures

SHIFT = ROWS // 8
STRETCH = 0.25  # in nepers


@dataclass(frozen=True)
class Examples:
    """Snapshots with the classes that each may be. A label allows one; `interference` allows all but `none`."""

    pictures: Pictures
    rows: np.ndarray  # (n,)
    allowed: np.ndarray  # (n, classes)
    weight: int = 1  # how much more often than others these are drawn for a balanced batch
    negative: bool = False  # The classes not allowed were ruled out by the vote, and nothing more is known.


@dataclass(frozen=True)
class Batch:
    images: np.ndarray
    allowed: np.ndarray
    weight: np.ndarray  # of each row in the loss
    negative: np.ndarray


def allowed_classes(labels: Sequence[str] | np.ndarray, classes: Sequence[str]) -> np.ndarray:
    stated, names = np.array(labels, str)[:, None], np.array(classes)
    return (stated == names) | ((stated == INTERFERENCE) & (names != NONE))


def size(lesson: Sequence[Examples]) -> int:
    return sum(len(examples.rows) for examples in lesson)


def batches(lesson: Sequence[Examples], training: Training, rng: np.random.Generator) -> Iterator[Batch]:
    """Endless batches: half clean and half jammed if `training.balanced`, otherwise shuffled epochs."""
    source = np.concatenate([np.full(len(examples.rows), index) for index, examples in enumerate(lesson)])
    rows = np.concatenate([examples.rows for examples in lesson])
    allowed = np.concatenate([examples.allowed for examples in lesson])
    negative = np.array([examples.negative for examples in lesson])[source]
    weight = np.array([examples.weight for examples in lesson], float)[source]

    if training.balanced:
        draws = _balanced(allowed[:, 0], weight, training.batch, rng)
    else:
        draws = _shuffled(len(rows), training.batch, rng)
    for chosen in draws:
        images = np.empty((len(chosen), *SHAPE), np.float32)
        for index in np.unique(source[chosen]):
            here = source[chosen] == index
            blind = rng.random(here.sum()) < training.blind_share
            images[here] = lesson[index].pictures.images(rows[chosen[here]], blind)
        kind = negative[chosen]
        share = 1 / np.bincount(kind).astype(np.float32)[kind.astype(int)]  # Each kind of loss is a mean of its own.
        yield Batch(augment(images, rng) if training.augment else images, allowed[chosen], share, kind)


def _shuffled(total: int, batch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each epoch in batches of nearly equal size: a last batch of two would upset BatchNorm."""
    while True:
        yield from np.array_split(rng.permutation(total), -(-total // batch))


def _balanced(clean: np.ndarray, weight: np.ndarray, batch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    sides = [rows for rows in (np.flatnonzero(clean), np.flatnonzero(~clean)) if len(rows)]
    while True:
        yield np.concatenate([rng.choice(s, batch // len(sides), p=weight[s] / weight[s].sum()) for s in sides])


def augment(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same jammer from another device: mirrored in frequency or time, tuned a little off, wider or narrower."""
    count, middle = len(images), (ROWS - 1) / 2
    stretch = rng.choice([-1, 1], (count, 1)) * np.exp(rng.uniform(-STRETCH, STRETCH, (count, 1)))
    rows = np.rint(middle + stretch * (np.arange(ROWS) - middle) + rng.uniform(-SHIFT, SHIFT, (count, 1))).astype(int)
    moved = zip(images, rows % ROWS, rng.choice([-1, 1], count), strict=True)
    return np.array([image[:, own, ::along] for image, own, along in moved])
