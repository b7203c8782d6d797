"""Which snapshots are most worth a person's minute."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, softmax

from common.classes import UNKNOWN
from station.floor import Pictures
from station.learning.alarm import decide
from station.learning.ensemble import Ensemble

QUESTIONS = 20
CANDIDATES = 500
UNLIKE = 0.07  # mean cosine distance at which two sets of unknowns are two groups
PER_GROUP = 5  # as many labels as it takes to teach a class


@dataclass(frozen=True)
class Opinions:
    votes: np.ndarray  # (members, n, classes): each member's softmax
    features: np.ndarray  # (n, any): near for snapshots that look alike
    answers: np.ndarray  # (n,): the names that the station gives, at its alarm threshold


@dataclass(frozen=True)
class Question:
    row: int
    group: int | None  # Unknowns that look alike share a number, from 1 for the commonest kind.


def opinions(ensemble: Ensemble, pictures: Pictures, rows: np.ndarray, threshold: float) -> Opinions:
    features = ensemble.features(pictures, rows)
    votes = softmax(ensemble.logits(features), axis=-1)
    answers = np.array(ensemble.model.card.answers)[decide(votes.mean(axis=0), threshold)]
    return Opinions(votes, np.hstack(list(features)), answers)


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
