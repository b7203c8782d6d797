"""What the members say about snapshots."""

import numpy as np
from scipy.special import softmax

from common.model_file import Model
from common.parallel import in_threads
from station.floor import Pictures
from station.learning.graph import INPUT, Graph
from station.learning.runtime import InferenceSession, session

BATCH = 32
SURE_ALONE, SURE_TOGETHER = 0.9, 0.75  # of `none`
NARROWEST_IN_INT8 = 0.5  # A narrower member is quick anyway, and has too few channels to hide the rounding.


class Ensemble:
    """It answers through ONNX Runtime, on the processor, wherever it was trained."""

    def __init__(self, model: Model) -> None:
        def body(flat: np.ndarray) -> InferenceSession:
            graph = Graph(int8=model.card.width >= NARROWEST_IN_INT8)
            return session(graph.model({graph.features(flat, model.card): model.card.features}))

        self.model, self.bodies = model, in_threads(body, model.members)
        self.heads = [model.card.head(flat) for flat in model.members]

    def features(self, pictures: Pictures, rows: np.ndarray) -> np.ndarray:
        """(members, rows, features)."""

        def ask(batch: np.ndarray) -> np.ndarray:
            images = pictures.images(batch)
            return np.array([self._body(member, images) for member in range(len(self.bodies))])

        nothing = np.empty((len(self.bodies), 0, self.model.card.features), np.float32)
        return np.concatenate([nothing, *in_threads(ask, _batches(rows))], axis=1)

    def logits(self, features: np.ndarray) -> np.ndarray:
        """(members, rows, answers)."""
        return np.array([self._head(member, own) for member, own in enumerate(features)])

    def passes(
        self, pictures: Pictures, rows: np.ndarray, count: int, dropout: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Logits (members, passes, rows, answers) under dropout. With a `count` of 0 there is one pass, without."""
        parts = []
        for chunk in np.array_split(rows, len(rows) // (64 * BATCH) + 1):
            features = self.features(pictures, chunk)
            masks = (dropout_mask(features.shape, dropout if count else 0, rng) for _ in range(count or 1))
            parts.append(np.stack([self.logits(features * mask) for mask in masks], axis=1))
        return np.concatenate(parts, axis=2)

    def probabilities(self, pictures: Pictures, rows: np.ndarray) -> np.ndarray:
        """The mean softmax, (rows, answers). Once the members asked so far are sure of `none`, the others rest."""

        def ask(batch: np.ndarray) -> np.ndarray:
            images = pictures.images(batch)
            mean, unsure = self._softmax(0, images), np.arange(len(batch))
            for asked in range(1, len(self.bodies)):
                if not len(unsure := unsure[mean[unsure, 0] < sure_of_none(asked)]):
                    break
                mean[unsure] += (self._softmax(asked, images[unsure]) - mean[unsure]) / (asked + 1)
            return mean

        nothing = np.empty((0, len(self.model.card.answers)), np.float32)
        return np.concatenate([nothing, *in_threads(ask, _batches(rows))])

    def _softmax(self, member: int, images: np.ndarray) -> np.ndarray:
        return softmax(self._head(member, self._body(member, images)), axis=1)

    def _body(self, member: int, images: np.ndarray) -> np.ndarray:
        return self.bodies[member].run(None, {INPUT: images})[0]

    def _head(self, member: int, features: np.ndarray) -> np.ndarray:
        weight, bias = self.heads[member]
        return features @ weight.T + bias


def sure_of_none(asked: int) -> float:
    """The mean probability of `none` from which the first `asked` members need no other."""
    return SURE_ALONE if asked == 1 else SURE_TOGETHER


def dropout_mask(shape: tuple[int, ...], dropout: float, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(shape) >= dropout) / np.float32(1 - dropout) if dropout else np.ones(1, np.float32)


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
