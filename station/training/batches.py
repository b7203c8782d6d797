"""A training set, served in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from common.model.front_end import COLUMNS, DETAILS, ROWS, SHAPE
from common.settings.method import Training
from station.data.examples import Examples
from station.spectrogram import FOLD

SHIFT = ROWS // 8
STRETCH = 0.25  # in nepers
NEW_SHARE = 1 / 8  # of a balanced batch, on top of it, so that new classes take no examples from the old
BARE_SHARE = 0.05  # of examples are shown without their details, as a user of the exported model may
ROWS_AT_ONCE = 64  # Images are made for several batches in one go.


@dataclass(frozen=True)
class Batch:
    images: np.ndarray
    details: np.ndarray
    allowed: np.ndarray
    weight: np.ndarray  # of each row in the loss
    negative: np.ndarray


def batches(training_set: Sequence[Examples], training: Training, rng: np.random.Generator) -> Iterator[Batch]:
    """Endless batches: half clean and half jammed if `training.balanced`, otherwise shuffled epochs."""
    source = np.concatenate([np.full(len(examples.rows), index) for index, examples in enumerate(training_set)])
    rows = np.concatenate([examples.rows for examples in training_set])
    allowed = np.concatenate([examples.allowed for examples in training_set])
    negative = np.array([examples.negative for examples in training_set])[source]
    weight = np.array([examples.weight for examples in training_set], float)[source]
    is_outlier = np.array([examples.outliers for examples in training_set])[source]
    new = np.concatenate([examples.of_new_class for examples in training_set])
    outliers, usual = np.flatnonzero(is_outlier), np.flatnonzero(~is_outlier)
    due = training.batch * training.odd_share if len(outliers) else 0

    if training.balanced:
        draws = _balanced(allowed[usual, 0], new[usual], weight[usual], training.batch - round(due), rng)
    else:
        draws = _shuffled(len(usual), training.batch - round(due), rng)
    counts = (round(due) or int(due and rng.random() < due) for _ in count())
    draws = (np.append(usual[draw], rng.choice(outliers, next(counts))) for draw in draws)
    while True:
        drawn = list(islice(draws, max(ROWS_AT_ONCE // training.batch, 1)))
        chosen = np.concatenate(drawn)
        images, details = np.empty((len(chosen), *SHAPE), np.float32), np.empty((len(chosen), DETAILS), np.float32)
        for index in np.unique(source[chosen]):
            here = source[chosen] == index
            # Without its floor, a known jammer can look odd, so outliers are shown that way less often.
            blind = rng.random(here.sum()) < training.blind_share / (2 if training_set[index].outliers else 1)
            images[here] = training_set[index].inputs.images(rows[chosen[here]], blind)
            details[here] = training_set[index].inputs.details(rows[chosen[here]])
        details[rng.random(len(chosen)) < BARE_SHARE] = 0
        images = augment(images, rng) if training.augment else images
        for draw, end in zip(drawn, np.cumsum([len(draw) for draw in drawn]), strict=True):
            own = slice(end - len(draw), end)
            kind = negative[draw]
            share = 1 / np.bincount(kind).astype(np.float32)[kind.astype(int)]  # Each kind of loss has its own mean.
            yield Batch(images[own], details[own], allowed[draw], share, kind)


def _shuffled(total: int, batch: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each epoch in batches of nearly equal size: a last batch of two would upset BatchNorm."""
    while True:
        yield from np.array_split(rng.permutation(total), -(-total // batch))


def _balanced(
    clean: np.ndarray, new: np.ndarray, weight: np.ndarray, batch: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    sides = [rows for rows in (np.flatnonzero(clean), np.flatnonzero(~clean & ~new)) if len(rows)]
    on_top = [(np.flatnonzero(new), max(round(batch * NEW_SHARE), 1) if sides else batch)] if new.any() else []
    while True:
        halves = rng.permutation([(batch + side) // len(sides) for side in range(len(sides))])
        counts = [*zip(sides, halves, strict=True), *on_top]
        yield np.concatenate([rng.choice(rows, size, p=weight[rows] / weight[rows].sum()) for rows, size in counts])


def augment(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same jammer from another device: mirrored in frequency or time, tuned a little off, wider or narrower."""
    size, middle = len(images), (ROWS - 1) / 2
    stretch = rng.choice([-1, 1], (size, 1)) * np.exp(rng.uniform(-STRETCH, STRETCH, (size, 1)))
    rows = np.rint(middle + stretch * (np.arange(ROWS) - middle) + rng.uniform(-SHIFT, SHIFT, (size, 1))).astype(int)
    moved = zip(images, rows % ROWS, rng.choice([-1, 1], size), strict=True)
    images = np.array([image[:, own, ::along] for image, own, along in moved])
    # Folding puts the loudest phase in the middle, and the ripple of a receiver's filter can make that any.
    phases = (np.arange(COLUMNS) + rng.integers(COLUMNS, size=(size, 1, 1))) % COLUMNS
    images[:, FOLD] = np.take_along_axis(images[:, FOLD], phases, axis=2)
    return images
