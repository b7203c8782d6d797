"""A round's training set: labels, pseudo-labels and made examples."""

from collections.abc import Iterator, Sequence

import numpy as np

from common.classes import NONE, UNKNOWN
from common.settings.method import Training
from station.data.dataset import Dataset
from station.data.examples import Examples, allowed_classes, of_new_class
from station.learning.vote import Verdict
from station.synthesis.examples import injected, outliers, transplanted

LABEL_WEIGHT, DISPUTED_WEIGHT, DISPUTED_BACKGROUNDS = 3, 9, 3


def training_set_of(
    dataset: Dataset,
    classes: tuple[str, ...],
    training: Training,
    rng: np.random.Generator,
    voted: np.ndarray | None = None,
    verdict: Verdict | None = None,
    disputed: np.ndarray | None = None,
) -> list[Examples]:
    """The true labels come first, if there are any. `disputed` are the clean ones at which the members alarm."""
    inputs, backgrounds = dataset.inputs, dataset.clean
    real = [Examples(inputs, dataset.labelled, allowed_classes(dataset.known_labels(classes), classes), LABEL_WEIGHT)]
    rest = []
    if disputed is not None:
        rest.append(Examples(inputs, disputed, allowed_classes([NONE] * len(disputed), classes), DISPUTED_WEIGHT))
        backgrounds = np.concatenate([backgrounds, np.tile(disputed, DISPUTED_BACKGROUNDS)])
    if voted is not None and verdict:
        accepted, narrowed = verdict.labels != "", verdict.ruled_out.any(axis=1)
        real.append(Examples(inputs, voted[accepted], allowed_classes(verdict.labels[accepted], classes)))
        rest.append(Examples(inputs, voted[narrowed], ~verdict.ruled_out[narrowed], negative=True))
        backgrounds = np.concatenate([backgrounds, voted[verdict.labels == NONE]])
    if len(backgrounds):
        rest.append(injected(dataset, backgrounds, classes, training, rng))
        if training.odd_share and UNKNOWN in classes:
            rest.append(outliers(dataset, backgrounds, classes, training, rng))
        if training.transplant:
            rest += [transplanted(dataset, backgrounds, group, training, rng) for group in _jammed_groups(real)]
    return [examples for examples in real + rest if len(examples.rows)]


def _jammed_groups(real: Sequence[Examples]) -> Iterator[Examples]:
    """Each new class by itself, since it has nothing else to learn from, and all other jammers together."""
    rows = np.concatenate([np.repeat(examples.rows, examples.weight) for examples in real])
    allowed = np.concatenate([np.repeat(examples.allowed, examples.weight, axis=0) for examples in real])
    first = allowed.argmax(axis=1)
    group = np.where(of_new_class(allowed), first, np.minimum(first, 1))
    for index in np.unique(group[group > 0]):
        yield Examples(real[0].inputs, rows[group == index], allowed[group == index])
