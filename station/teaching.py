"""Put a station's lesson together from labels, pseudo-labels and injected examples, and teach it to the members."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from common.classes import CLASSES, NONE
from common.method import Training, Vote
from common.parallel import in_blocks, in_threads
from station.floor import Pictures
from station.learning.consistency import with_consistency
from station.learning.injection import inject
from station.learning.lesson import Examples, allowed_classes, batches, size
from station.learning.network import Network
from station.learning.newcomers import imprint, transplant
from station.learning.training import fit, step_count
from station.learning.vote import REJECTED, Verdict
from station.site import Site
from station.spectrogram import BLOCK, WHOLE, spectrograms

LABEL_WEIGHT = 3
MOST_INJECTED = 1024
IMPRINT_BATCH = 384
HARMLESS_SHARE = 0.4  # of injected jammers; a clean copy always gets harmless effects


def lesson_of(
    site: Site,
    classes: tuple[str, ...],
    training: Training,
    rng: np.random.Generator,
    voted: np.ndarray | None = None,
    verdict: Verdict | None = None,
) -> list[Examples]:
    labelled, backgrounds = site.labelled, site.clean
    lesson = [Examples(site.pictures, labelled, allowed_classes(site.known_labels(classes), classes), LABEL_WEIGHT)]
    if voted is not None and verdict:
        accepted, narrowed = verdict.label != REJECTED, verdict.ruled_out.any(axis=1)
        lesson.append(
            Examples(site.pictures, voted[accepted], np.eye(len(classes), dtype=bool)[verdict.label[accepted]])
        )
        lesson.append(Examples(site.pictures, voted[narrowed], ~verdict.ruled_out[narrowed], negative=True))
        backgrounds = np.concatenate([backgrounds, voted[verdict.label == 0]])
    if len(backgrounds) and (training.inject or training.harmless):
        lesson.append(_injected(site, backgrounds, classes, training, rng))
    if len(backgrounds) and training.inject:
        lesson += [
            _transplanted(site, backgrounds, own, target, training, rng) for target, own in _new_rows(lesson[:2], site)
        ]
    return [examples for examples in lesson if len(examples.rows)]


def _new_rows(lesson: Sequence[Examples], site: Site) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each new class in the lesson, its one-hot row and its snapshots, each as often as its weight."""
    own = [examples for examples in lesson if examples.pictures is site.pictures]
    rows = np.concatenate([np.repeat(examples.rows, examples.weight) for examples in own])
    allowed = np.concatenate([np.repeat(examples.allowed, examples.weight, axis=0) for examples in own])
    for target in np.eye(allowed.shape[1], dtype=bool)[len(CLASSES) :]:
        if (chosen := (allowed == target).all(axis=1)).any():
            yield target, rows[chosen]


def _transplanted(
    site: Site,
    backgrounds: np.ndarray,
    sources: np.ndarray,
    target: np.ndarray,
    training: Training,
    rng: np.random.Generator,
) -> Examples:
    """The injector has no waveform for a new class, so the few real snapshots stand in for one."""
    pictures = site.pictures
    rows = rng.choice(sources, min(training.steps * training.batch, MOST_INJECTED) // 5)
    jnr, rngs = pictures.jnr(rows), rng.spawn(len(rows))

    def make(index: int) -> np.ndarray:
        alike = backgrounds[pictures.receiver[backgrounds] == pictures.receiver[rows[index]]]
        jammed, own = site.read(rows[index]), rngs[index]
        return transplant(jammed, site.read(own.choice(alike)), float(jnr[index]), own) if len(alike) else jammed

    return _made(make, site, rows, np.tile(target, (len(rows), 1)))


def _made(make: Callable[[int], np.ndarray], site: Site, like: np.ndarray, allowed: np.ndarray) -> Examples:
    """The snapshots that `make` returns, as if from the receivers of the rows `like`."""
    made = in_blocks(lambda block: spectrograms([make(index) for index in block]), range(len(like)), BLOCK)
    pictures = Pictures(np.concatenate(made), site.pictures.receiver[like], site.pictures.floors)
    return Examples(pictures, np.arange(len(like)), allowed)


def taught_new_classes(lesson: Sequence[Examples]) -> np.ndarray:
    """(classes,): the new classes of which the lesson has an example."""
    allowed = np.concatenate([examples.allowed for examples in lesson])
    return allowed[allowed.sum(axis=1) == 1].any(axis=0) & (np.arange(allowed.shape[1]) >= len(CLASSES))


def _injected(
    site: Site, backgrounds: np.ndarray, classes: tuple[str, ...], training: Training, rng: np.random.Generator
) -> Examples:
    """About as many fresh examples as one member will draw."""
    count = min(training.steps * training.batch, MOST_INJECTED)
    labels = [NONE] * (count // 2) * training.harmless
    labels += np.resize(["chirp", *CLASSES[1:]], count * 2 // 3 * training.inject).tolist()
    rows, rngs = rng.choice(backgrounds, len(labels)), rng.spawn(len(labels))
    receiver, floors = site.pictures.receiver[rows], site.pictures.floors

    def make(index: int) -> np.ndarray:
        entry, label, own = site.entry(rows[index]), labels[index], rngs[index]
        harmless = training.harmless and (label == NONE or own.random() < HARMLESS_SHARE)
        background, floor_db = site.read(rows[index]), floors[receiver[index], WHOLE]
        return inject(background, entry.snapshot.sample_rate_hz, floor_db, label, harmless, own)

    return _made(make, site, rows, allowed_classes(labels, classes))


def teach(
    members: Sequence[Network],
    rngs: Sequence[np.random.Generator],
    lesson: Sequence[Examples],
    site: Site,
    training: Training,
    vote: Vote,
    round_: int,
    progress: Callable[[float], None],
) -> None:
    """Each member draws its own batches from the same lesson. `progress` hears of each share of the work done."""
    steps = step_count(training, size(lesson), round_)
    training = training.model_copy(update={"learning_rate": training.learning_rate / round_**training.cooling})

    named_here = taught_new_classes(lesson[:1]) & (len(site.labelled) > 0) & training.inject

    def teach_one(index: int) -> None:
        member, rng = members[index], rngs[index]
        if named_here.any():
            imprint(
                member, next(batches(lesson, training.model_copy(update={"batch": IMPRINT_BATCH}), rng)), named_here
            )
        stream = batches(lesson, training, rng)
        if training.consistency and len(site.unlabelled):
            stream = with_consistency(
                stream, member, site.pictures, site.unlabelled, training.consistency, vote.gamma, rng
            )
        fit(member, stream, steps, training, rng, lambda: progress(1 / (steps * len(members))))

    in_threads(teach_one, range(len(members)))
