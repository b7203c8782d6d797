"""The noise floor: what a receiver shows when nothing is wrong, and spectrograms with it taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy import ndimage

from common.model.front_end import COLUMNS, ROWS, SHAPE
from station.spectrogram import FOLD, WHOLE

ALLOWANCE_DB = np.array([[8], [8], [13]], np.float32)  # by view, for an unknown receiver's ripple, tilt and spurs
VIEW_CONTRAST = np.array([2, 0.3, 0.5], np.float32)
FINEST_GRAIN, COARSEST_GRAIN = 0.01, 0.3
GRAIN_STEPS = ROWS // 4 * (COLUMNS // 4 - 1)
FLAT_TOP_ROWS = ROWS // 8  # on either side of the centre
QUIETEST = 0.1  # of a receiver's snapshots
ALIKE_DB, VOUCHED_DB = 0.4, 3


class Floor(NamedTuple):
    level_db: np.ndarray  # (3, ROWS)
    grain: float = COARSEST_GRAIN


NO_FLOOR = Floor(np.full(SHAPE[:2], np.nan))


class Records(Protocol):
    """An array of `spectrogram.record`s, or a file that is indexed like one."""

    def __getitem__(self, index: Any, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Inputs:
    """Analysed snapshots with their receivers' floors, turned into the network's input a batch at a time."""

    records: Records
    receiver: np.ndarray  # (n,), an index into `floors`
    floors: np.ndarray  # (receivers, 3, ROWS), NaN where not known
    grains: np.ndarray  # (receivers,), the coarsest speckle that a spectrogram from each is credited with

    @classmethod
    def of(cls, records: Records, receiver: np.ndarray, floors: Sequence[Floor]) -> Self:
        return cls(records, receiver, *(np.array(part, np.float32) for part in zip(*floors, strict=True)))

    def views(self, rows: np.ndarray) -> np.ndarray:
        return self.records[rows]["views"]

    def details(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.records[rows]["details"])

    def images(self, rows: np.ndarray, blind: np.ndarray | bool = False) -> np.ndarray:
        floors, grains = self.floors[self.receiver[rows]], self.grains[self.receiver[rows]]
        floors[blind], grains[blind] = np.nan, COARSEST_GRAIN
        return above_floor(self.views(rows), floors, grains)

    def jnr(self, rows: np.ndarray) -> np.ndarray:
        """The linear jammer-to-noise ratio: too low where a jammer fills the band, and leaves no noise to be seen."""
        floors = _linear(self.floors[self.receiver[rows], WHOLE])
        levels = _linear(self.views(rows)[:, WHOLE]).mean(axis=-1)
        noise = np.quantile(levels / floors, 0.15, axis=-1) * floors.mean(axis=-1)
        return np.nan_to_num(np.maximum(levels.mean(axis=-1) / noise - 1, 0))


def spectra(spectrograms: np.ndarray) -> np.ndarray:
    """Mean power over time: (..., ROWS, COLUMNS) to (..., ROWS), in dB."""
    cells = spectrograms.shape[-1]
    return 10 * np.log10(_linear(spectrograms) @ np.full(cells, 1 / cells, np.float32))


def shapes(spectrograms: np.ndarray) -> np.ndarray:
    """Spectra (n, 3, ROWS) around 0 dB, so that those of one receiver can be compared."""
    each = spectra(spectrograms)
    return each - each[:, WHOLE].mean(axis=-1)[:, None, None]


def flatness_db(spectrograms: np.ndarray) -> np.ndarray:
    """The geometric over the arithmetic mean. Whatever gathers power in time or frequency lowers it."""
    views = spectrograms[:, [FOLD, WHOLE]].astype(np.float32)
    return (views.mean(axis=(2, 3)) - spectra(views.reshape(len(views), 2, -1))).sum(axis=1)


def quiet_rows(spectrograms: np.ndarray, loudness_db: np.ndarray | float = 0) -> np.ndarray:
    """The snapshots that look like the few quietest, which are clean even if most are jammed."""
    flatness, steady = flatness_db(spectrograms) - loudness_db, spectra(spectrograms[:, FOLD])
    quietest = np.argsort(-flatness, kind="stable")[
        : max(round(QUIETEST * len(flatness)), min(3, len(flatness) // 2), 1)
    ]
    unlike = steady - np.median(steady[quietest], axis=0)
    distance = unlike.std(axis=1) + np.abs(flatness - np.median(flatness[quietest]))
    return np.flatnonzero(distance <= 2 * np.median(distance[quietest]) + ALIKE_DB)


def learn_floor(unlabelled: np.ndarray, clean: np.ndarray) -> Floor:
    """A receiver's floor, from its unlabelled spectrograms and those labelled `none`. Either may be empty."""
    heard = np.concatenate([unlabelled, np.repeat(clean, max(len(unlabelled) // (3 * len(clean) or 1), 1), axis=0)])
    quiet = heard[quiet_rows(heard)]
    level_db = np.median(shapes(quiet), axis=0)
    # Only a label can tell a receiver's own spur from a jammer that never leaves.
    vouched_db = np.median(shapes(clean), axis=0) + VOUCHED_DB if len(clean) else -np.inf
    level_db = np.maximum(plausible_floor(level_db), np.minimum(level_db, vouched_db))
    return Floor(level_db, float(np.median(_grain(_excess(quiet, level_db)))))


def plausible_floor(spectrum: np.ndarray) -> np.ndarray:
    """As much of `spectrum` (..., 3, ROWS) as a receiver could show by itself.

    A passband is flat around the centre and falls towards both edges. What rises well above that shape is not floor.
    """
    smooth = ndimage.median_filter(spectrum, 5, mode="nearest", axes=[-1])
    outwards = np.maximum(smooth, smooth[..., ::-1])[..., ROWS // 2 :]
    outwards[..., :FLAT_TOP_ROWS] = np.median(outwards[..., :FLAT_TOP_ROWS], axis=-1, keepdims=True)
    falling = np.minimum.accumulate(outwards, axis=-1)
    return np.minimum(spectrum, np.concatenate([falling[..., ::-1], falling], axis=-1) + ALLOWANCE_DB)


def above_floor(
    spectrograms: np.ndarray, floors: np.ndarray, grains: np.ndarray | float = COARSEST_GRAIN
) -> np.ndarray:
    """The network's input, (n, 3, ROWS, COLUMNS): about 0 on the floor, whatever the receiver's gain.

    `floors` is (n, 3, ROWS). Where one is NaN, that snapshot is measured against its own plausible floor.
    The finer a spectrogram's grain, the fainter the signs that it can show, and the higher the contrast that it gets.
    """
    floors = floors.copy()
    blind = np.isnan(floors[:, 0, 0])
    if blind.any():
        floors[blind] = plausible_floor(spectra(spectrograms[blind]))
    excess = _excess(spectrograms, floors)
    grain = np.maximum(np.minimum(_grain(excess), grains), FINEST_GRAIN)
    contrast = VIEW_CONTRAST[:, None, None] / grain[:, None, None, None]
    # Steep near the floor, where weak jammers are, and flat far above it.
    return np.copysign(np.log(1 + contrast * np.abs(excess)), excess)


def _excess(spectrograms: np.ndarray, floors: np.ndarray) -> np.ndarray:
    ratio = _linear(spectrograms)
    gains = 1 / _linear(floors)
    quiet = np.sort(ratio @ np.full(COLUMNS, 1 / COLUMNS, np.float32) * gains, axis=-1)[..., ROWS // 4, None]
    ratio *= (0.5 * gains / quiet)[..., None]
    ratio += 0.5
    return np.log(ratio, out=ratio)


def _grain(excess: np.ndarray) -> np.ndarray:
    steps = np.sort(np.abs(np.diff(excess[:, WHOLE, 2::4, 1::4])).reshape(len(excess), GRAIN_STEPS), axis=1)
    return (steps[:, GRAIN_STEPS // 2 - 1] + steps[:, GRAIN_STEPS // 2]) / 2  # np.median is slower than sorting.


def _linear(power_db: np.ndarray) -> np.ndarray:
    return np.exp(as_float32(power_db) * np.float32(np.log(10) / 10))


def as_float32(values: np.ndarray) -> np.ndarray:
    """For finite float16, moving the bits into place is five times as fast as NumPy's cast, and as exact."""
    if values.dtype != np.float16:
        return np.asarray(values, np.float32)
    bits = values.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= ~0x7000_0000  # The sign has spread into the three bits that the exponent gains.
    return bits.view(np.float32) * np.float32(2.0**112)
