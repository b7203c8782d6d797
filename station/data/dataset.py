"""A station, ready to learn: its snapshots as spectrograms, sorted by what may be done with them."""

import logging
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from common.classes import NONE
from common.errors import InputError
from common.metrics import Holdings
from common.seeds import generator
from common.settings.scenario import StationSpec
from station.data.cache import cached, compute
from station.data.folder import Entry, StationFolder, read_station
from station.data.heard import Eras
from station.data.live import is_monitored, marks_of
from station.data.partition import keep_labels, share
from station.floor import NO_FLOOR, Floor, Inputs, Records, learn_floor
from station.recordings.clock import utc_in_name
from station.recordings.facts import nearest_settings
from station.recordings.finding import walk

log = logging.getLogger(__name__)

FLOOR_SNAPSHOTS = 256
FOLDERS_KEPT = 8


@dataclass(frozen=True)
class Dataset:
    """Rows count through `places`. Test labels and withheld labels are not in `labels`: only the scorer sees those."""

    folder: StationFolder
    places: np.ndarray  # of each row in the folder's entries
    inputs: Inputs
    receivers: list[str]  # of each floor. One that has changed comes again, the latest last.
    labels: np.ndarray  # "" where there is none to learn from
    held_out: np.ndarray
    usable: np.ndarray

    def entry(self, row: int | np.integer) -> Entry:
        return self.folder.entries[self.places[row]]

    def read(self, row: int | np.integer) -> np.ndarray:
        return self.entry(row).recording.read(self.entry(row).snapshot)

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.labels != "")

    @property
    def clean(self) -> np.ndarray:
        return np.flatnonzero(self.labels == NONE)

    @property
    def unlabelled(self) -> np.ndarray:
        return np.flatnonzero((self.labels == "") & ~self.held_out & self.usable)

    @cached_property
    def quiet(self) -> np.ndarray:
        """The unlabelled rows that the monitor kept by the clock, away from any event."""
        return np.array([row for row in self.unlabelled if self.entry(row).kept == "quiet"], int)

    @cached_property
    def unbiased(self) -> np.ndarray:
        """The unlabelled rows, less those that were kept for seeming jammed."""
        return np.array([row for row in self.unlabelled if self.entry(row).kept in (None, "quiet")], int)

    @property
    def test(self) -> np.ndarray:
        return np.array([row for row in np.flatnonzero(self.held_out & self.usable) if self.entry(row).label], int)

    def holdings(self) -> Holdings:
        return Holdings(
            input=self.folder.kind,
            labels=Counter(self.labels[self.labelled].tolist()),
            unlabelled=len(self.unlabelled),
            test=Counter(str(self.entry(row).label) for row in self.test),
            new_classes=self.folder.settings.new_classes,
        )


def open_dataset(spec: StationSpec, seed: int, cache: Path) -> Dataset:
    assert spec.data, "a resolved scenario names every station's folder"
    folder = _read_once(spec.data, spec.dataset, spec.split_list, _stamp(spec.data))
    stated, test = [entry.label for entry in folder.entries], [entry.test for entry in folder.entries]
    kept = keep_labels(stated, test, spec.label_fraction, generator(seed, "labels"))
    labels = [label if keep else None for label, keep in zip(stated, kept, strict=True)]
    # The few labels are dealt out apart from the rest, so that an even split gives every station some.
    groups = [f"{label} kept" if keep and not spec.skew else label for label, keep in zip(stated, kept, strict=True)]
    places = np.flatnonzero(
        share(groups, test, spec.parts, spec.skew, generator(seed, "parts")) + 1 == (spec.part or 1)
    )
    if folder.entries and not len(places):
        raise InputError(f"station {spec.name} gets no snapshot of {spec.data}: lower `parts`, or raise `skew`")

    records = cached(folder, places, cache)
    usable = records.usable()
    _check_usable([folder.entries[place] for place in places], usable, is_monitored(folder.path))
    return _dataset(folder, places, records, [labels[place] for place in places], usable)


def open_sample(folder: StationFolder, places: np.ndarray) -> Dataset:
    """Those entries alone, analysed afresh."""
    entries = [folder.entries[place] for place in places]
    records, _ = compute([(entry.recording, entry.snapshot) for entry in entries])
    labels = [None if entry.test else entry.label for entry in entries]
    return _dataset(folder, places, records, labels, np.isfinite(records["level_db"]))


def _dataset(
    folder: StationFolder, places: np.ndarray, records: Records, stated: list[str | None], usable: np.ndarray
) -> Dataset:
    entries = [folder.entries[place] for place in places]
    labels = np.where(usable, np.array([label or "" for label in stated], str), "")
    held_out = np.array([entry.test for entry in entries], bool)
    receivers, receiver = _receivers(entries, Eras.load(folder.path))
    mine = [(receiver == index) & ~held_out & usable for index in range(len(receivers))]
    floors = [_floor(records, rows, labels, folder.kind) for rows in mine]
    inputs = Inputs.of(records, receiver, floors or [NO_FLOOR])
    return Dataset(folder, places, inputs, receivers or [""], labels, held_out, usable)


def _receivers(entries: list[Entry], eras: Eras) -> tuple[list[str], np.ndarray]:
    """The name for each floor, and each entry's floor. A new cable makes a new floor."""

    def era(entry: Entry) -> tuple[str, int]:
        name = entry.snapshot.receiver
        if len(began := eras.began_utc_s.get(name, [])) < 2:
            return name, 0
        return name, bisect_right(began[1:], entry.snapshot.utc_s or utc_in_name(entry.recording.path) or 0)

    each = list(map(era, entries))
    numbers = {key: number for number, key in enumerate(sorted(set(each)))}
    return [name for name, _ in numbers], np.array([numbers[key] for key in each], int)


def _check_usable(entries: list[Entry], usable: np.ndarray, monitored: bool) -> None:
    """A bad snapshot costs one snapshot, unless the station has no other and expects none."""
    if len(bad := np.flatnonzero(~usable)):
        cause = compute([(entries[bad[0]].recording, entries[bad[0]].snapshot)])[1].get(0)
        if not (usable.any() or monitored):
            raise InputError(str(cause))
        log.warning("%s (%s of the station's snapshots left out)", cause, f"{len(bad):,}")


@lru_cache(FOLDERS_KEPT)
def _read_once(data: Path, published: str | None, split_list: str | None, stamp: int) -> StationFolder:
    return read_station(data, published, split_list)


def _stamp(data: Path) -> int:
    """Changes with any file in the folder, so labels added during a run count from the next round."""
    return hash((repr(nearest_settings(data)), is_monitored(data), *marks_of(walk(data, complain=lambda _: None))))


def _floor(records: Records, mine: np.ndarray, labels: np.ndarray, kind: str) -> Floor:
    """With neither clean labels nor unlabelled snapshots, it is not known."""
    rows = (np.flatnonzero(mine & (labels == label)) for label in ("", NONE))
    unlabelled, clean = (records[each[:: -(-len(each) // FLOOR_SNAPSHOTS) or 1]]["views"] for each in rows)
    if not (len(unlabelled) or len(clean)):
        return NO_FLOOR
    floor = learn_floor(unlabelled, clean)
    # A recorder may have averaged its spectrograms so smooth that any jammer would pass for coarse grain.
    return floor if kind == "spectrogram" else Floor(floor.level_db)
