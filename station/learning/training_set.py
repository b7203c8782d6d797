"""A round's training set: labels, pseudo-labels and made examples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from common.classes import CLASSES, INTERFERENCE, NONE
from common.model.file import ModelCard
from common.settings.method import Training
from station.data.dataset import Dataset
from station.data.examples import Examples
from station.inference.ensemble import Ensemble
from station.learning.disputes import Disputes
from station.learning.pseudo_labels import PseudoLabels
from station.synthesis.examples import injected, outliers, transplanted

LABEL_WEIGHT, DISPUTED_WEIGHT, DISPUTED_BACKGROUNDS = 3, 9, 3
TYPED_WEIGHT, TAKEN_WEIGHT = 3, 12
STILL_UNKNOWN, TAKEN = 0.8, 0.1  # probabilities of `unknown`, and of a new class


def training_set_of(
    dataset: Dataset,
    card: ModelCard,
    training: Training,
    rng: np.random.Generator,
    pseudo: PseudoLabels | None = None,
    disputes: Disputes | None = None,
) -> list[Examples]:
    """The true labels come first, if there are any."""
    inputs, backgrounds = dataset.inputs, dataset.clean
    real = [Examples.of(inputs, dataset.labelled, dataset.labels[dataset.labelled], card, LABEL_WEIGHT)]
    rest: list[Examples] = []
    if disputes and disputes.labels:
        rows, labels = zip(*disputes.labels.items(), strict=True)
        real.append(Examples.of(inputs, np.array(rows), labels, card, DISPUTED_WEIGHT))
        backgrounds = np.concatenate([backgrounds, np.tile(disputes.clean, DISPUTED_BACKGROUNDS)])
    if pseudo:
        voted, said, ruled_out = pseudo.rows, pseudo.verdict.labels, pseudo.verdict.ruled_out
        typed, narrowed = ~np.isin(said, ["", NONE, INTERFERENCE]), ruled_out.any(axis=1)
        untyped = (said != "") & ~typed
        real.append(Examples.of(inputs, voted[typed], said[typed], card, TYPED_WEIGHT))
        (real if INTERFERENCE in dataset.labels else rest).append(
            Examples.of(inputs, voted[untyped], said[untyped], card)
        )
        rest.append(Examples(inputs, voted[narrowed], ~ruled_out[narrowed], negative=True, listed=card.listed))
        backgrounds = np.concatenate([backgrounds, voted[said == NONE]])
    if len(backgrounds):
        rest.append(injected(dataset, backgrounds, card, training, rng))
        if training.odd_share and card.open_set:
            rest.append(outliers(dataset, backgrounds, card, training, rng))
        if training.transplant:
            rest += [
                transplanted(dataset, backgrounds, group, training, rng) for group in _beyond_injection(real, card)
            ]
    return [examples for examples in real + rest if len(examples.rows)]


def reweighed(training_set: Sequence[Examples], ensemble: Ensemble) -> list[Examples]:
    """By what the members make of the made examples.

    An outlier that they give a class looks like some real, labelled device, and goes. An injected jammer that a new
    class would take is drawn more often, so that the new class keeps to itself.
    """
    card, kept = ensemble.model.card, []
    for each in training_set:
        if each.outliers:
            kept.append(each.only(ensemble.probabilities(each.inputs, each.rows)[:, -1] > STILL_UNKNOWN))
        elif each.injected and card.new_classes:
            new = ensemble.probabilities(each.inputs, each.rows)[:, card.listed : len(card.classes)].sum(axis=1)
            kept += [each, replace(each.only(new > TAKEN), weight=TAKEN_WEIGHT)]
        else:
            kept.append(each)
    return [each for each in kept if len(each.rows)]


def _beyond_injection(real: Sequence[Examples], card: ModelCard) -> Iterator[Examples]:
    """The jammers of each class that the injector cannot make, and those of no stated class together."""
    rows = np.concatenate([np.repeat(examples.rows, examples.weight) for examples in real])
    allowed = np.concatenate([np.repeat(examples.allowed, examples.weight, axis=0) for examples in real])
    every = replace(real[0], rows=rows, allowed=allowed)
    labels = np.where(allowed.sum(axis=1) > 1, INTERFERENCE, np.array(card.answers)[allowed.argmax(axis=1)])
    for label in np.setdiff1d(labels, CLASSES):
        yield every.only(labels == label)
