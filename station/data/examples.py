"""Snapshots to train on, with what is known about their classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from common.classes import CLASSES, INTERFERENCE, NONE, is_new
from station.floor import Inputs


@dataclass(frozen=True)
class Examples:
    """Snapshots with the classes that each may be. A label allows one; `interference` allows all but `none`."""

    inputs: Inputs
    rows: np.ndarray  # (n,)
    allowed: np.ndarray  # (n, classes)
    weight: int = 1  # how much more often than others these are drawn for a balanced batch
    negative: bool = False  # The classes not allowed were ruled out by the vote, and nothing more is known.
    outliers: bool = False  # These fill their own share of every batch.


def allowed_classes(labels: Sequence[str] | np.ndarray, classes: Sequence[str]) -> np.ndarray:
    stated, names = np.array(labels, str)[:, None], np.array(classes)
    return (stated == names) | ((stated == INTERFERENCE) & (names != NONE))


def of_new_class(allowed: np.ndarray) -> np.ndarray:
    """Which examples cannot be of a built-in class. Those always come first among a model's answers."""
    return allowed[:, : len(CLASSES)].sum(axis=1) == 0


def size(training_set: Sequence[Examples]) -> int:
    return sum(len(examples.rows) for examples in training_set)


def new_classes_in(training_set: Sequence[Examples], classes: Sequence[str]) -> np.ndarray:
    """(classes,): the new classes of which the training set has an example."""
    allowed = np.concatenate([examples.allowed for examples in training_set])
    return allowed[allowed.sum(axis=1) == 1].any(axis=0) & np.array([is_new(name) for name in classes])
