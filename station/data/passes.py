"""Passes: stretches of time in which something grows loud and fades again, as a jammer in a vehicle does.

They are found by strength alone, so a jammer that no model knows has one too. What is switched on and off, stays for
minutes or comes singly has none.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy import ndimage, signal

from common.signals import from_db
from station.data.dataset import Dataset
from station.floor import Inputs
from station.recordings.timing import began_utc_s, is_unbroken
from station.spectrogram import FOLD

STEP_S = 0.4  # Snapshots that lie closer are thinned.
LONGEST_GAP_S, LONGEST_PASS_S = 10, 180
FEWEST_IN_ORDER, MOST_SEARCHED = 7, 20_000
PROMINENCE_DB = 4
MIDDLE_DB = 5  # below the loudest snapshot
RISE_DB = 2.5  # from the median of a pass to its loudest snapshot
FALL_DB = 0.7
CHUNK = 1024


@dataclass(frozen=True)
class Pass:
    rows: np.ndarray  # in order of time
    middle: np.ndarray  # those of them that are loud, the loudest first
    near: np.ndarray  # all rows from a while before it to a while after, where it may be too faint to show
    during: np.ndarray  # `rows`, and any that thinning left out
    during_middle: np.ndarray
    duration_s: float


@dataclass(frozen=True)
class Timeline:
    passes: list[Pass] = field(default_factory=list)
    ordered: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # the rows that were searched, by time

    @property
    def in_passes(self) -> np.ndarray:
        return np.concatenate([self.ordered[:0], *(each.during for each in self.passes)])


def find_passes(dataset: Dataset) -> Timeline:
    """Test snapshots play no part."""
    passes, ordered, searched = [], [np.empty(0, int)], 0
    for rows, times_s in _stretches(dataset):
        _, steps = np.unique((times_s - times_s[0]) // STEP_S, return_index=True)
        if len(steps) < FEWEST_IN_ORDER or searched > MOST_SEARCHED:
            continue
        steps, searched = steps[-MOST_SEARCHED:], searched + len(steps)
        ordered.append(rows[steps[0] :])
        strength = strength_db(dataset.inputs, rows[steps])
        for whole, middle in rises_and_falls(strength, times_s[steps]):
            passes.append(_pass(rows, times_s, steps[whole], steps[middle]))
    return Timeline(passes, np.concatenate(ordered))


def strength_db(inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    """About the JNR of whatever stays or repeats, also of a sweep that fills the band."""

    def strength(chunk: np.ndarray) -> np.ndarray:
        over_db = inputs.views(chunk)[:, FOLD] - np.nan_to_num(inputs.floors[inputs.receiver[chunk], FOLD, :, None])
        cells = (10 ** (over_db / 10)).reshape(len(chunk), -1)
        return 10 * np.log10(cells.mean(axis=1) / (np.quantile(cells, 0.15, axis=1) + 1e-20) - 1 + from_db(-15))

    return np.concatenate([np.empty(0), *(strength(rows[at : at + CHUNK]) for at in range(0, len(rows), CHUNK))])


def rises_and_falls(strength: np.ndarray, times_s: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The indices of each pass, and of its middle."""
    smooth, taken = ndimage.median_filter(strength, 3, mode="nearest"), np.zeros(len(strength), bool)
    peaks, found = signal.find_peaks(smooth, prominence=PROMINENCE_DB)
    for peak, prominence in sorted(zip(peaks, found["prominences"], strict=True), key=lambda each: -smooth[each[0]]):
        loud_db = smooth[peak] - min(prominence / 2, MIDDLE_DB)
        whole = np.arange(peak - _reach(smooth[peak::-1], loud_db), peak + _reach(smooth[peak:], loud_db) + 1)
        if taken[peak] or np.ptp(times_s[whole]) > LONGEST_PASS_S:
            continue
        middle = whole[smooth[whole] >= loud_db]
        if np.sort(strength[middle])[-min(2, len(middle))] - np.median(smooth[whole]) >= RISE_DB:
            whole, taken[whole] = whole[~taken[whole]], True
            middle = np.intersect1d(middle, whole)
            yield whole, middle[np.argsort(-strength[middle], kind="stable")]


def _reach(levels_db: np.ndarray, loud_db: float) -> int:
    """How far from a peak, at index 0, the level is loud or goes on falling."""
    at = int(np.argmax(np.append(levels_db, -np.inf) < loud_db)) - 1
    while at + 2 < len(levels_db) and levels_db[at + 2 : at + 4 + at // 4].min() < levels_db[at + 1] - FALL_DB:
        if levels_db[at + 1] > levels_db[: at + 1].min() + PROMINENCE_DB / 2:
            break
        at += 1
    return at


def _pass(rows: np.ndarray, times_s: np.ndarray, whole: np.ndarray, middle: np.ndarray) -> Pass:
    def between(steps: np.ndarray, margin_s: float) -> np.ndarray:
        first_s, last_s = times_s[steps.min()] - margin_s, times_s[steps.max()] + margin_s
        return rows[np.searchsorted(times_s, first_s) : np.searchsorted(times_s, last_s, "right")]

    duration_s = float(np.ptp(times_s[whole]))
    near = between(whole, duration_s / 2 + 2)
    return Pass(rows[whole], rows[middle], near, between(whole, STEP_S), between(middle, 0), duration_s)


def _stretches(dataset: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows and times of each run of one receiver's snapshots without a long gap, the newest first."""
    lines: dict[Hashable, list[tuple[float, int]]] = defaultdict(list)
    began = cache(began_utc_s)
    for row in np.flatnonzero(dataset.usable & ~dataset.held_out).tolist():
        recording, snapshot = (entry := dataset.entry(row)).recording, entry.snapshot
        if snapshot.utc_s is not None:
            lines[snapshot.receiver].append((snapshot.utc_s, row))
        elif (first_s := began(recording)) is not None:
            lines[snapshot.receiver].append((first_s + snapshot.start_s, row))
        elif recording.kind == "iq" and is_unbroken(recording):
            lines[recording].append((snapshot.start_s, row))
    stretches: list[tuple[np.ndarray, np.ndarray]] = []
    for line in lines.values():
        times_s, rows = map(np.array, zip(*sorted(line), strict=True))
        gaps = np.flatnonzero(np.diff(times_s) > LONGEST_GAP_S) + 1
        stretches += zip(np.split(rows, gaps), np.split(times_s, gaps), strict=True)
    return sorted(stretches, key=lambda stretch: -stretch[1][-1])
