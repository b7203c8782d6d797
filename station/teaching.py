"""Put a station's lesson together from labels, pseudo-labels and made examples, and teach it to the members."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from common.classes import NONE, UNKNOWN, is_new
from common.messages import Members
from common.method import Training, Vote
from common.model_file import Model
from common.parallel import in_threads
from station.learning.consistency import with_consistency
from station.learning.imprinting import imprint
from station.learning.lesson import Examples, allowed_classes, batches, of_new_class, size
from station.learning.network import from_flat, to_flat
from station.learning.training import fit, step_count
from station.learning.vote import Verdict
from station.site import Site
from station.synthesis import injected, oddities, transplanted

LABEL_WEIGHT = 3
IMPRINT_BATCH = 384


def lesson_of(
    site: Site,
    classes: tuple[str, ...],
    training: Training,
    rng: np.random.Generator,
    voted: np.ndarray | None = None,
    verdict: Verdict | None = None,
) -> list[Examples]:
    """The true labels come first, if there are any."""
    pictures, backgrounds = site.pictures, site.clean
    real = [Examples(pictures, site.labelled, allowed_classes(site.known_labels(classes), classes), LABEL_WEIGHT)]
    rest = []
    if voted is not None and verdict:
        accepted, narrowed = verdict.labels != "", verdict.ruled_out.any(axis=1)
        real.append(Examples(pictures, voted[accepted], allowed_classes(verdict.labels[accepted], classes)))
        rest.append(Examples(pictures, voted[narrowed], ~verdict.ruled_out[narrowed], negative=True))
        backgrounds = np.concatenate([backgrounds, voted[verdict.labels == NONE]])
    if len(backgrounds):
        rest.append(injected(site, backgrounds, classes, training, rng))
        if training.odd_share and UNKNOWN in classes:
            rest.append(oddities(site, backgrounds, classes, training, rng))
        if training.transplant:
            rest += [transplanted(site, backgrounds, group, training, rng) for group in _jammed_groups(real)]
    return [examples for examples in real + rest if len(examples.rows)]


def _jammed_groups(real: Sequence[Examples]) -> Iterator[Examples]:
    """Each new class by itself, since it has nothing else to learn from, and all other jammers together."""
    rows = np.concatenate([np.repeat(examples.rows, examples.weight) for examples in real])
    allowed = np.concatenate([np.repeat(examples.allowed, examples.weight, axis=0) for examples in real])
    first = allowed.argmax(axis=1)
    group = np.where(of_new_class(allowed), first, np.minimum(first, 1))
    for index in np.unique(group[group > 0]):
        yield Examples(real[0].pictures, rows[group == index], allowed[group == index])


def new_classes_in(lesson: Sequence[Examples], classes: Sequence[str]) -> np.ndarray:
    """(classes,): the new classes of which the lesson has an example."""
    allowed = np.concatenate([examples.allowed for examples in lesson])
    return allowed[allowed.sum(axis=1) == 1].any(axis=0) & np.array([is_new(name) for name in classes])


def teach(
    model: Model,
    rngs: Sequence[np.random.Generator],
    lesson: Sequence[Examples],
    site: Site,
    training: Training,
    vote: Vote,
    round_: int,
    progress: Callable[[float], None],
) -> Members:
    """Each member draws its own batches from the same lesson. `progress` hears of each share of the work done."""
    steps = step_count(training, size(lesson), round_)
    training = training.model_copy(update={"learning_rate": training.learning_rate / round_**training.cooling})
    named_here = new_classes_in(lesson[:1], model.card.answers) & (training.transplant and len(site.labelled) > 0)

    def teach_one(index: int) -> np.ndarray:
        member, rng = from_flat(model.members[index], model.card), rngs[index]
        if named_here.any():
            large = training.model_copy(update={"batch": IMPRINT_BATCH})
            imprint(member, next(batches(lesson, large, rng)), named_here)
        stream = batches(lesson, training, rng)
        if training.consistency and len(site.unlabelled):
            ratio = training.consistency
            stream = with_consistency(stream, member, site.pictures, site.unlabelled, ratio, vote.gamma, rng)
        fit(member, stream, steps, training, rng, lambda: progress(1 / (steps * len(rngs))))
        return to_flat(member)

    return in_threads(teach_one, range(len(rngs)))
