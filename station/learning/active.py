"""Active learning: which snapshots are most worth a person's minute."""

import os
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy.spatial.distance import cdist
from scipy.special import entr

from common.classes import UNKNOWN
from common.errors import InputError
from station.data.dataset import Dataset
from station.data.passes import find_passes
from station.inference.ensemble import Ensemble, Opinions
from station.learning.pass_vote import VOTERS, true_label, voters

QUESTIONS, PASSES = 20, 5
CANDIDATES = 500
NO_ROWS = np.empty(0, int)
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
    pass_s: float | None = None  # It is the middle of a pass of this length, and its label covers all of that.


class Questions(BaseModel):
    """The content of `questions.json`."""

    format_version: Literal[1] = 1
    snapshots: list[Asked]

    @classmethod
    def of(cls, dataset: Dataset, ensemble: Ensemble, rows: np.ndarray, threshold: float) -> Self:
        """The passes most worth an answer come first, then loose snapshots among `rows`."""

        def asked(row: int, answer: str, group: int | None = None, pass_s: float | None = None) -> Asked:
            recording, snapshot = dataset.entry(row).recording, dataset.entry(row).snapshot
            name = os.path.relpath(recording.path, dataset.folder.path).encode(errors="replace").decode()
            start_s, end_s = round(snapshot.start_s, 9), round(snapshot.start_s + snapshot.duration_s, 9)
            return Asked(file=name, start_s=start_s, end_s=end_s, answer=str(answer), group=group, pass_s=pass_s)

        passes = find_passes(dataset).passes
        middles = ensemble.opinions(dataset.inputs, voters(passes).ravel(), threshold) if passes else None
        labelled = np.array([bool(true_label(dataset.labels, each)) for each in passes])
        first = (
            [
                asked(
                    passes[index].middle[0], middles.answers[index * VOTERS], pass_s=round(passes[index].duration_s, 1)
                )
                for index in passes_worth_asking(middles, labelled, len(ensemble.model.card.classes))
            ]
            if middles
            else []
        )
        rows = np.setdiff1d(rows, [row for each in passes for row in each.near]).astype(int)
        found = ensemble.opinions(dataset.inputs, rows, threshold)
        rest = worth_asking(found, QUESTIONS - len(first))
        return cls(snapshots=first + [asked(rows[row], found.answers[row], group) for row, group in rest])

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls(snapshots=[])
        except ValidationError:
            raise InputError(f"{path} is damaged or from a newer jamwatch: remove it") from None


def passes_worth_asking(middles: Opinions, labelled: np.ndarray, classes: int) -> list[int]:
    """Those that the members can least give a class, unlike each other and unlike the `labelled` ones.

    `middles` has VOTERS snapshots of each pass.
    """
    votes = middles.votes.mean(axis=0).reshape(len(labelled), VOTERS, -1).mean(axis=1)
    directions = _directions(middles.features.reshape(len(labelled), VOTERS, -1).mean(axis=1))
    doubt = 1 - votes[:, 1:classes].max(axis=1)
    return _varied(np.flatnonzero(~labelled), directions, doubt, PASSES, np.flatnonzero(labelled))


def worth_asking(opinions: Opinions, count: int = QUESTIONS) -> list[Question]:
    """A few of each kind of unknown, then the snapshots that the members are least sure of, no two of them alike."""
    doubt, unknown = entr(opinions.votes.mean(axis=0)).sum(axis=1), opinions.answers == UNKNOWN
    directions = _directions(opinions.features)
    groups = _groups(np.flatnonzero(unknown)[-CANDIDATES:], directions)
    questions = [
        Question(row, number)
        for number, rows in enumerate(groups, 1)
        for row in _varied(rows, directions, np.ones_like(doubt), PER_GROUP)
    ][:count]
    doubtful = np.argsort(-doubt, kind="stable")
    rest = _varied(doubtful[~unknown[doubtful]][:CANDIDATES], directions, doubt, count - len(questions))
    return questions + [Question(row, None) for row in rest]


def _directions(features: np.ndarray) -> np.ndarray:
    return features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-12)


def _groups(rows: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    """The largest first."""
    from scipy.cluster import hierarchy  # It is slow to import, and classifying does not need it.

    if len(rows) < 2:
        return [rows] if len(rows) else []
    tree = hierarchy.linkage(directions[rows] + 1e-9, "average", "cosine")
    group = hierarchy.fcluster(tree, UNLIKE, "distance")
    return sorted((rows[group == number] for number in np.unique(group)), key=len, reverse=True)


def _varied(
    rows: np.ndarray, directions: np.ndarray, worth: np.ndarray, count: int, known: np.ndarray = NO_ROWS
) -> list[int]:
    """Pick one at a time, by worth times the distance to the nearest one that is `known` or already picked."""
    distance, picked = cdist(directions[rows], directions[known]).min(axis=1, initial=2), []
    for _ in range(min(count, len(rows))):
        best = np.argmax((worth[rows] + 1e-9) * distance)
        picked.append(int(rows[best]))
        distance = np.minimum(distance, np.linalg.norm(directions[rows] - directions[rows[best]], axis=1))
        distance[best] = -1
    return picked
