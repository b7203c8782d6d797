"""`questions.json`: the unlabelled snapshots that a station would most like to have labelled."""

import os
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from station.learning.asking import opinions, worth_asking
from station.learning.ensemble import Ensemble
from station.site import Site


class Asked(BaseModel):
    """`file`, `start_s` and `end_s` are those of a row in `labels.csv`."""

    file: str
    start_s: float
    end_s: float
    answer: str
    group: int | None


class Questions(BaseModel):
    format_version: Literal[1] = 1
    snapshots: list[Asked]

    @classmethod
    def of(cls, site: Site, ensemble: Ensemble, rows: np.ndarray, threshold: float) -> Self:
        found = opinions(ensemble, site.pictures, rows, threshold)
        snapshots = []
        for question in worth_asking(found):
            entry = site.entry(rows[question.row])
            name = os.path.relpath(entry.recording.path, site.folder.path)
            snapshots.append(
                Asked(
                    file=name.encode(errors="replace").decode(),
                    start_s=round(entry.snapshot.start_s, 9),
                    end_s=round(entry.snapshot.start_s + entry.snapshot.duration_s, 9),
                    answer=str(found.answers[question.row]),
                    group=question.group,
                )
            )
        return cls(snapshots=snapshots)
