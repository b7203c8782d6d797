"""Fresh examples for each round, made from a station's own snapshots."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from common.classes import CLASSES, INTERFERENCE, NONE, UNKNOWN, is_new
from common.method import Training
from common.parallel import in_blocks
from station.learning.injection import fading, inject
from station.learning.lesson import Examples, allowed_classes, of_new_class
from station.learning.transplanting import remade, transplant
from station.site import Site
from station.spectrogram import BLOCK, WHOLE, spectrograms

MADE_WEIGHT = 2
LENIENT_SHARE = 0.85
REMADE_SHARE = 0.5  # of the transplants of a new class
MOST_DRAWN = 1024
HARMLESS_SHARE = 0.4  # of injected jammers; a clean copy always gets harmless effects
LONGEST_HARMLESS_S = 0.02  # In a longer snapshot, a burst that can be seen lasts long enough to be interference.


def injected(
    site: Site, backgrounds: np.ndarray, classes: tuple[str, ...], training: Training, rng: np.random.Generator
) -> Examples:
    """Ideal jammers and harmless effects on the clean snapshots `backgrounds`."""
    brief = _brief(site, backgrounds)
    labels = [NONE] * (_drawn(training) // 2 * (training.harmless and brief))
    labels += np.resize(["chirp", *CLASSES[1:]], _drawn(training) * 2 // 3 * training.inject).tolist()
    if training.inject and not brief and site.folder.kind == "spectrogram":
        labels += [INTERFERENCE] * _drawn(training)
        labels += [NONE] * (_drawn(training) // 2)
    return replace(_added(labels, site, backgrounds, classes, training, rng), weight=MADE_WEIGHT)


def oddities(
    site: Site, backgrounds: np.ndarray, classes: tuple[str, ...], training: Training, rng: np.random.Generator
) -> Examples:
    """Jammers of no class on the clean snapshots `backgrounds`."""
    count = np.clip(round(training.steps * training.batch * training.odd_share), 1, MOST_DRAWN)
    made = _added([UNKNOWN] * count, site, backgrounds, classes, training, rng)
    # A new class has few examples to hold its ground with, and an oddity may happen to look just like it.
    lenient = np.outer(rng.random(count) < LENIENT_SHARE, [is_new(name) for name in classes])
    return replace(made, allowed=made.allowed | lenient, odd=True)


def _brief(site: Site, backgrounds: np.ndarray) -> bool:
    return site.entry(backgrounds[0]).snapshot.duration_s <= LONGEST_HARMLESS_S


def _added(
    labels: list[str],
    site: Site,
    backgrounds: np.ndarray,
    classes: tuple[str, ...],
    training: Training,
    rng: np.random.Generator,
) -> Examples:
    brief = _brief(site, backgrounds)
    rows, rngs = rng.choice(backgrounds, len(labels)), rng.spawn(len(labels))

    def make(index: int) -> np.ndarray:
        row, label, own = rows[index], labels[index], rngs[index]
        if label == INTERFERENCE or (label == NONE and not brief):
            return fading(site.read(row), label != NONE, own)
        floor_db = site.pictures.floors[site.pictures.receiver[row], WHOLE]
        rough = training.harmless and brief and (label == NONE or own.random() < HARMLESS_SHARE)
        return inject(site.read(row), site.entry(row).snapshot.sample_rate_hz, floor_db, label, rough, own)

    return _made(make, site, rows, allowed_classes(labels, classes))


def transplanted(
    site: Site, backgrounds: np.ndarray, jammed: Examples, training: Training, rng: np.random.Generator
) -> Examples:
    """The station's real jammers, moved onto other backgrounds and farther away. They need no ideal waveform."""
    pictures, chosen = site.pictures, rng.integers(len(jammed.rows), size=_drawn(training) // 5)
    rows = jammed.rows[chosen]
    jnr, rngs = pictures.jnr(rows), rng.spawn(len(rows))
    new = of_new_class(jammed.allowed).all()

    def make(index: int) -> np.ndarray:
        alike = backgrounds[pictures.receiver[backgrounds] == pictures.receiver[rows[index]]]
        snapshot, own = site.read(rows[index]), rngs[index]
        move = remade if new and own.random() < REMADE_SHARE else transplant
        return move(snapshot, site.read(own.choice(alike)), float(jnr[index]), own) if len(alike) else snapshot

    return _made(make, site, rows, jammed.allowed[chosen])


def _drawn(training: Training) -> int:
    """How many examples one member draws in a turn: there is no use in making many more."""
    return int(np.clip(training.steps * training.batch, BLOCK, MOST_DRAWN))


def _made(make: Callable[[int], np.ndarray], site: Site, like: np.ndarray, allowed: np.ndarray) -> Examples:
    """The snapshots that `make` returns, as if from the receivers of the rows `like`."""
    made = in_blocks(lambda block: spectrograms([make(index) for index in block]), range(len(like)), BLOCK)
    pictures = replace(
        site.pictures, spectrograms=np.concatenate([spectrograms([]), *made]), receiver=site.pictures.receiver[like]
    )
    return Examples(pictures, np.arange(len(like)), allowed)
