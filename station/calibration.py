"""`calibration.json`: a station's noise floors and its alarm threshold."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from common.errors import InputError
from station.site import Site


class Calibration(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    threshold: float
    floors_db: dict[str, list[list[float]]]  # by receiver, (3, ROWS)

    @classmethod
    def of(cls, site: Site, threshold: float) -> Self:
        floors = zip(site.receivers, site.pictures.floors, strict=True)
        return cls(threshold=threshold, floors_db={key: f.tolist() for key, f in floors if np.isfinite(f).all()})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{path} is missing or damaged: finish the run with --resume") from None
