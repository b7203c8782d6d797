"""What a receiver shows for a while, in a few numbers, and how two such profiles differ."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from common.model.front_end import ROWS
from station.floor import as_float32, quiet_rows, shapes, spectra
from station.spectrogram import FOLD, WHOLE
from station.spectrogram.details import SQUARED_LINE

GAIN_DB = 6.5  # Gain control moves the level by less than this.
ALIKE_DB, ALIKE_SPREADS = 0.5, 2.5
RHYTHM_DB = 1.0  # Noise alone shows less in the folded view.
OWN_DC_DB = 18  # A receiver's DC offset is at most this far above its noise.
DC_PLAY = 0.7  # times the DC offset or the noise's amplitude, whichever is larger
SHAPE, LEVEL, DC, STRUCTURE = slice(0, 3 * ROWS), 3 * ROWS, slice(3 * ROWS + 1, 3 * ROWS + 3), 3 * ROWS + 3


def _floats(stored: Any) -> np.ndarray:
    return np.frombuffer(b64decode(stored), np.float32) if isinstance(stored, str) else stored


Floats = Annotated[np.ndarray, PlainValidator(_floats), PlainSerializer(lambda a: b64encode(a.astype("f4")).decode())]


def readings(records: np.ndarray) -> np.ndarray:
    """(n, any): each snapshot's spectra, its level apart from bursts, its mean, and whether it sweeps or is keyed."""
    views = as_float32(records["views"])
    over_time = np.sort(spectra(views[:, WHOLE].mT), axis=1)
    level_db = records["level_db"] + over_time[:, over_time.shape[1] // 4]
    rhythm_db = views[:, FOLD, 2::4].std(axis=2).max(axis=1)
    wide = np.sort(views[:, WHOLE, :, 0], axis=1)[:, -4:] @ np.array([-1, 0, 0, 1]) < 6
    structure = (rhythm_db > RHYTHM_DB) | (wide & (records["details"][:, SQUARED_LINE] > 0.4))
    mean = records["mean"]
    return np.column_stack([shapes(views).reshape(len(views), -1), level_db, mean.real, mean.imag, structure]).astype(
        "f4"
    )


@dataclass(frozen=True)
class Profile:
    """The median of some snapshots' `readings`."""

    values: Floats
    spread_db: tuple[float, float, float]  # of single snapshots about it, in each view

    @classmethod
    def of(cls, each: np.ndarray) -> Self:
        ordered = np.sort(each, axis=0)
        values = (ordered[len(each) // 2] + ordered[(len(each) - 1) // 2]) / 2
        spread_db = np.sort(np.abs(each - values)[:, SHAPE].reshape(len(each), 3, ROWS).mean(axis=2), axis=0)
        return cls(values, tuple(spread_db[len(each) // 2].tolist()))

    @classmethod
    def quiet(cls, records: np.ndarray) -> Self:
        """Of the snapshots that seem free of jammers. Low levels count as clean only if they last, or come again."""
        each = readings(records)
        means = each[:, DC].copy().view(np.complex64)[:, 0]
        least = cls.of(each[np.argsort(np.abs(means), kind="stable")[: max(len(means) // 4, 3)]]).dc
        tone_db = 10 * np.log10(1 + np.abs(means - least) ** 2 / 10 ** (records["level_db"].astype(float) / 10))
        levels_db = records["level_db"] + tone_db
        usual_db = min(np.quantile(levels_db, 0.3), np.median(levels_db[-3:]))
        loudness_db = tone_db + np.maximum(np.abs(levels_db - usual_db) - GAIN_DB / 2, 0)
        profile = cls.of(each[quiet_rows(records["views"], loudness_db)])
        # A receiver's own offset stands still. A tone beside it turns.
        still = np.quantile(np.abs(means - profile.dc), 0.12) < 0.05 * abs(profile.dc) + 0.2 * profile.amplitude
        profile.values[DC] *= still and profile.has_own_dc
        return profile

    @cached_property
    def shape_db(self) -> np.ndarray:
        return self.values[SHAPE].reshape(3, ROWS)

    @cached_property
    def level_db(self) -> float:
        return float(self.values[LEVEL])

    @property
    def amplitude(self) -> float:
        return 10 ** (self.level_db / 20)

    @property
    def dc(self) -> complex:
        return complex(*self.values[DC])

    @property
    def has_own_dc(self) -> bool:
        return abs(self.dc) < self.amplitude * 10 ** (OWN_DC_DB / 20)

    def with_shape(self, shape_db: np.ndarray) -> Profile:
        values = self.values.copy()
        values[SHAPE], values[STRUCTURE] = shape_db.ravel(), 0
        return Profile(values, self.spread_db)

    def has_tone(self, each: np.ndarray) -> np.ndarray:
        """Which `readings` have a mean too far from this profile's to be the receiver's DC offset."""
        off = np.hypot(*(each[:, DC] - self.values[DC]).T)
        return off > DC_PLAY * 10 ** (each[:, LEVEL] / 20) * max(abs(self.dc) / self.amplitude, 1)

    def stands_out(self, each: np.ndarray) -> np.ndarray:
        """Which `readings` plainly hold more than this profile does."""
        difference_db = (each - self.values)[:, :ROWS]
        unlike = np.ptp(difference_db, axis=1) > GAIN_DB / 2 + 3 * ALIKE_SPREADS * self.spread_db[FOLD]
        return unlike | (each[:, LEVEL] > self.level_db + GAIN_DB / 2)

    def has_shape_of(self, other: Profile) -> bool:
        difference_db = self.shape_db - other.shape_db
        difference_db = np.abs(difference_db - difference_db.mean(axis=1, keepdims=True)).max(axis=1)
        alike = difference_db < ALIKE_DB + ALIKE_SPREADS * np.maximum(self.spread_db, other.spread_db)
        return bool(alike[FOLD] and alike[WHOLE]) and abs(self.values[STRUCTURE] - other.values[STRUCTURE]) < 1

    def is_like(self, other: Profile) -> bool:
        same_level = abs(self.level_db - other.level_db) < GAIN_DB
        return same_level and self.has_shape_of(other) and not other.has_tone(self.values[None])[0]

    def could_be(self, floor: Profile) -> bool:
        """Whether another cable, filter or spur could make this of `floor`: it is steady, and adds less power."""
        passband = floor.shape_db[FOLD] > np.quantile(floor.shape_db[FOLD], 0.75) - GAIN_DB
        gain_db = np.median((self.shape_db - floor.shape_db)[FOLD, passband])
        added = np.maximum(10 ** ((self.shape_db[FOLD] - gain_db) / 10) - (own := 10 ** (floor.shape_db[FOLD] / 10)), 0)
        plain = self.has_own_dc and not self.values[STRUCTURE] and abs(self.level_db - floor.level_db) < GAIN_DB
        return plain and added.sum() < own.sum()

    def is_quieter_than(self, floor: Profile) -> bool:
        """Whether `floor` could be this with a jammer on top."""
        rise_db = self.level_db - floor.level_db
        flatter_db = spectra(floor.shape_db[FOLD]) - floor.shape_db[FOLD].mean()
        flatter_db -= spectra(self.shape_db[FOLD]) - self.shape_db[FOLD].mean()
        plain = not self.values[STRUCTURE] and not floor.has_tone(self.values[None])[0]
        return plain and rise_db < GAIN_DB / 2 and (rise_db < -GAIN_DB or flatter_db > 1)
