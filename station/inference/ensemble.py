"""What the members say about snapshots."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import softmax

from common.model.file import Model
from common.parallel import in_threads
from station.floor import Inputs
from station.inference.decision import decide, early_exit_mean
from station.inference.graph import DETAILS_INPUT, INPUT, Graph
from station.inference.runtime import InferenceSession, session

BATCH = 32
NARROWEST_IN_INT8 = 0.5  # A narrower member is quick anyway, and has too few channels to hide the rounding.


@dataclass(frozen=True)
class Opinions:
    votes: np.ndarray  # (members, n, classes): each member's softmax
    features: np.ndarray  # (n, any): near for snapshots that look alike
    answers: np.ndarray  # (n,): the names that the station gives, at its alarm threshold


@dataclass
class Ensemble:
    """It answers through ONNX Runtime, on the processor, wherever it was trained."""

    model: Model
    bodies: list[InferenceSession] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.heads = [self.model.card.head(flat) for flat in self.model.members]

    def loaded(self) -> Self:
        """Loading takes a moment, so it waits for the first snapshot unless it is asked for."""
        card = self.model.card

        def body(flat: np.ndarray) -> InferenceSession:
            graph = Graph(int8=card.width >= NARROWEST_IN_INT8)
            return session(graph.model({graph.features(flat, card): card.features}))

        self.bodies = self.bodies or in_threads(body, self.model.members)
        return self

    def features(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        """(members, rows, features)."""

        def ask(batch: np.ndarray) -> np.ndarray:
            images, details = inputs.images(batch), inputs.details(batch)
            return np.array([self._body(member, images, details) for member in range(len(self.bodies))])

        nothing = np.empty((len(self.heads), 0, self.model.card.features), np.float32)
        return np.concatenate([nothing, *self._in_batches(ask, rows)], axis=1)

    def logits(self, features: np.ndarray) -> np.ndarray:
        """(members, rows, answers)."""
        return np.array([self._head(member, own) for member, own in enumerate(features)])

    def passes(
        self, inputs: Inputs, rows: np.ndarray, count: int, dropout: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Logits (members, passes, rows, answers) under dropout. With a `count` of 0 there is one pass, without."""
        parts = []
        for chunk in np.array_split(rows, len(rows) // (64 * BATCH) + 1):
            features = self.features(inputs, chunk)
            masks = (dropout_mask(features.shape, dropout if count else 0, rng) for _ in range(count or 1))
            parts.append(np.stack([self.logits(features * mask) for mask in masks], axis=1))
        return np.concatenate(parts, axis=2)

    def probabilities(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        """The mean softmax, (rows, answers). Once the members asked so far are sure, the others rest."""

        def ask(batch: np.ndarray) -> np.ndarray:
            images, details = inputs.images(batch), inputs.details(batch)

            def member_says(member: int, unsure: np.ndarray | None) -> np.ndarray:
                said = np.zeros((len(batch), len(self.model.card.answers)), np.float32)
                if len(asked := np.arange(len(batch)) if unsure is None else np.flatnonzero(unsure)):
                    said[asked] = softmax(self._head(member, self._body(member, images[asked], details[asked])), axis=1)
                return said

            return early_exit_mean(member_says, len(self.bodies))

        nothing = np.empty((0, len(self.model.card.answers)), np.float32)
        return np.concatenate([nothing, *self._in_batches(ask, rows)])

    def opinions(self, inputs: Inputs, rows: np.ndarray, threshold: float) -> Opinions:
        features = self.features(inputs, rows)
        votes = softmax(self.logits(features), axis=-1)
        answers = np.array(self.model.card.answers)[decide(votes.mean(axis=0), threshold)]
        return Opinions(votes, np.hstack(list(features)), answers)

    def _in_batches(self, ask: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
        batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
        if batches:
            self.loaded()
        return in_threads(ask, batches)

    def _body(self, member: int, images: np.ndarray, details: np.ndarray) -> np.ndarray:
        return self.bodies[member].run(None, {INPUT: images, DETAILS_INPUT: details})[0]

    def _head(self, member: int, features: np.ndarray) -> np.ndarray:
        weight, bias = self.heads[member]
        return features @ weight.T + bias


def dropout_mask(shape: tuple[int, ...], dropout: float, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(shape) >= dropout) / np.float32(1 - dropout) if dropout else np.ones(1, np.float32)
