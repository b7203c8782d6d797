"""Labels that the ensemble firmly contradicts wait for a second look, so that a slip cannot harm other stations.

A site's own harmless emitter is contradicted too, and must be learned. But it is heard again and again with one
spectrum, where every passing jammer has another.
"""

import os
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy.spatial.distance import cdist

from common.classes import INTERFERENCE, NONE
from common.errors import InputError
from common.files import unicode_name, write_text
from station.data.dataset import Dataset
from station.data.folder import Entry
from station.data.passes import Timeline, find_passes
from station.inference.decision import interference
from station.inference.ensemble import Ensemble
from station.recordings.timing import began_utc_s
from station.spectrogram import WHOLE

CONFIRMED_FILE = "confirmed.json"  # in the station folder
FIRMLY_CLEAN, PLAINLY_CLEAN, DISPUTED, FIRMLY_JAMMED = 0.05, 0.2, 0.5, 0.75  # probabilities of interference
ALIKE = 0.65  # the distance between two spectra over the floor, as a share of the larger one's norm
FEWEST_OCCASIONS = 4  # So many labels that say the same are no slip.
CARELESS_OCCASIONS, CARELESS_SHARE = 3, 0.1  # With so many slips, no `none` label at which it alarms is believed.
OCCASION_S = 30  # A car is heard on three at most.
LINGERING_OCCASIONS, MOST_COMPARED = 8, 2000  # among the snapshots between passes, labelled or not


class Labelled(NamedTuple):
    file: str
    snapshot: int
    label: str


class LabelList(BaseModel, frozen=True):
    """The content of `contradicted.json` and of `confirmed.json`."""

    format_version: Literal[1] = 1
    labels: tuple[Labelled, ...] = ()

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError:
            raise InputError(f"{path} is damaged or from a newer jamwatch: remove it") from None

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json())


class Contradictions(NamedTuple):
    waiting: LabelList = LabelList()
    disputed: int = 0  # `none` labels that are trained on although the ensemble alarms at them


def contradictions(ensemble: Ensemble, dataset: Dataset, rows: np.ndarray, holding: bool = True) -> Contradictions:
    """Judge the labels of `rows`. That of a new class is never contradicted: the ensemble has yet to learn it."""
    card, labels = ensemble.model.card, dataset.labels[rows]
    jammed, clean = interference(ensemble.probabilities(dataset.inputs, rows)), labels == NONE
    alarming = clean & (jammed >= FIRMLY_JAMMED)
    silent = np.isin(labels, [*card.classes[1 : card.listed], INTERFERENCE]) & (jammed <= FIRMLY_CLEAN)
    waiting = np.zeros(len(rows), bool)
    if holding and (alarming.any() or silent.any()):
        stated = [_labelled(dataset, row) for row in rows]
        vouched = set(LabelList.load(dataset.folder.path / CONFIRMED_FILE).labels)
        confirmed = np.array([each in vouched for each in stated])
        occasions = _occasions([dataset.entry(row) for row in rows], clean & (jammed <= PLAINLY_CLEAN))
        waiting = silent & ~confirmed & (len(set(occasions[silent])) < FEWEST_OCCASIONS)
        timeline = find_passes(dataset)
        waiting &= ~np.isin(rows, timeline.in_passes)  # A pass vouches for its faint ends.
        if alarming.any():
            doubted = clean & (jammed > PLAINLY_CLEAN)
            alike = _alike(dataset, rows[doubted], rows) & clean
            unvouched, rare = np.zeros((2, len(rows)), bool)
            unvouched[doubted] = ~alike[:, confirmed].any(axis=1) & ~_lingering(dataset, rows[doubted], timeline)
            rare[doubted] = [len(set(occasions[each])) < FEWEST_OCCASIONS for each in alike]
            slips = occasions[alarming & rare & unvouched]
            careless = len(set(slips)) >= CARELESS_OCCASIONS and len(slips) > CARELESS_SHARE * clean.sum()
            waiting |= unvouched & (careless | np.isin(occasions, slips))  # The faint ends of a pass go with it.
    disputed = int(np.count_nonzero(clean & ~waiting & (jammed > DISPUTED)))
    return Contradictions(LabelList(labels=tuple(_labelled(dataset, row) for row in rows[waiting])), disputed)


def without(dataset: Dataset, waiting: LabelList) -> Dataset:
    """Those snapshots are neither trained on nor voted on, and have no say in the alarm threshold."""
    if not (listed := set(waiting.labels)):
        return dataset
    usable = dataset.usable.copy()
    usable[[row for row in dataset.labelled if _labelled(dataset, row) in listed]] = False
    return replace(dataset, labels=np.where(usable, dataset.labels, ""), usable=usable)


def _labelled(dataset: Dataset, row: int) -> Labelled:
    entry = dataset.entry(row)
    name = unicode_name(os.path.relpath(entry.recording.path, dataset.folder.path))
    return Labelled(name, entry.snapshot.index, str(dataset.labels[row]))


def _lingering(dataset: Dataset, rows: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Whether each snapshot lies between passes, and shows what the station often hears there.

    An emitter that is on for a minute at a time may have all its labels in one such minute.
    """
    between = np.setdiff1d(timeline.ordered, timeline.in_passes)
    if not (lingering := np.isin(rows, between)).any():
        return lingering
    heard = between[:: len(between) // MOST_COMPARED + 1]
    occasions = _occasions([dataset.entry(row) for row in heard], np.zeros(len(heard), bool))
    return lingering & [len(set(occasions[each])) >= LINGERING_OCCASIONS for each in _alike(dataset, rows, heard)]


def _alike(dataset: Dataset, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(rows, others): whether two snapshots show the same over their floors."""
    spectra = (dataset.inputs.images(each)[:, WHOLE].mean(axis=-1) for each in (rows, others))
    own, theirs = (each - np.median(each, axis=1, keepdims=True) for each in spectra)
    return cdist(own, theirs) <= ALIKE * np.maximum.outer(np.linalg.norm(own, axis=1), np.linalg.norm(theirs, axis=1))


def _occasions(entries: list[Entry], quiet: np.ndarray) -> np.ndarray:
    """A number for each snapshot. Quiet sky begins another, and so does time or, without a clock, another file."""
    times_s = np.array([_utc_s(entry) for entry in entries], float)
    order = np.argsort(times_s, kind="stable")
    steps, files = np.diff(np.floor(times_s[order] / OCCASION_S)), [entries[index].recording for index in order]
    apart = np.where(np.isnan(steps), [one is not other for one, other in pairwise(files)], steps > 0)
    return np.cumsum(np.append(False, apart).astype(bool) | quiet[order])[np.argsort(order)]


def _utc_s(entry: Entry) -> float | None:
    began_s = began_utc_s(entry.recording)
    return entry.snapshot.utc_s or (began_s and began_s + entry.snapshot.start_s)
