"""What a station can check a model on without test labels, and when one model is clearly worse than another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from common.classes import CLASSES, NONE
from common.errors import InputError
from common.parallel import in_blocks
from common.seeds import generator, sample
from station.data.dataset import Dataset, open_sample
from station.data.folder import StationFolder
from station.floor import Inputs, quiet_rows
from station.inference.decision import interference
from station.inference.ensemble import Ensemble
from station.inference.threshold import DEFAULT_THRESHOLD
from station.spectrogram import BLOCK, WHOLE, analyse
from station.synthesis.examples import LONGEST, LONGEST_HARMLESS_S
from station.synthesis.injection import fading, inject

Kind = Literal["clean labels", "labelled jammers", "quiet snapshots", "made jammers"]
Passed = dict[Kind, np.ndarray]  # for each check of that kind, whether a model rightly alarms or keeps silent

MOST = 96  # checks of one kind
FLOOR_SNAPSHOTS = 256  # of each sort, outside a run
MADE = ("chirp", "chirp", *CLASSES[1:])
MADE_JNR_DB = (-9, 9)  # Nearly any model finds a stronger jammer, and hardly any a fainter one.
MARGINS: dict[Kind, float] = {
    "clean labels": 0.05,
    "labelled jammers": 0.05,
    "quiet snapshots": 0.05,
    "made jammers": 0.12,
}
SIGMAS = 2
GAIN_WORTH = 2  # times a loss of the same share
SLIP_KEPT = 0.9  # from one round to the next


@dataclass(frozen=True)
class Checks:
    """They depend on the seed and the data alone, so that chance cannot add up to a loss over the rounds."""

    dataset: Dataset
    inputs: Inputs
    kinds: np.ndarray
    skies: np.ndarray  # for each made jammer, the check that is its background

    @classmethod
    def of(cls, dataset: Dataset, seed: int = 0) -> Self:
        rng = generator(seed, "checks")
        clean = sample(dataset.clean, MOST, rng)
        jammed = sample(np.setdiff1d(dataset.labelled, dataset.clean), MOST, rng)
        sky = sample(dataset.quiet, MOST, rng)
        sky = sky if len(sky) else _quiet(dataset, sample(dataset.unbiased, MOST, rng))
        heard = np.concatenate([clean, jammed, sky])
        backgrounds, made = _made(dataset, _quiet(dataset, np.append(clean, sky)), generator(seed, "made jammers"))
        records = np.concatenate([dataset.inputs.records[heard], made])
        return cls(
            dataset,
            replace(dataset.inputs, records=records, receiver=dataset.inputs.receiver[np.append(heard, backgrounds)]),
            np.repeat(list(MARGINS), [len(clean), len(jammed), len(sky), len(made)]),
            np.argsort(heard)[np.searchsorted(np.sort(heard), backgrounds)],
        )

    @classmethod
    def in_folder(cls, folder: StationFolder) -> Self:
        """For use outside a run. It reads only as many snapshots as it needs."""
        sorts: dict[str, list[int]] = {"clean": [], "jammed": [], "unlabelled": []}
        for place, entry in enumerate(folder.entries):
            if not entry.test and (entry.label or entry.kept in (None, "quiet")):
                sorts["unlabelled" if not entry.label else "clean" if entry.label == NONE else "jammed"].append(place)
        rng = generator(0, "folder")
        places = [
            sample(np.array(each, int), MOST if sort == "jammed" else FLOOR_SNAPSHOTS, rng)
            for sort, each in sorts.items()
        ]
        return cls.of(open_sample(folder, np.sort(np.concatenate(places))))

    def passed(self, ensemble: Ensemble) -> Passed:
        return self.marked(interference(ensemble.probabilities(self.inputs, np.arange(len(self.kinds)))))

    def marked(self, jammed: np.ndarray) -> Passed:
        """From each check's probability of interference. A made jammer counts only if its sky raises no alarm.

        The station's own threshold is not used: it swings from round to round while an emitter is learned.
        """
        alarmed = jammed > DEFAULT_THRESHOLD
        passed = {kind: alarmed[self.kinds == kind] == ("jammers" in kind) for kind in MARGINS}
        return passed | {"made jammers": passed["made jammers"] & ~alarmed[self.skies]}


class Comparison(NamedTuple):
    objection: str | None  # why the new model is clearly worse
    slip: float  # the share of the made jammers that has been lost of late, round by round


def compare(old: Passed, new: Passed, slip: float = 0) -> Comparison:
    """The new model is clearly worse if it clearly loses checks of one kind, and gains too little on another.

    A change is clear if it exceeds the kind's margin and, as in McNemar's test, SIGMAS * sqrt(lost + gained).
    Small losses of made jammers add up in `slip`, so that a model cannot grow deaf by steps.
    """
    gains = {kind: int(new[kind].sum() - old[kind].sum()) for kind in MARGINS}
    shares = {kind: gain / max(len(old[kind]), 1) for kind, gain in gains.items()}
    clear = {
        kind: share
        for kind, share in shares.items()
        if abs(share) > MARGINS[kind] and gains[kind] ** 2 > SIGMAS**2 * np.count_nonzero(old[kind] != new[kind])
    }
    made: Kind = "made jammers"
    slip = max(SLIP_KEPT * slip - shares[made], 0)
    if by_steps := made not in clear and gains[made] < -1 and slip > MARGINS[made]:
        clear[made] = -slip
    worst = min(clear, key=clear.__getitem__, default=None)
    if not worst or clear[worst] + GAIN_WORTH * max(0, *clear.values()) >= 0:
        return Comparison(None, slip)
    earlier = ", after losses in earlier rounds" if by_steps and worst == made else ""
    return Comparison(f"the new model {_figure(worst, new)}, and the old one {alarms(worst, old)}{earlier}", slip)


def _figure(kind: Kind, passed: Passed) -> str:
    verb = "finds" if "jammers" in kind else "alarms at"
    return f"{verb} {alarms(kind, passed)} of {len(passed[kind])} {kind}"


def alarms(kind: Kind, passed: Passed) -> int:
    return int(np.count_nonzero(passed[kind] == ("jammers" in kind)))


def _quiet(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Those that look like each receiver's quietest. No model has a say in that."""
    receivers = dataset.inputs.receiver[rows]
    each = (rows[receivers == receiver] for receiver in np.unique(receivers))
    return np.concatenate([rows[:0], *(own[quiet_rows(dataset.inputs.views(own))] for own in each)])


def _made(dataset: Dataset, sky: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Faint jammers of every class: the rows of their backgrounds, and their records."""
    count = MOST if len(sky) else 0
    rows, rngs, jnr_db = np.resize(sky, count), rng.spawn(count), np.linspace(*MADE_JNR_DB, count)

    def make(index: int) -> np.ndarray | None:
        try:
            background = dataset.read(row := rows[index])
        except InputError:  # The recorder has deleted it meanwhile.
            return None
        if background.ndim > 1 and dataset.entry(row).snapshot.duration_s > LONGEST_HARMLESS_S:
            return fading(background, True, rngs[index])
        floor_db = dataset.inputs.floors[dataset.inputs.receiver[row], WHOLE]
        return inject(background[..., :LONGEST], floor_db, MADE[index % len(MADE)], False, rngs[index], jnr_db[index])

    def analysed(block: Sequence[int]) -> tuple[list[int], np.ndarray]:
        made = {index: snapshot for index in block if (snapshot := make(index)) is not None}
        return list(made), analyse(list(made.values()), dc=0)

    blocks = in_blocks(analysed, range(count), BLOCK)
    made = [index for indices, _ in blocks for index in indices]
    return rows[made], np.concatenate([analyse([]), *(records for _, records in blocks)])
