"""The gate at a station: it compares each new model with the one before, and keeps the old if the new is worse."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from common.model.file import Model
from common.protocol.messages import Task
from common.run_folder import RunFolder
from common.seeds import generator, sample
from station.data.dataset import FOLDERS_KEPT, Dataset, open_dataset
from station.inference.calibration import threshold_of
from station.inference.decision import decide
from station.inference.ensemble import Ensemble
from station.learning.checks import Checks, Comparison, Passed, compare
from station.learning.contradictions import LabelList, without

POOL = 600  # snapshots of each sort, for the alarm threshold
MODELS_REMEMBERED = 3


@dataclass(frozen=True)
class Examiner:
    """Each model answers at the threshold that the station would give it: wrong labels do most harm through that."""

    task: Task
    dataset: Dataset
    results: dict[str, Passed] = field(default_factory=dict)  # by the model's digest

    @cached_property
    def checks(self) -> Checks:
        return Checks.of(self.dataset, self._rng("checks"))

    def passed(self, model: Model, digest: str) -> Passed:
        results = self.results.pop(digest, None) or self._answered(Ensemble(model))
        self.results[digest] = results
        for earlier in list(self.results)[:-MODELS_REMEMBERED]:
            del self.results[earlier]
        return results

    def _answered(self, ensemble: Ensemble) -> Passed:
        dataset, checks = self.dataset, self.checks
        clean, unlabelled = (
            ensemble.probabilities(dataset.inputs, sample(rows, POOL, self._rng("pool")))
            for rows in (dataset.clean, dataset.unbiased)
        )
        threshold = threshold_of(ensemble.model.card, self.task.scenario, clean, unlabelled)
        inputs = replace(dataset.inputs, records=checks.records, receiver=dataset.inputs.receiver[checks.rows])
        return checks.passed(decide(ensemble.probabilities(inputs, np.arange(len(checks.rows))), threshold) > 0)

    def _rng(self, purpose: str) -> np.random.Generator:
        """The same in every round, so that chance cannot add up to a loss."""
        return generator(self.task.scenario.seed, self.task.station.name, purpose)


def judge(task: Task, old: Model, old_digest: str, new: Model) -> Comparison:
    """`new` is the model that the task names."""
    assert task.model
    examiner = _examiner(task)
    return compare(examiner.passed(old, old_digest), examiner.passed(new, task.model), task.slip)


def _examiner(task: Task) -> Examiner:
    """One round's new model is the next round's old one. While the folder stays the same, so do its results."""
    run, scenario = RunFolder(task.run), task.scenario
    dataset = open_dataset(task.station, scenario.seed, scenario.cache or run.cache)
    waiting = LabelList.load(run.station(task.station.name).contradicted)
    kept = _memory(dataset.folder, task.station, waiting, scenario.seed, scenario.alarm, scenario.training.harmless)
    kept[:] = kept or [Examiner(task, without(dataset, waiting))]
    return kept[0]


@lru_cache(FOLDERS_KEPT)
def _memory(*_: object) -> list[Examiner]:
    return []
