"""A task on a station's data, and the two things that every kind of task does: train and evaluate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from common.model.file import Model
from common.protocol.messages import Members, Reply, Task
from common.seeds import generator, sample
from common.settings.method import Training
from common.settings.scenario import Scenario
from station.data.dataset import Dataset
from station.data.examples import Examples
from station.inference.decision import decide, interference
from station.inference.ensemble import Ensemble
from station.inference.threshold import alarm_threshold
from station.learning.scoring import score
from station.training import members

REFERENCE_SNAPSHOTS = 2000  # of each sort, for the alarm threshold


@dataclass(frozen=True)
class Job:
    """The server's task, on the station's data. Every draw depends on the task alone."""

    task: Task
    dataset: Dataset
    progress: Callable[[float], None]  # hears of each share of the training that is done

    @property
    def scenario(self) -> Scenario:
        return self.task.scenario

    def rng(self, *purpose: object) -> np.random.Generator:
        return generator(self.scenario.seed, self.task.station.name, self.task.step, self.task.round, *purpose)

    def sample(self, rows: np.ndarray, limit: int) -> np.ndarray:
        return sample(rows, limit, self.rng("sample"))

    def train(self, model: Model, training_set: Sequence[Examples], training: Training) -> Members:
        rngs = [self.rng("member", index) for index in self.task.make or range(len(model.members))]
        vote, round_, network = self.scenario.vote, self.task.round, self.scenario.network
        return members.train(model, rngs, training_set, self.dataset, training, vote, round_, self.progress, network)


def evaluate(ensemble: Ensemble, job: Job, unlabelled: np.ndarray | None = None) -> Reply:
    """Set the alarm threshold from training data alone, then answer the test snapshots.

    `unlabelled` are the probabilities of a sample of the unlabelled snapshots, if those are at hand.
    """
    dataset, names = job.dataset, ensemble.model.card.answers
    if unlabelled is None or len(dataset.unbiased) < len(dataset.unlabelled):
        unlabelled = ensemble.probabilities(dataset.inputs, job.sample(dataset.unbiased, REFERENCE_SNAPSHOTS))
    clean = ensemble.probabilities(dataset.inputs, job.sample(dataset.clean, REFERENCE_SNAPSHOTS))
    threshold = alarm_threshold(interference(clean), interference(unlabelled), job.scenario.alarm.budget)
    answers = [names[index] for index in decide(ensemble.probabilities(dataset.inputs, dataset.test), threshold)]
    return Reply(threshold=threshold, score=score(dataset, answers) if answers else None)
