"""A round's training set: labels, pseudo-labels and made examples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from common.classes import INTERFERENCE, NONE
from common.model.file import ModelCard
from common.settings.method import Training
from station.data.dataset import Dataset
from station.data.examples import Examples
from station.inference.ensemble import Ensemble
from station.learning.disputes import Disputes
from station.learning.pseudo_labels import PseudoLabels
from station.synthesis.examples import injected, outliers, transplanted

LABEL_WEIGHT, DISPUTED_WEIGHT, DISPUTED_BACKGROUNDS = 3, 9, 3
TYPED_WEIGHT, TRANSPLANT_WEIGHT = 3, 4
STILL_UNKNOWN = 0.8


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
        for group in _jammed_groups(real) if training.transplant else ():
            rest.append(replace(transplanted(dataset, backgrounds, group, training, rng), weight=TRANSPLANT_WEIGHT))
    return [examples for examples in real + rest if len(examples.rows)]


def still_unknown(training_set: Sequence[Examples], ensemble: Ensemble) -> list[Examples]:
    """Without the outliers that the members have come to give a class: those look like some real, labelled device."""
    kept = [
        each.only(ensemble.probabilities(each.inputs, each.rows)[:, -1] > STILL_UNKNOWN) if each.outliers else each
        for each in training_set
    ]
    return [each for each in kept if len(each.rows)]


def _jammed_groups(real: Sequence[Examples]) -> Iterator[Examples]:
    """Each new class by itself, since it has nothing else to learn from, and all other jammers together."""
    rows = np.concatenate([np.repeat(examples.rows, examples.weight) for examples in real])
    allowed = np.concatenate([np.repeat(examples.allowed, examples.weight, axis=0) for examples in real])
    every, first = replace(real[0], rows=rows, allowed=allowed), allowed.argmax(axis=1)
    group = np.where(every.of_new_class, first, np.minimum(first, 1))
    for index in np.unique(group[group > 0]):
        yield every.only(group == index)
