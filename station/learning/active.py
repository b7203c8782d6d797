"""Active learning: which snapshots are most worth a person's minute."""

import os
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel
from scipy.special import entr

from common.classes import UNKNOWN
from station.data.dataset import Dataset
from station.inference.ensemble import Ensemble, Opinions

QUESTIONS = 20
CANDIDATES = 500
UNLIKE = 0.07  # mean cosine distance at which two sets of unknowns are two groups
PER_GROUP = 5  # as many labels as it takes to train a class


class Question(NamedTuple):
    row: int
    group: int | None  # Unknowns that look alike share a number, from 1 for the commonest kind.


class Asked(BaseModel):
    """`file`, `start_s` and `end_s` are those of a row in `labels.csv`."""

    file: str
    start_s: float
    end_s: float
    answer: str
    group: int | None


class Questions(BaseModel):
    """The content of `questions.json`."""

    format_version: Literal[1] = 1
    snapshots: list[Asked]

    @classmethod
    def of(cls, dataset: Dataset, ensemble: Ensemble, rows: np.ndarray, threshold: float) -> Self:
        found = ensemble.opinions(dataset.inputs, rows, threshold)
        snapshots = []
        for question in worth_asking(found):
            entry = dataset.entry(rows[question.row])
            name = os.path.relpath(entry.recording.path, dataset.folder.path)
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


def worth_asking(opinions: Opinions, count: int = QUESTIONS) -> list[Question]:
    """A few of each kind of unknown, then the snapshots that the members are least sure of, no two of them alike."""
    doubt, unknown = entr(opinions.votes.mean(axis=0)).sum(axis=1), opinions.answers == UNKNOWN
    directions = opinions.features / (np.linalg.norm(opinions.features, axis=1, keepdims=True) + 1e-12)
    groups = _groups(np.flatnonzero(unknown)[-CANDIDATES:], directions)
    questions = [
        Question(row, number)
        for number, rows in enumerate(groups, 1)
        for row in _varied(rows, directions, np.ones_like(doubt), PER_GROUP)
    ][:count]
    doubtful = np.argsort(-doubt, kind="stable")
    rest = _varied(doubtful[~unknown[doubtful]][:CANDIDATES], directions, doubt, count - len(questions))
    return questions + [Question(row, None) for row in rest]


def _groups(rows: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    """The largest first."""
    from scipy.cluster import hierarchy  # It is slow to import, and classifying does not need it.

    if len(rows) < 2:
        return [rows] if len(rows) else []
    tree = hierarchy.linkage(directions[rows] + 1e-9, "average", "cosine")
    group = hierarchy.fcluster(tree, UNLIKE, "distance")
    return sorted((rows[group == number] for number in np.unique(group)), key=len, reverse=True)


def _varied(rows: np.ndarray, directions: np.ndarray, worth: np.ndarray, count: int) -> list[int]:
    """Pick one at a time, by worth times the distance to the nearest one already picked."""
    distance, picked = np.full(len(rows), 2.0), []
    for _ in range(min(count, len(rows))):
        best = np.argmax((worth[rows] + 1e-9) * distance)
        picked.append(int(rows[best]))
        distance = np.minimum(distance, np.linalg.norm(directions[rows] - directions[rows[best]], axis=1))
        distance[best] = -1
    return picked
