"""The true labels that the members get wrong. They are what a station has to teach, so they are drawn more often."""

from dataclasses import dataclass, field

import numpy as np

from common.classes import NONE
from station.data.examples import allowed_classes
from station.data.passes import Timeline
from station.inference.decision import decide
from station.inference.ensemble import Ensemble
from station.learning.job import REFERENCE_SNAPSHOTS, Job
from station.learning.pass_vote import true_label

DOUBT = 0.2  # the probability of interference from which a clean label is not yet learned
FEWEST_CLEAN = 3  # One or two may be slips of whoever labelled them.
LEARNED, MISNAMED = 0.6, 0.4  # probabilities of a jammer's label


@dataclass(frozen=True)
class Disputes:
    labels: dict[int, str] = field(default_factory=dict)  # by row
    mistaken: frozenset[str] = frozenset()  # the classes that the members give to clean labels
    firm: bool = False  # The members are plainly wrong, and not just unsure of something faint.

    @property
    def clean(self) -> np.ndarray:
        return np.array([row for row, label in self.labels.items() if label == NONE], int)


def find_disputes(ensemble: Ensemble, job: Job, timeline: Timeline) -> Disputes:
    """A label in a pass is tried on the middle of the pass, too."""
    dataset, answers = job.dataset, ensemble.model.card.answers
    given = {
        row: label for each in timeline.passes if (label := true_label(dataset.labels, each)) for row in each.middle
    }
    given |= {row: dataset.labels[row] for row in job.sample(dataset.labelled, REFERENCE_SNAPSHOTS)}
    rows, labels = np.array(list(given), int), np.array(list(given.values()), str)
    said = ensemble.probabilities(dataset.inputs, rows)
    alarms = decide(said, DOUBT) * (labels == NONE)
    alarms *= np.count_nonzero(alarms) >= FEWEST_CLEAN
    right, heard = (said * allowed_classes(labels, answers)).sum(axis=1), said[:, 0] < 0.5
    wrong = (alarms > 0) | (labels != NONE) & (right < LEARNED)
    firm = np.sum(heard & (labels == NONE)) >= FEWEST_CLEAN or np.any(heard & (labels != NONE) & (right < MISNAMED))
    mistaken = frozenset(answers[index] for index in alarms[alarms > 0])
    return Disputes(dict(zip(rows[wrong].tolist(), labels[wrong].tolist(), strict=True)), mistaken, bool(firm))
