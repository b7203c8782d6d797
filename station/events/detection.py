"""Each snapshot answered beside what its receiver has heard before."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice

import numpy as np

from common.classes import NONE
from common.errors import InputError
from common.parallel import in_threads
from station.data.cache import CHUNK, compute
from station.events.memory import LASTING_S, Change, Memory
from station.events.profile import GAIN_DB, LEVEL, Profile, readings
from station.events.source import Item, Source
from station.floor import Floor, Inputs
from station.inference.classifier import Classifier, Decision
from station.recordings import Recording
from station.recordings.spectrum import spread

log = logging.getLogger(__name__)

LOOK_AHEAD = 64  # snapshots of a long recording's first LASTING_S, from which its floor begins
READ_AT_ONCE = 32  # snapshots
LOUD_BURSTS_DB = 9  # Bursts that raise a whole snapshot's power so far are not harmless.


@dataclass(frozen=True, slots=True)
class Answer:
    file: str
    start_s: float
    duration_s: float
    label: str  # the decision, after the alarm threshold
    confidence: float  # the probability of `label`
    interference: float  # the probability of anything but `none`


@dataclass(slots=True)
class Heard:
    """One snapshot, with all that its answer rests on."""

    item: Item
    record: np.void
    level_db: float  # apart from bursts
    floor: Profile
    standing: Profile | None
    floor_is_clean: bool
    has_tone: bool  # beside the DC offset
    stands_out: bool  # from what is standing
    change: Change | None = None  # that became certain with this snapshot
    decision: Decision = field(init=False)
    on_top: bool = False  # The decision is of a jammer beside what is standing.


def answers(classifier: Classifier, recordings: Iterable[Recording]) -> Iterator[Answer]:
    """One answer for each usable snapshot, in order, in bounded memory."""
    memories: dict[str, Memory] = {}
    for items, records in usable_chunks(Source.of(recording, recording.path) for recording in recordings):
        for each in hear(classifier, memories, items, records):
            source, snapshot = each.item
            yield Answer(str(source.recording.path), round(snapshot.start_s, 9), snapshot.duration_s, *each.decision)


def usable_chunks(sources: Iterable[Source]) -> Iterator[tuple[list[Item], np.ndarray]]:
    """Snapshots with their records. A bad snapshot is counted and left out, and a file with no other is refused."""
    bad: Counter[Recording] = Counter()
    items = ((source, snapshot) for source in sources for snapshot in source.recording.snapshots)
    causes: dict[Recording, InputError] = {}
    while chunk := list(islice(items, CHUNK)):
        records, faults = compute([(source.recording, snapshot) for source, snapshot in chunk])
        for row, fault in sorted(faults.items()):
            bad[recording := chunk[row][0].recording] += 1
            causes.setdefault(recording, fault)
            if bad[recording] == len(recording.snapshots):
                raise InputError(str(causes[recording]))
        if good := [row for row in range(len(chunk)) if row not in faults]:
            yield [chunk[row] for row in good], records[good] if faults else records
    for recording, count in bad.items():
        log.warning(
            "%s (%s of %s snapshots left out)", causes[recording], f"{count:,}", f"{len(recording.snapshots):,}"
        )


def hear(
    classifier: Classifier, memories: dict[str, Memory], items: Sequence[Item], records: np.ndarray
) -> list[Heard]:
    """Answer a chunk of snapshots, and bring their receivers' `memories` up to date."""
    groups, heard = defaultdict(list), dict[int, Heard]()
    each = np.concatenate(in_threads(readings, np.array_split(records, len(records) // READ_AT_ONCE + 1)))
    records = records.copy()  # Those with a tone at 0 Hz are made again.
    for row, item in enumerate(items):
        groups[_memory_key(item)].append(row)
    for key in [key for key in memories if "\n" in key and key not in groups]:
        del memories[key]
    for key, rows in groups.items():
        if key not in memories:
            memories[key] = _first_memory(classifier, [items[row] for row in rows], records[rows])
        memory, rest = memories[key], iter(rows)
        while window := list(islice(rest, memory.room)):
            heard.update(zip(window, _follow(memory, items, records, each[window], window), strict=True))
    ordered = [heard[row] for row in range(len(items))]
    _decide(classifier, ordered, records)
    return ordered


def _memory_key(item: Item) -> str:
    """Without a clock, nothing says that two files come from one receiver with one gain."""
    source, snapshot = item
    return snapshot.receiver if source.time_of(snapshot)[0] is not None else f"{snapshot.receiver}\n{source.name}"


def _time_s(item: Item) -> float:
    source, snapshot = item
    return source.time_of(snapshot)[0] or source.first_s + snapshot.start_s


def _first_memory(classifier: Classifier, items: Sequence[Item], records: np.ndarray) -> Memory:
    began_s, (source, last) = _time_s(items[0]), items[-1]
    early = np.flatnonzero([_time_s(item) <= began_s + LASTING_S for item in items])
    snapshots, sample = source.recording.snapshots, records[early[:: -(-len(early) // (4 * LOOK_AHEAD))]]
    reach = min(len(snapshots) - last.index - 1, int((began_s + LASTING_S - _time_s(items[-1])) / last.duration_s))
    later = [snapshots[last.index + 1 + step] for step in spread(max(reach, 0), LOOK_AHEAD)]
    later = [
        each for each in later if each.receiver == last.receiver and _time_s((source, each)) <= began_s + LASTING_S
    ]
    if later:
        more, faults = compute([(source.recording, each) for each in later])
        sample = np.concatenate([sample[:: -(-len(sample) // LOOK_AHEAD)], np.delete(more, list(faults))])
    return Memory.begin(sample, classifier.floor(last.receiver), began_s)


def _follow(
    memory: Memory, items: Sequence[Item], records: np.ndarray, each: np.ndarray, window: list[int]
) -> list[Heard]:
    """A window's snapshots, of which `each` has the readings, are judged by the floor from before it."""
    floor, standing = memory.floor, memory.standing
    if tones := list(compress(window, has_tone := floor.has_tone(each).tolist())):
        records[tones] = compute([(items[row][0].recording, items[row][1]) for row in tones], floor.dc)[0]
    apart = standing.stands_out(each) | standing.could_be(floor) if standing else [False] * len(window)
    heard = [
        Heard(items[row], records[row], level_db, floor, standing, memory.is_clean, tone, stands_out)
        for row, level_db, tone, stands_out in zip(window, each[:, LEVEL].tolist(), has_tone, apart, strict=True)
    ]
    heard[-1].change = memory.hear(each, _time_s(items[window[-1]]))
    return heard


def _decide(classifier: Classifier, heard: Sequence[Heard], records: np.ndarray) -> None:
    decisions = _against(classifier, heard, records, [each.floor for each in heard])
    for each, decision in zip(heard, decisions, strict=True):
        each.decision = decision
    above = {
        row: each.standing
        for row, each in enumerate(heard)
        if each.standing and each.stands_out and each.decision.label != NONE
    }
    if above:
        decisions = _against(classifier, [heard[row] for row in above], records[list(above)], list(above.values()))
        for row, decision in zip(above, decisions, strict=True):
            if decision.label != NONE:
                heard[row].decision, heard[row].on_top = decision, True


def _against(
    classifier: Classifier, heard: Sequence[Heard], records: np.ndarray, floors: Sequence[Profile]
) -> list[Decision]:
    pairs = list(zip(heard, floors, strict=True))
    own = [Floor(floor.shape_db, classifier.floor(each.item[1].receiver).grain) for each, floor in pairs]
    decisions = classifier.decisions(Inputs.of(records, np.arange(len(own)), own))
    return [
        _by_level(each, floor) or decision if decision.label == NONE else decision
        for decision, (each, floor) in zip(decisions, pairs, strict=True)
    ]


def _by_level(heard: Heard, floor: Profile) -> Decision | None:
    """The network is blind to the level, and takes one or two pulses of noise for harmless bursts, however loud."""
    if heard.level_db > floor.level_db + GAIN_DB:
        return Decision("noise", 1.0, 1.0)
    return Decision("pulsed", 1.0, 1.0) if heard.record["level_db"] > heard.level_db + LOUD_BURSTS_DB else None
