"""FixMatch (Sohn et al., 2020), a baseline: what a member says of a snapshot, it must say of a damaged copy."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from common.model.front_end import COLUMNS, ROWS
from station.floor import Inputs
from station.training.batches import Batch, augment
from station.training.network import Network, to_device


def with_consistency(
    labelled: Iterable[Batch],
    member: Network,
    inputs: Inputs,
    unlabelled: np.ndarray,
    ratio: int,
    gamma: float,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Extend each batch by `ratio` times as many unlabelled snapshots, under the member's present answers."""
    for batch in labelled:
        rows = rng.choice(unlabelled, ratio * len(batch.images))
        images, details = inputs.images(rows), inputs.details(rows)
        with torch.no_grad():
            answers = member(to_device(augment(images, rng)), to_device(details)).softmax(dim=1).cpu().numpy()
        sure = answers.max(axis=1) >= gamma
        yield Batch(
            np.concatenate([batch.images, _damaged(augment(images, rng), rng)[sure]]),
            np.concatenate([batch.details, details[sure]]),
            np.concatenate([batch.allowed, np.eye(answers.shape[1], dtype=bool)[answers[sure].argmax(axis=1)]]),
            np.concatenate([batch.weight, np.full(sure.sum(), 1 / len(images), np.float32)]),
            np.concatenate([batch.negative, np.zeros(sure.sum(), bool)]),
        )


def _damaged(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The strong augmentation, as is usual for spectrograms: contrast, noise, and one masked band and stretch."""
    images = images * rng.uniform(0.7, 1.3, (len(images), 1, 1, 1)).astype(np.float32)
    images += 0.15 * rng.standard_normal(images.shape, np.float32)
    for image in images:
        row, column = rng.integers(ROWS), rng.integers(COLUMNS)
        image[:, row : row + ROWS // 8] = image[:, :, column : column + COLUMNS // 8] = 0
    return images
