"""`calibration.json`: a station's noise floors and its alarm threshold."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from common.errors import InputError
from station.data.dataset import Dataset
from station.floor import NO_FLOOR, Floor


class Calibration(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    threshold: float
    floors: dict[str, tuple[list[list[float]], float]] = {}  # by receiver: the level in dB (3, ROWS), and the grain

    @classmethod
    def of(cls, dataset: Dataset, threshold: float) -> Self:
        each = zip(dataset.receivers, dataset.inputs.floors, dataset.inputs.grains.tolist(), strict=True)
        floors = {receiver: (level.tolist(), grain) for receiver, level, grain in each if np.isfinite(level).all()}
        return cls(threshold=threshold, floors=floors)

    def floor(self, receiver: str) -> Floor:
        """That receiver's floor or, for a file that states fewer facts, the one floor that agrees with them."""
        facts = set(receiver.split(", "))
        alike = [receiver] if receiver in self.floors else [key for key in self.floors if facts < set(key.split(", "))]
        if len(alike) != 1:
            return NO_FLOOR
        level_db, grain = self.floors[alike[0]]
        return Floor(np.array(level_db), grain)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError, ValidationError:
            raise InputError(f"{path} is missing or damaged: finish the run with --resume") from None
