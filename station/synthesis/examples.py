"""Fresh examples for each round, made from a station's own snapshots."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from common.classes import CLASSES, INTERFERENCE, NONE, UNKNOWN
from common.errors import InputError
from common.model.file import ModelCard
from common.parallel import in_blocks
from common.settings.method import Training
from station.data.dataset import Dataset
from station.data.examples import Examples
from station.spectrogram import BLOCK, WHOLE, analyse
from station.spectrogram.details import MOST_SAMPLES, details
from station.synthesis.clutter import other_receiver
from station.synthesis.injection import fading, inject
from station.synthesis.transplants import remade, transplant

INJECTED = ("chirp", "chirp", "hopper", "multitone", "pulsed", "noise", *CLASSES[1:])  # BPSK is the easiest.
MADE_WEIGHT = 2
LENIENT_SHARE = 0.85
REMADE_SHARE = 0.5  # of the transplants of a new class
MOST_DRAWN, FROM_ONE_BACKGROUND = (1024, 12_288), 100
CROPPED_SHARE, SHORTEST, LONGEST = (
    0.4,
    2000,
    2**15,
)  # of the backgrounds are cut short, as another receiver's snapshots are
OTHER_RECEIVER_SHARE = 0.5  # of the clean examples
HARMLESS_SHARE = 0.4  # of injected jammers; a clean copy always gets harmless effects
LONGEST_HARMLESS_S = 0.02  # In a longer snapshot, a burst that can be seen lasts long enough to be interference.


def injected(
    dataset: Dataset, backgrounds: np.ndarray, card: ModelCard, training: Training, rng: np.random.Generator
) -> Examples:
    """Ideal jammers and harmless effects on the clean snapshots `backgrounds`."""
    brief, drawn = _brief(dataset, backgrounds), _drawn(training, backgrounds)
    labels = [NONE] * (drawn // 3 * (training.harmless and brief))
    labels += np.resize(INJECTED, drawn * 2 // 3 * training.inject).tolist()
    if training.inject and not brief and dataset.folder.kind == "spectrogram":
        labels += [INTERFERENCE] * drawn + [NONE] * (drawn // 2)
    return replace(_added(labels, dataset, backgrounds, card, training, rng), weight=MADE_WEIGHT, injected=True)


def outliers(
    dataset: Dataset, backgrounds: np.ndarray, card: ModelCard, training: Training, rng: np.random.Generator
) -> Examples:
    """Jammers of no class on the clean snapshots `backgrounds`."""
    count = np.clip(round(training.steps * training.batch * training.odd_share), 1, _drawn(training, backgrounds))
    made = _added([UNKNOWN] * count, dataset, backgrounds, card, training, rng)
    # A new class has few examples to hold its ground with, and an outlier may happen to look just like it.
    lenient = np.outer(rng.random(len(made.rows)) < LENIENT_SHARE, np.isin(card.answers, card.new_classes))
    return replace(made, allowed=made.allowed | lenient, outliers=True)


def _brief(dataset: Dataset, backgrounds: np.ndarray) -> bool:
    return dataset.entry(backgrounds[0]).snapshot.duration_s <= LONGEST_HARMLESS_S


def _added(
    labels: list[str],
    dataset: Dataset,
    backgrounds: np.ndarray,
    card: ModelCard,
    training: Training,
    rng: np.random.Generator,
) -> Examples:
    brief = _brief(dataset, backgrounds)
    rows, rngs = rng.choice(backgrounds, len(labels)), rng.spawn(len(labels))

    def make(index: int) -> np.ndarray:
        row, label, own = rows[index], labels[index], rngs[index]
        if label == INTERFERENCE or (label == NONE and not brief):
            return fading(dataset.read(row), label != NONE, own)
        floor_db = dataset.inputs.floors[dataset.inputs.receiver[row], WHOLE]
        rough = training.harmless and brief and (label == NONE or own.random() < HARMLESS_SHARE)
        return inject(_cropped(dataset.read(row), own), floor_db, label, rough, own)

    def analysed(block: Sequence[int]) -> np.ndarray:
        snapshots = [make(index) for index in block]
        records = analyse(snapshots, dc=0)  # A tone that was added at 0 Hz stays.
        # No receiver's details must pass for a jammer's. Its floor is taken out of the views, but not out of those.
        for record, snapshot, index in zip(records, snapshots, block, strict=True):
            if labels[index] == NONE and snapshot.ndim == 1 and rngs[index].random() < OTHER_RECEIVER_SHARE:
                record["details"] = details(other_receiver(snapshot[:MOST_SAMPLES], rngs[index])[None])[0]
        return records

    return _made(analysed, Examples.of(dataset.inputs, rows, labels, card))


def _cropped(snapshot: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if snapshot.ndim > 1 or len(snapshot) <= SHORTEST:
        return snapshot
    longest = len(snapshot) if rng.random() < 0.2 else min(len(snapshot), LONGEST)
    length = min(int(rng.choice([2048, 2048, 4096, 8192])), longest) if rng.random() < CROPPED_SHARE else longest
    return snapshot[(start := rng.integers(len(snapshot) - length + 1)) : start + length]


def transplanted(
    dataset: Dataset, backgrounds: np.ndarray, jammed: Examples, training: Training, rng: np.random.Generator
) -> Examples:
    """The station's real jammers, moved onto other backgrounds and farther away. They need no ideal waveform."""
    inputs, chosen = dataset.inputs, rng.integers(len(jammed.rows), size=_drawn(training, backgrounds) // 5)
    rows = jammed.rows[chosen]
    jnr, rngs = inputs.jnr(rows), rng.spawn(len(rows))
    new = jammed.of_new_class.all()

    def make(index: int) -> np.ndarray:
        alike = backgrounds[inputs.receiver[backgrounds] == inputs.receiver[rows[index]]]
        snapshot, own = dataset.read(rows[index]), rngs[index]
        move = remade if new and own.random() < REMADE_SHARE else transplant
        return move(snapshot, dataset.read(own.choice(alike)), float(jnr[index]), own) if len(alike) else snapshot

    return _made(lambda block: analyse([make(index) for index in block]), jammed.only(chosen))


def _drawn(training: Training, backgrounds: np.ndarray) -> int:
    """How many examples one member draws. There is no use in making more, or in very many from a few backgrounds."""
    most = np.clip(FROM_ONE_BACKGROUND * len(backgrounds), *MOST_DRAWN)
    return int(np.clip(training.steps * training.batch, BLOCK, most))


def _made(make: Callable[[Sequence[int]], np.ndarray], like: Examples) -> Examples:
    """The records that `make` returns, with the receivers and classes of `like`."""

    def made(block: Sequence[int]) -> tuple[Sequence[int], np.ndarray]:
        try:
            return block, make(block)
        except InputError:  # A recorder may delete a file during the round.
            return (), analyse([])

    blocks = [((), analyse([])), *in_blocks(made, range(len(like.rows)), BLOCK)]
    kept = like.only(np.array([index for block, _ in blocks for index in block], int))
    records = np.concatenate([records for _, records in blocks])
    inputs = replace(like.inputs, records=records, receiver=like.inputs.receiver[kept.rows])
    return replace(kept, inputs=inputs, rows=np.arange(len(records)))
