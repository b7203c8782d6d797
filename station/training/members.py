"""Making, widening and training all members, side by side."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch

from common.model.file import Model, ModelCard
from common.parallel import in_threads
from common.protocol.messages import Members
from common.settings.method import Training, Vote
from station.data.dataset import Dataset
from station.data.examples import Examples, new_classes_in, size
from station.training.batches import batches
from station.training.fixmatch import with_consistency
from station.training.imprinting import imprint
from station.training.loop import fit, step_count
from station.training.network import from_flat, new_network, to_flat
from station.training.widening import widened

IMPRINT_BATCH = 384
COOLING_ROUNDS = 16  # The rate falls no further, or a network that runs for months would stop learning.


def train(
    model: Model,
    rngs: Sequence[np.random.Generator],
    training_set: Sequence[Examples],
    dataset: Dataset,
    training: Training,
    vote: Vote,
    round_: int,
    progress: Callable[[float], None],
    network: str | None = None,
) -> Members:
    """Each member draws its own batches from the same training set. `progress` hears of each share of the work done."""
    steps = step_count(training, size(training_set), round_)
    rate = training.learning_rate / min(round_, COOLING_ROUNDS) ** training.cooling
    training = training.model_copy(update={"learning_rate": rate})
    named_here = new_classes_in(training_set[:1], model.card.answers) & (
        training.transplant and len(dataset.labelled) > 0
    )

    def train_one(index: int) -> np.ndarray:
        member, rng = from_flat(model.members[index], model.card, network), rngs[index]
        if named_here.any():
            large = training.model_copy(update={"batch": IMPRINT_BATCH})
            imprint(member, next(batches(training_set, large, rng)), named_here)
        stream = batches(training_set, training, rng)
        if training.consistency and len(dataset.unlabelled):
            ratio = training.consistency
            stream = with_consistency(stream, member, dataset.inputs, dataset.unlabelled, ratio, vote.gamma, rng)
        fit(member, stream, steps, training, rng, lambda: progress(1 / (steps * len(rngs))))
        return to_flat(member)

    trained = _side_by_side(train_one, range(len(rngs)))
    return clipped(trained, model.members, training.clipping_norm) if training.clipping_norm else trained


def clipped(trained: Members, start: Members, limit: float) -> Members:
    """With the change to all members together cut down to the norm `limit`."""
    changes = [new - old for new, old in zip(trained, start, strict=True)]
    norm = math.sqrt(sum(np.square(change).sum(dtype=float) for change in changes))
    return trained if norm <= limit else [old + limit / norm * c for old, c in zip(start, changes, strict=True)]


def fresh(card: ModelCard, rngs: Sequence[np.random.Generator], network: str | None = None) -> Model:
    return Model(card, _side_by_side(lambda index: to_flat(new_network(card, rngs[index], network)), range(len(rngs))))


def widen(narrow: Model, card: ModelCard, rngs: Sequence[np.random.Generator]) -> Members:
    def widen_one(index: int) -> np.ndarray:
        return to_flat(widened(from_flat(narrow.members[index], narrow.card), card, rngs[index]))

    return narrow.members if card.network else _side_by_side(widen_one, range(len(rngs)))


def _side_by_side(work: Callable[[int], np.ndarray], members: range) -> Members:
    """One thread each is faster, and the weights do not depend on the cores. The caller gets its settings back."""
    threads, deterministic = torch.get_num_threads(), torch.backends.cudnn.deterministic
    torch.set_num_threads(1)
    torch.backends.cudnn.deterministic = True
    try:
        return in_threads(work, members)
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.deterministic = deterministic
