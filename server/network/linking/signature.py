"""What a jammer looks like to a mast: its class, its sweep period and the edges of its band."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, log, nan
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from common.protocol.status_report import ReportedEvent

L1_HZ = 1575.42e6  # where a receiver that does not say is taken to be tuned
PASSBAND = 0.28  # Of the sample rate, to either side. An edge beyond that may be the receiver's and not the jammer's.
EDGE_SCATTER, EDGE_SCATTER_HZ = 0.03, 60e3  # a share of the band, and what is added to it
SWEEPER_SCATTER_HZ = 200e3  # A free-running oscillator wanders.


class Signature(NamedTuple):
    """What was not measured is NaN. A band may go on beyond an edge that is `cut`."""

    label: str
    log_period: float
    low_hz: float
    high_hz: float
    low_cut: bool
    high_cut: bool

    @classmethod
    def of(cls, event: ReportedEvent) -> Self:
        log_period = log(event.sweep_period_s) if event.sweep_period_s else nan
        if event.offset_hz is None or event.bandwidth_hz is None:
            return cls(event.label, log_period, nan, nan, True, True)
        rate = re.match(r"(\d+(\.\d+)?) MS/s", event.receiver)
        reach_hz, half_hz = PASSBAND * 1e6 * float(rate[1]) if rate else np.inf, event.bandwidth_hz / 2
        center_hz = event.center_hz or L1_HZ + event.offset_hz
        cut = event.offset_hz - half_hz < -reach_hz, event.offset_hz + half_hz > reach_hz
        return cls(event.label, log_period, center_hz - half_hz, center_hz + half_hz, *cut)

    @classmethod
    def typical(cls, several: Sequence[Signature]) -> Self:
        """The commonest class and the median of all else. An edge that was seen outweighs those that were cut."""
        label = Counter(each.label for each in several).most_common(1)[0][0]
        periods = [each.log_period for each in several if not isnan(each.log_period)]
        banded = [each for each in several if not isnan(each.low_hz)]
        lows = [each.low_hz for each in banded if not each.low_cut]
        highs = [each.high_hz for each in banded if not each.high_cut]
        low_hz = median(lows) if lows else min((each.low_hz for each in banded), default=nan)
        high_hz = median(highs) if highs else max((each.high_hz for each in banded), default=nan)
        return cls(label, median(periods) if periods else nan, low_hz, high_hz, not lows, not highs)

    @property
    def is_telling(self) -> bool:
        """Whether it holds more than a class."""
        return not (isnan(self.log_period) and (self.label == "chirp" or (self.low_cut and self.high_cut)))


@dataclass(frozen=True)
class Signatures:
    """Many, as columns. Each method compares those at the indices `a` with those at `b`, which broadcast."""

    label: np.ndarray
    log_period: np.ndarray
    low_hz: np.ndarray
    high_hz: np.ndarray
    low_cut: np.ndarray
    high_cut: np.ndarray

    @classmethod
    def of(cls, several: Sequence[Signature]) -> Self:
        labels, *columns = map(np.array, zip(*several, strict=True))
        return cls(np.unique(labels, return_inverse=True)[1], *columns)

    def period_gap(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """As a share of the period."""
        return np.abs(self.log_period[a] - self.log_period[b])

    def band_gap(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """In standard deviations of two measurements of one device. What lies beyond a cut edge does not count."""
        scatter_hz = EDGE_SCATTER * np.abs(self.high_hz - self.low_hz) + EDGE_SCATTER_HZ
        scatter_hz += SWEEPER_SCATTER_HZ * np.isfinite(self.log_period)
        below, above = self.low_hz[b] - self.low_hz[a], self.high_hz[a] - self.high_hz[b]  # a's reach beyond b's
        below *= ~np.where(below > 0, self.low_cut[b], self.low_cut[a])
        above *= ~np.where(above > 0, self.high_cut[b], self.high_cut[a])
        return np.sqrt(below**2 + above**2) / np.minimum(scatter_hz[a], scatter_hz[b])
