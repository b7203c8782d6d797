"""A station, ready to learn: its snapshots as spectrograms, sorted by what may be done with them."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from common.classes import INTERFERENCE, NONE
from common.errors import InputError
from common.files import change_mark
from common.metrics import Holdings
from common.seeds import generator
from common.settings.scenario import StationSpec
from station.data.cache import MappedRecords, cached, compute
from station.data.folder import Entry, StationFolder, read_station
from station.data.partition import keep_labels, share
from station.floor import NO_FLOOR, Floor, Inputs, learn_floor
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
    receivers: list[str]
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

    @property
    def test(self) -> np.ndarray:
        return np.array([row for row in np.flatnonzero(self.held_out & self.usable) if self.entry(row).label], int)

    def known_labels(self, classes: tuple[str, ...]) -> np.ndarray:
        """The labels of `labelled`. One that the model has no output for yet still says that there is a jammer."""
        labels = self.labels[self.labelled]
        return np.where(np.isin(labels, classes), labels, INTERFERENCE)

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
    if not len(places):
        raise InputError(f"station {spec.name} gets no snapshot of {spec.data}: lower `parts`, or raise `skew`")

    entries = [folder.entries[place] for place in places]
    own_labels, held_out = np.array([labels[place] or "" for place in places]), np.array(test)[places]
    receivers, receiver = np.unique([entry.snapshot.receiver for entry in entries], return_inverse=True)
    records = cached(entries, cache)
    usable = records.usable()
    _check_usable(entries, usable)
    own_labels[~usable] = ""
    mine = [(receiver == index) & ~held_out & usable for index in range(len(receivers))]
    floors = [_floor(records, rows, own_labels, folder.kind) for rows in mine]
    return Dataset(
        folder, places, Inputs.of(records, receiver, floors), receivers.tolist(), own_labels, held_out, usable
    )


def _check_usable(entries: list[Entry], usable: np.ndarray) -> None:
    """A bad snapshot costs one snapshot, unless the station has no other."""
    if len(bad := np.flatnonzero(~usable)):
        cause = compute([(entries[bad[0]].recording, entries[bad[0]].snapshot)])[1].get(0)
        if not usable.any():
            raise InputError(str(cause))
        log.warning("%s (%s of the station's snapshots left out)", cause, f"{len(bad):,}")


@lru_cache(FOLDERS_KEPT)
def _read_once(data: Path, published: str | None, split_list: str | None, stamp: int) -> StationFolder:
    return read_station(data, published, split_list)


def _stamp(data: Path) -> int:
    """Changes with any file in the folder, so labels added during a run count from the next round."""
    return hash((repr(nearest_settings(data)), *(change_mark(file) for file in walk(data))))


def _floor(records: MappedRecords, mine: np.ndarray, labels: np.ndarray, kind: str) -> Floor:
    """With neither clean labels nor unlabelled snapshots, it is not known."""
    rows = (np.flatnonzero(mine & (labels == label)) for label in ("", NONE))
    unlabelled, clean = (records[each[:: -(-len(each) // FLOOR_SNAPSHOTS) or 1]]["views"] for each in rows)
    if not (len(unlabelled) or len(clean)):
        return NO_FLOOR
    floor = learn_floor(unlabelled, clean)
    # A recorder may have averaged its spectrograms so smooth that any jammer would pass for coarse grain.
    return floor if kind == "spectrogram" else Floor(floor.level_db)
