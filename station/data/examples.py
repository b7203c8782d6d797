"""Snapshots to train on, with what is known about their classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from common.classes import CLASSES, NONE, UNKNOWN
from common.model.file import ModelCard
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
    injected: bool = False
    listed: int = len(CLASSES)  # So many classes come before those that stations have added.

    @classmethod
    def of(
        cls, inputs: Inputs, rows: np.ndarray, labels: Sequence[str] | np.ndarray, card: ModelCard, weight: int = 1
    ) -> Self:
        return cls(inputs, rows, allowed_classes(labels, card.answers), weight, listed=card.listed)

    @property
    def of_new_class(self) -> np.ndarray:
        return self.allowed[:, : self.listed].sum(axis=1) == 0

    def only(self, chosen: np.ndarray) -> Self:
        return replace(self, rows=self.rows[chosen], allowed=self.allowed[chosen])


def allowed_classes(labels: Sequence[str] | np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """A label that is none of the classes, such as `interference`, still says that there is a jammer."""
    names = np.array(classes)
    named = np.array(labels, str)[:, None] == names
    return named | (~named.any(axis=1, keepdims=True) & (names != NONE))


def size(training_set: Sequence[Examples]) -> int:
    return sum(len(examples.rows) for examples in training_set)


def new_classes_in(training_set: Sequence[Examples], classes: Sequence[str]) -> np.ndarray:
    """(classes,): the new classes of which the training set has an example."""
    allowed = np.concatenate([examples.allowed[examples.of_new_class] for examples in training_set])
    return allowed[allowed.sum(axis=1) == 1].any(axis=0) & (np.array(classes) != UNKNOWN)
