"""Passes and observed hours, by station, class and time."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from math import ceil
from typing import Self

import numpy as np

WEEK_S = 7 * 86400
BINS_S = (3600, 3 * 3600, 6 * 3600, 86400, WEEK_S)
MOST_BINS = 64
MOST_CLASSES, OTHER = 24, "(others)"


@dataclass(frozen=True)
class Bins:
    """Of equal length, and counted from a midnight."""

    first_utc_s: float
    step_s: int
    count: int

    @classmethod
    def over(cls, since_utc_s: float, until_utc_s: float, zone: tzinfo) -> Self:
        least_s = (until_utc_s - since_utc_s) / MOST_BINS
        step_s = next((each for each in BINS_S if each >= least_s), ceil(least_s / WEEK_S) * WEEK_S)
        midnight = datetime.fromtimestamp(since_utc_s, zone).replace(hour=0, minute=0, second=0, microsecond=0)
        first_utc_s = midnight.timestamp() + (since_utc_s - midnight.timestamp()) // step_s * step_s
        return cls(first_utc_s, step_s, ceil((until_utc_s - first_utc_s) / step_s))

    @property
    def edges_utc_s(self) -> np.ndarray:
        return self.first_utc_s + self.step_s * np.arange(self.count + 1)

    def of(self, utc_s: np.ndarray) -> np.ndarray:
        return np.clip((utc_s - self.first_utc_s) / self.step_s, 0, self.count - 1).astype(int)


@dataclass(frozen=True)
class Counts:
    """A station's row is its number in the store."""

    classes: list[str]  # the commonest first
    station_time: np.ndarray  # passes, as are the next two
    station_class: np.ndarray
    class_time: np.ndarray
    observed_h: np.ndarray  # (stations, bins)

    @classmethod
    def of(cls, passes: np.ndarray, hours: np.ndarray, labels: list[str], bins: Bins, stations: int) -> Self:
        """`passes`, `hours` and `labels` are those of `Columns`."""
        classes, places = ranked(labels, passes["label"])
        where, when, what = passes["station"], bins.of(passes["utc_s"]), places[passes["label"]]
        minutes = np.bitwise_count(hours["minutes"])
        return cls(
            classes,
            _table(where, when, (stations, bins.count)),
            _table(where, what, (stations, len(classes))),
            _table(what, when, (len(classes), bins.count)),
            _table(hours["station"], bins.of(3600.0 * hours["hour"]), (stations, bins.count), minutes) / 60,
        )


def ranked(labels: list[str], numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The labels that `numbers` stand for, the commonest first, and each number's place in that list."""
    counts = np.bincount(numbers, minlength=len(labels))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    named, places = order[:MOST_CLASSES], np.full(len(labels), MOST_CLASSES)
    places[named] = range(len(named))
    return [labels[number] for number in named] + [OTHER] * (len(order) > len(named)), places


def _table(
    row: np.ndarray, column: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> np.ndarray:
    return np.bincount(row * shape[1] + column, weights, shape[0] * shape[1]).reshape(shape)
